//! `archive`, `unarchive` and `release`.

use anyhow::Result;
use serde_json::json;

use crate::Context;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// marketplace:NAME, plugin:NAME, plugin:MARKETPLACE/NAME or a capability
    what: String,
}

pub(crate) async fn archive(args: Args, context: &Context) -> Result<()> {
    let writing = context.write(|tx| {
        let target = tx.read().find(&args.what)?;
        let what = tx.read().label(&target);
        tx.archive(&target)?;
        let still_served = tx.read().still_served(&target)?;
        Ok((what, still_served.iter().map(|target| tx.read().label(target)).collect::<Vec<_>>()))
    });
    let (what, still_served) = writing.await?;
    let mut text = format!("Archived {what}.");
    for label in &still_served {
        text += &format!("\nStill served, from another marketplace or as a copy: {label}");
    }
    context.show(&json!({"archived": what, "stillServed": still_served}), text)
}

pub(crate) async fn unarchive(args: Args, context: &Context) -> Result<()> {
    let writing = context.write(|tx| {
        let target = tx.read().find(&args.what)?;
        tx.unarchive(&target)?;
        Ok((tx.read().label(&target), tx.read().is_in_service(&target)))
    });
    let (what, served) = writing.await?;
    let but =
        if served { "" } else { " It is not served while its plugin or marketplace is archived." };
    context.show(&json!({"unarchived": what, "served": served}), format!("Unarchived {what}.{but}"))
}

pub(crate) async fn release(args: Args, context: &Context) -> Result<()> {
    let writing = context.write(|tx| {
        let target = tx.read().find(&args.what)?;
        tx.release(&target)?;
        Ok((tx.read().label(&target), tx.has_changes()))
    });
    let (what, changed) = writing.await?;
    let text = match changed {
        true => format!("Released {what}. The next import or sync makes it follow its source."),
        false => format!("Nothing of {what} was held."),
    };
    context.show(&json!({"released": what, "changed": changed}), text)
}
