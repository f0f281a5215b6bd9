//! `history` and `rollback`.

use anyhow::Result;
use capability_rail::{LoggedCommit, Paging};
use serde_json::json;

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
    let (view, caller, paging) =
        (context.view().await?, context.caller(), Paging::first(args.limit));
    let next = if let Some(name) = &args.name {
        let page =
            view.library().history(&caller, view.read().find_object(name)?.id(), &paging).await?;
        let rows = page.items.iter().map(|it| {
            let by = it.by.as_ref().map_or("operator".into(), |id| format!("member:{id}"));
            let digest = it
                .content
                .as_ref()
                .map_or("purged".into(), |it| format!("{:.12}", it.digest().hex()));
            [it.number.to_string(), it.at.to_string(), by, digest, it.title.clone()]
        });
        context.show(
            &page.items,
            Table::new(["version", "when", "who", "digest", "title"], rows, "No versions."),
        )?;
        page.next
    } else {
        let page = view.library().log(&caller, &paging).await?;
        let rows = page
            .items
            .iter()
            .map(|it| [it.revision.to_string(), it.at.to_string(), it.actor.clone(), summary(it)]);
        context.show(
            &page.items,
            Table::new(["revision", "when", "who", "what"], rows, "No commits."),
        )?;
        page.next
    };
    if next.is_some() {
        note("There are more; raise --limit to see them.");
    }
    Ok(())
}

fn summary(commit: &LoggedCommit) -> String {
    let shown =
        commit.events.iter().take(EVENTS_SHOWN).map(|it| format!("{} {}", it.action, it.what));
    let more = commit.events.len().checked_sub(EVENTS_SHOWN).filter(|more| *more > 0);
    shown.chain(more.map(|more| format!("and {more} more"))).collect::<Vec<_>>().join("; ")
}

pub(crate) async fn rollback(args: RollbackArgs, context: &Context) -> Result<()> {
    let view = context.view().await?;
    let id = view.read().find_object(&args.name)?.id().clone();
    let object = view.library().rollback(&context.caller(), &id, args.version).await?;
    let text = format!(
        "Version {} of {} is now version {} again.",
        object.version(),
        object.title(),
        args.version
    );
    context.show(
        &json!({"name": object.name(), "version": object.version(), "from": args.version}),
        text,
    )
}
