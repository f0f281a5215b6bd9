//! `explain`.

use anyhow::Result;
use capability_rail::Refusal;
use capability_rail::admin::{Explain, Explained};

use crate::Context;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The member
    #[arg(id = "who", value_name = "MEMBER")]
    member: String,
    /// A capability, or anything else that `grant` takes
    name: String,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<()> {
    let mut explained =
        context.admin().await?.explain(&Explain::new(args.member, args.name)).await?;
    if explained.refusal == Some(Refusal::NotEnabled) {
        explained.reason = "the connection waits for `capability connection enable`".into();
    }
    let Explained { member, name, reason, allowed, .. } = &explained;
    let verdict = if *allowed { "can" } else { "cannot" };
    context.show(&explained, format!("{member} {verdict} use {name}: {reason}."))
}
