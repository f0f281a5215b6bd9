//! `list`.

use anyhow::Result;
use capability_rail::{Match, Paging, SearchType, Status};
use serde::Serialize;

use crate::Context;
use crate::output::Table;
use crate::sources::Sources;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// all, api, admin, mcp, marketplace or skills
    #[arg(long = "type", value_name = "TYPE", default_value = "all", value_parser = super::search::search_type)]
    search_type: SearchType,
    #[command(flatten)]
    sources: Sources,
}

#[derive(Serialize)]
struct Entry {
    name: String,
    kind: String,
    title: String,
    plugin: Option<String>,
    marketplace: Option<String>,
    path: String,
    status: Status,
}

impl From<Match> for Entry {
    fn from(found: Match) -> Self {
        let Match { name, kind, title, placement, path, status, method, .. } = found;
        Self {
            kind: kind.unwrap_or_else(|| if method == "MCP" { "mcp_tool" } else { "api" }.into()),
            title: title.unwrap_or_else(|| name.rsplit(':').next().unwrap_or_default().into()),
            plugin: placement.as_ref().map(|it| it.plugin.clone()),
            marketplace: placement.and_then(|it| it.marketplace),
            status: status.unwrap_or(Status::Ready),
            name,
            path,
        }
    }
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<()> {
    let rail = args.sources.rail(context.library().await?)?.build();
    let view = context.view_of(rail.library()).await?;
    let found = rail.list(&view, args.search_type, &Paging::all()).await?.items;
    let mut entries: Vec<Entry> = found.into_iter().map(Entry::from).collect();
    entries.sort_by(|a, b| {
        (&a.marketplace, &a.plugin, &a.title).cmp(&(&b.marketplace, &b.plugin, &b.title))
    });
    let rows = entries.iter().map(|it| {
        let [marketplace, plugin] =
            [&it.marketplace, &it.plugin].map(|name| name.clone().unwrap_or("-".into()));
        [
            marketplace,
            plugin,
            it.title.clone(),
            it.kind.clone(),
            it.status.to_string(),
            it.name.clone(),
        ]
    });
    let headings = ["marketplace", "plugin", "title", "kind", "status", "name"];
    context.show(&entries, Table::new(headings, rows, "No capabilities."))
}
