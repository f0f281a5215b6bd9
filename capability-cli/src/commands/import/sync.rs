//! `sync`.

use anyhow::Result;
use capability_import::{Synced, Syncer};

use super::reader::{tokens, with_spinner};
use super::{Reader, Report, ReportOptions};
use crate::Context;
use crate::failure::AlreadyReported;
use crate::output::note;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The host that CAPABILITY_GIT_TOKEN is for, where the sources are on several
    #[arg(long, value_name = "HOST")]
    token_host: Option<String>,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    reader: Reader,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<()> {
    let mut tokens = tokens();
    tokens.host = args.token_host;
    let syncer = Syncer::new(&context.admin().await?, args.reader.importer(), tokens).await?;
    let mut syncer = syncer.preview(args.report.preview);
    if syncer.withholds_token() {
        note("CAPABILITY_GIT_TOKEN is not used: say with --token-host which host it is for.");
    }

    let mut results = Vec::new();
    let mut reports = Vec::new();
    let mut has_failed = false;
    while let Some(synced) = with_spinner(syncer.replay_next()).await {
        results.push(serde_json::to_value(&synced)?);
        if let Synced::Replayed { plan, package, is_unreadable, .. } = &synced {
            reports.push(Report::new(plan, package, &args.report, context).await?.to_string());
            if *is_unreadable {
                let source = &plan.source;
                note(format!("error: nothing could be read of {source}; the diagnostics say why"));
                has_failed = true;
            }
        } else if let Synced::Failed { source, error, .. } = &synced {
            note(format!("error: {source} was left as it is: {error}"));
            has_failed = true;
        }
    }
    if results.is_empty() {
        reports.push("Nothing has been imported yet.".into());
    }
    context.show(&results, reports.join("\n\n"))?;
    if has_failed { Err(AlreadyReported.into()) } else { Ok(()) }
}
