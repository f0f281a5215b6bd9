//! `history` and `rollback`.

use anyhow::Result;
use capability_rail::admin::{RollBack, RolledBack};
use capability_rail::{LoggedCommit, Page, Paging, Version};
use serde::Serialize;

use crate::Context;
use crate::output::{Table, note};

const EVENTS_SHOWN: usize = 3;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A capability; without one, the commit log
    name: Option<String>,
    /// The most entries to show
    #[arg(long, value_name = "N", default_value_t = 1000)]
    limit: usize,
}

#[derive(Debug, clap::Args)]
pub(crate) struct RollbackArgs {
    /// The capability
    name: String,
    /// The version to bring back, from `history NAME`
    #[arg(id = "number", value_name = "VERSION")]
    version: u32,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<()> {
    let admin = context.admin().await?;
    let paging = Paging::first(args.limit);
    if let Some(name) = &args.name {
        let page = admin.versions(name, &paging).await?;
        let headings = ["version", "when", "who", "digest", "title"];
        let table = Table::new(headings, page.items.iter().map(version_row), "No versions.");
        show_page(&page, table, context)
    } else {
        let page = admin.log(&paging).await?;
        let headings = ["revision", "when", "who", "what"];
        let table = Table::new(headings, page.items.iter().map(commit_row), "No commits.");
        show_page(&page, table, context)
    }
}

fn show_page<const N: usize>(
    page: &Page<impl Serialize>,
    table: Table<N>,
    context: &Context,
) -> Result<()> {
    context.show(&page.items, table)?;
    if page.next.is_some() {
        note("There are more; raise --limit to see them.");
    }
    Ok(())
}

fn version_row(version: &Version) -> [String; 5] {
    let author = match &version.by {
        Some(member) => format!("member:{member}"),
        None => "operator".into(),
    };
    let digest = match &version.content {
        Some(content) => format!("{:.12}", content.digest().hex()),
        None => "purged".into(),
    };
    [version.number.to_string(), version.at.to_string(), author, digest, version.title.clone()]
}

fn commit_row(commit: &LoggedCommit) -> [String; 4] {
    let shown = commit.events.iter().take(EVENTS_SHOWN);
    let mut events: Vec<_> =
        shown.map(|event| format!("{} {}", event.action, event.what)).collect();
    if commit.events.len() > EVENTS_SHOWN {
        events.push(format!("and {} more", commit.events.len() - EVENTS_SHOWN));
    }
    [commit.revision.to_string(), commit.at.to_string(), commit.actor.clone(), events.join("; ")]
}

pub(crate) async fn rollback(args: RollbackArgs, context: &Context) -> Result<()> {
    let request = RollBack::new(args.name, args.version);
    let rolled_back = context.admin().await?.roll_back(&request).await?;
    let RolledBack { version, title, from, .. } = &rolled_back;
    context.show(&rolled_back, format!("Version {version} of {title} is now version {from} again."))
}
