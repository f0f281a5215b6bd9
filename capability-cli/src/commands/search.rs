//! `search`.

use anyhow::Result;
use capability_rail::{SearchRequest, SearchResult, SearchType};

use crate::Context;
use crate::output::Table;
use crate::semantic::{self, Semantic};
use crate::sources::Sources;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Words, a whole task or a name; '*' lists the plugins
    #[arg(required = true)]
    query: Vec<String>,
    /// How many matches, from 1 to 20
    #[arg(long, value_name = "N", default_value_t = 5)]
    limit: usize,
    /// all, api, admin, mcp, marketplace or skills
    #[arg(long = "type", value_name = "TYPE", default_value = "all", value_parser = search_type)]
    search_type: SearchType,
    #[command(flatten)]
    semantic: Semantic,
    #[command(flatten)]
    sources: Sources,
}

pub(super) fn search_type(text: &str) -> Result<SearchType, String> {
    text.parse().map_err(|failure: capability_rail::Failure| failure.message)
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<()> {
    let rail = args.semantic.add_to(args.sources.rail(context.library().await?)?).await?.build();
    semantic::embed(&rail, &context.caller()).await;
    let request =
        SearchRequest::new(args.query.join(" ")).limit(args.limit).of_type(args.search_type);
    let result = rail.search_in(&context.view_of(rail.library()).await?, request).await?;
    context.show(&result, for_people(&result))
}

fn for_people(result: &SearchResult) -> String {
    if let Some(plugins) = &result.plugins {
        let rows = plugins
            .iter()
            .map(|it| [it.name.clone(), it.count.to_string(), it.description.clone()]);
        return Table::new(["plugin", "count", "description"], rows, "No plugins.").to_string();
    }
    let matches = result.matches.iter().enumerate().map(|(at, found)| {
        let status = found.status.filter(|it| !it.is_usable()).map(|it| format!(", {it}"));
        format!(
            "{}. {}\n   {} (score {:.2}{})",
            at + 1,
            found.summary,
            found.name,
            found.score,
            status.unwrap_or_default()
        )
    });
    matches.chain(result.hint.clone()).collect::<Vec<_>>().join("\n")
}
