//! `archive`, `unarchive` and `release`.

use anyhow::Result;
use capability_rail::{Error, Target, Transaction};
use serde_json::json;

use crate::Context;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// marketplace:NAME, plugin:NAME, plugin:MARKETPLACE/NAME or a capability
    what: String,
}

pub(crate) async fn archive(args: Args, context: &Context) -> Result<()> {
    change(args, context, "Archived", Transaction::archive).await
}

pub(crate) async fn unarchive(args: Args, context: &Context) -> Result<()> {
    change(args, context, "Unarchived", Transaction::unarchive).await
}

pub(crate) async fn release(args: Args, context: &Context) -> Result<()> {
    change(args, context, "Released", Transaction::release).await
}

async fn change(
    args: Args,
    context: &Context,
    done: &str,
    apply: fn(&mut Transaction, Target) -> Result<(), Error>,
) -> Result<()> {
    let writing = context.write(|tx| {
        let target = tx.read().find(&args.what)?;
        let label = tx.read().label(&target);
        apply(tx, target).map(|()| label)
    });
    let what = writing.await?;
    context.show(&json!({done.to_lowercase(): what}), format!("{done} {what}."))
}
