//! A source of your own: runbooks that each belong to a team, ranked beside the library's skills.
//!
//!     cargo run -p capability-examples --example custom_source

#![allow(clippy::print_stdout, reason = "an example prints what it does")]

use anyhow::ensure;
use capability_rail::search::{Collection, Document};
use capability_rail::store::MemoryStore;
use capability_rail::{
    Caller, ExecuteRequest, Execution, Failure, Library, Match, Offer, Rail, SearchType, Source,
    TeamId, View, async_trait,
};
use serde_json::json;

struct Runbook {
    name: &'static str,
    team: &'static str,
    title: &'static str,
    steps: &'static str,
}

static RUNBOOKS: [Runbook; 2] = [
    Runbook {
        name: "runbook:db",
        team: "ops",
        title: "Fail over the database",
        steps: "Promote the replica.",
    },
    Runbook {
        name: "runbook:refund",
        team: "support",
        title: "Refund a failed order",
        steps: "Ask for the receipt.",
    },
];

/// Indexed once. Each request only selects from it.
struct Runbooks(Collection);

fn visible(view: &View, name: &str) -> Option<&'static Runbook> {
    let teams = &view.principal().teams;
    RUNBOOKS.iter().find(|it| it.name == name && teams.contains(&TeamId::from(it.team)))
}

#[async_trait]
impl Source for Runbooks {
    fn prefix(&self) -> Option<&str> {
        Some("runbook")
    }

    async fn offer(&self, view: &View, search_type: SearchType) -> Result<Offer, Failure> {
        let selection =
            self.0.select(|name| search_type == SearchType::All && visible(view, name).is_some());
        let view = view.clone();
        Ok(Offer::default().with(selection, move |name| {
            let mut found = Match::new(name, "RUNBOOK", name, visible(&view, name)?.title);
            // Without this, the rail refuses callers who may only read.
            found.read_only = Some(true);
            Some(found)
        }))
    }

    async fn execute(&self, view: &View, request: &ExecuteRequest) -> Result<Execution, Failure> {
        let runbook = visible(view, &request.name).ok_or_else(Failure::unknown_capability)?;
        Ok(Execution::Json(json!({"steps": runbook.steps})))
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let documents = RUNBOOKS.iter().map(|it| Document::new(it.name, it.title).body(it.steps));
    let library = Library::new(MemoryStore::new());
    let rail = Rail::builder(library).source(Runbooks(documents.collect())).build();

    let ada = Caller::asserted("acme", "ada", ["ops"], false);
    let found = rail.search(&ada, "something failed").await?;
    ensure!(found.matches.len() == 1, "ada should see her team's runbook alone");
    println!("{}", found.matches[0].summary);
    println!("{}", rail.execute(&ada, found.matches[0].name.as_str()).await?.to_json());
    ensure!(rail.execute(&ada, "runbook:refund").await.is_err(), "it belongs to another team");
    Ok(())
}
