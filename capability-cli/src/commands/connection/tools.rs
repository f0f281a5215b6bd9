//! `connection allow`, `block` and `read-only`.

use std::collections::BTreeSet;

use anyhow::Result;
use capability_rail::{Connection, Error};

use super::find;
use crate::Context;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The connection's name or id
    name: String,
    /// Tools, as the server names them
    #[arg(value_name = "TOOL", required_unless_present = "clear")]
    tools: Vec<String>,
    /// Take these tools off the list
    #[arg(long)]
    remove: bool,
    /// Drop the list first
    #[arg(long, conflicts_with = "remove")]
    clear: bool,
}

#[derive(Clone, Copy)]
pub(super) enum List {
    Allowed,
    Blocked,
    ReadOnly,
}

pub(super) async fn run(list: List, args: Args, context: &Context) -> Result<()> {
    let writing = context.write(|tx| {
        let Connection { id, tools: mut policy, .. } = find(tx.read(), &args.name)?;
        match list {
            List::Allowed if args.tools.is_empty() => policy.allowed = None,
            List::Allowed => args.apply(id.as_str(), policy.allowed.get_or_insert_default())?,
            List::Blocked => args.apply(id.as_str(), &mut policy.blocked)?,
            List::ReadOnly => args.apply(id.as_str(), &mut policy.read_only)?,
        }
        tx.set_tool_policy(&id, policy.clone())?;
        Ok(policy)
    });
    let policy = writing.await?;
    let allowed = policy.allowed.as_ref().map_or("all".into(), names);
    let (blocked, read_only) = (names(&policy.blocked), names(&policy.read_only));
    context.show(&policy, format!("Allowed: {allowed}\nBlocked: {blocked}\nRead-only: {read_only}"))
}

impl Args {
    fn apply(&self, id: &str, list: &mut BTreeSet<String>) -> Result<(), Error> {
        if self.clear {
            list.clear();
        }
        for tool in &self.tools {
            // A name pasted from a search would otherwise block nothing, without a word.
            let tool = tool.strip_prefix(&format!("mcp:{id}:")).unwrap_or(tool);
            if !self.remove {
                list.insert(tool.into());
            } else if !list.remove(tool) {
                return Err(Error::conflict(format!("tool {tool:?}"), "is not on that list"));
            }
        }
        Ok(())
    }
}

fn names(list: &BTreeSet<String>) -> String {
    if list.is_empty() { "none".into() } else { Vec::from_iter(list.clone()).join(", ") }
}
