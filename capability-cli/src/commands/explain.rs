//! `explain`.

use anyhow::Result;
use capability_rail::{Caller, Explanation, Reader, Refusal, Target};
use serde_json::json;

use super::grant::Shown;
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
    let view = context.view().await?;
    let read = view.read();
    let member = read.member(&args.member.as_str().into())?.id;
    let target = read.find(&args.name)?;
    let explanation = read.explain(&Caller::member(context.org.as_str(), &member), &target)?;
    let name = read.label(&target);
    let mut reason = reason(read, &explanation);
    if let Target::Connection(id) = &target
        && explanation.refusal == Some(Refusal::NoGrant)
        && view.catalog().connection(id).is_some_and(|found| found.settings.shares_credential())
    {
        reason += "; its credential is shared, so a grant on a plugin does not reach it";
    }
    let access = explanation.access.as_ref();
    let json = json!({
        "member": member,
        "name": name,
        "allowed": explanation.allowed,
        "role": access.map(|it| it.role),
        "grant": access.and_then(|it| it.grant.clone()).map(|grant| Shown::new(read, grant)),
        "refusal": explanation.refusal,
        "reason": reason,
    });
    let verdict = if explanation.allowed { "can" } else { "cannot" };
    context.show(&json, format!("{member} {verdict} use {name}: {reason}."))
}

fn reason(read: Reader<'_>, explanation: &Explanation) -> String {
    match (explanation.refusal, explanation.access.clone()) {
        (Some(Refusal::SwitchedOff), _) => {
            "capabilities.mcpConnections is false for the organization".into()
        }
        (Some(Refusal::Archived), _) => "it, its plugin or its marketplace is archived".into(),
        (Some(Refusal::NotEnabled), _) => {
            "the connection waits for `capability connection enable`".into()
        }
        (None, Some(access)) => {
            let grant = access
                .grant
                .map_or("they are an admin".into(), |it| Shown::new(read, it).to_string());
            let via =
                access.via.map(|id| format!(", and {} is bound to it", read.label(&(&id).into())));
            grant + &via.unwrap_or_default()
        }
        _ => {
            let subjects: Vec<_> = explanation.subjects.iter().map(ToString::to_string).collect();
            let targets: Vec<_> = explanation.targets.iter().map(|it| read.label(it)).collect();
            format!("there is no grant to {} on {}", subjects.join(" or "), targets.join(" or "))
        }
    }
}
