//! `sync`.

use std::collections::BTreeSet;

use anyhow::Result;
use capability_rail::import::{Package, Plan, RecordedImport, Severity};
use serde_json::json;

use super::reader::host_of;
use super::{Reader, Report, Showing, apply};
use crate::Context;
use crate::context::variable;
use crate::output::{AlreadyReported, note};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The host that CAPABILITY_GIT_TOKEN is for, where the sources are on several
    #[arg(long, value_name = "HOST")]
    token_host: Option<String>,
    #[command(flatten)]
    showing: Showing,
    #[command(flatten)]
    reader: Reader,
}

/// One source that fails does not hold up the others.
pub(crate) async fn run(mut args: Args, context: &Context) -> Result<()> {
    let imports = context.view().await?.read().recorded_imports()?;
    let mut hosts: BTreeSet<_> = imports.iter().filter_map(|it| host_of(&it.source)).collect();
    if args.token_host.is_none() && hosts.len() > 1 && variable("CAPABILITY_GIT_TOKEN").is_some() {
        note("CAPABILITY_GIT_TOKEN is not used: say with --token-host which host it is for.");
    } else {
        args.token_host = args.token_host.map(|it| it.to_lowercase()).or(hosts.pop_first());
    }

    let (mut values, mut texts, mut failed) = (Vec::new(), Vec::new(), false);
    for import in imports {
        let source = import.source.clone();
        match replay(import, &args, context).await {
            Ok((package, plan)) => {
                let mut diagnostics = plan.diagnostics.iter();
                if package.plugins.is_empty()
                    && diagnostics.any(|found| found.severity == Severity::Rejected)
                {
                    note(format!(
                        "error: nothing could be read of {source}; the diagnostics say why"
                    ));
                    failed = true;
                }
                texts.push(Report::new(&plan, &package, &args.showing, context).await?.to_string());
                values.push(json!(plan));
            }
            Err(error) => {
                note(format!("error: {source} was left as it is: {error:#}"));
                values.push(json!({"source": source, "error": format!("{error:#}")}));
                failed = true;
            }
        }
    }
    if values.is_empty() {
        texts.push("Nothing has been imported yet.".into());
    }
    context.show(&values, texts.join("\n\n"))?;
    if failed { Err(AlreadyReported.into()) } else { Ok(()) }
}

async fn replay(import: RecordedImport, args: &Args, context: &Context) -> Result<(Package, Plan)> {
    let host = host_of(&import.source);
    let importer = args.reader.importer(host.as_deref(), args.token_host.as_deref());
    let package = args.reader.read(move || importer.replay(&import)).await?;
    let plan = apply(&package, None, &args.showing, context).await?;
    Ok((package, plan))
}
