//! `purge`.

use anyhow::Result;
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
    /// Do not ask first
    #[arg(long)]
    yes: bool,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<()> {
    let view = context.view().await?;
    let object = view.read().find_object(&args.name)?;
    view.principal().require_admin()?;
    let which = args.version.map_or("every version".into(), |number| format!("version {number}"));
    confirm(
        &format!("Erase {which} of {}, and every copy of the same text?", object.title),
        args.yes,
    )?;

    let erased = view.library().purge(&context.caller(), &object.id, args.version).await?;
    let erased: Vec<_> =
        erased.iter().map(|it| (view.read().label(&(&it.object).into()), it.number)).collect();
    let json: Vec<_> =
        erased.iter().map(|(name, version)| json!({"name": name, "version": version})).collect();
    let rows = erased.into_iter().map(|(name, version)| [name, version.to_string()]);
    context.show(
        &json!({"purged": json}),
        Table::new(["purged", "version"], rows, "It was already purged."),
    )
}
