//! `purge` and `unban`.

use anyhow::Result;
use capability_rail::{Digest, Name, Purge, PurgeReport, Reader};
use serde_json::json;

use crate::Context;
use crate::output::{Table, confirm};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The capability
    name: String,
    /// The version, from `history NAME` [default: all]
    #[arg(id = "number", value_name = "VERSION")]
    version: Option<u32>,
    /// Erase this one file beside the text, and keep the text
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// Do not ask first
    #[arg(long)]
    yes: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct UnbanArgs {
    /// The digest that `purge` printed, or that an import names
    digest: Digest,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<()> {
    let view = context.view().await?;
    let object = view.read().find_object(&args.name)?;
    view.principal().require_admin()?;
    let which = args.version.map_or("every version".into(), |number| format!("version {number}"));
    let mut purge = Purge::new(object.id(), args.version);
    let title = object.title();
    let question = match args.file {
        Some(file) => {
            let question =
                format!("Erase {file} from {which} of {title}, and every copy of the same bytes?");
            purge = purge.file(file);
            question
        }
        None => format!(
            "Erase {which} of {title}, and every version with the same text? (For one file alone, pass --file.)"
        ),
    };
    confirm(&question, args.yes)?;
    let report = view.library().purge(&context.caller(), &purge).await?;
    context.show(&report, for_people(&report, view.read()))
}

fn for_people(report: &PurgeReport, read: Reader<'_>) -> String {
    let part = |file: &Option<String>| file.clone().unwrap_or("the text".into());
    let title = |name: &Name| {
        read.find_object(&name.to_string())
            .map(|object| object.title().to_owned())
            .unwrap_or_default()
    };
    let rows = report
        .purged
        .iter()
        .map(|purged| [purged.name.to_string(), purged.version.to_string(), part(&purged.file)]);
    let mut lines =
        vec![Table::new(["purged", "version", "what"], rows, "It was already purged.").to_string()];
    for digest in &report.banned {
        lines.push(format!("Banned: {digest}"));
    }
    for name in &report.held {
        lines.push(format!("Imports leave it alone until the source is clean and you run: capability release {name}"));
    }
    for copy in &report.remaining {
        let state = if copy.served { "served" } else { "stored" };
        let (name, version) = (&copy.name, copy.version);
        lines.push(format!(
            "Still {state}: {} of {}, version {version} ({name}).",
            part(&copy.file),
            title(name)
        ));
    }
    if !report.finished {
        lines.push("It is no longer served, but traces may be left on disk. Make sure that the disk has room for a copy of the database, and run this again.".into());
    }
    lines.join("\n")
}

pub(crate) async fn unban(UnbanArgs { digest }: UnbanArgs, context: &Context) -> Result<()> {
    context.write(|tx| tx.unban(&digest)).await?;
    context.show(&json!({"unbanned": digest}), format!("Lifted the ban on {digest}."))
}
