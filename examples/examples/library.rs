//! No MCP and no importer: publishes all eight kinds and an object with no version yet, then
//! searches for each and executes it.
//!
//!     cargo run -p capability-examples --example library

#![allow(clippy::print_stdout, reason = "an example prints what it does")]

use anyhow::ensure;
use capability_rail::store::MemoryStore;
use capability_rail::{Caller, Draft, ExecuteRequest, Kind, Library, Rail, Role, Subject};

/// Kind, path, title and text.
const OBJECTS: [(Kind, &str, &str, &str); 8] = [
    (Kind::Skill, "skills/pack/SKILL.md", "pack-a-bag", "Roll the shirts."),
    (Kind::Command, "commands/book.md", "book-trip", "Book a trip to $ARGUMENTS."),
    (Kind::Agent, "agents/planner.md", "route-planner", "You plan routes by train."),
    (Kind::Context, "context/policy.md", "travel-policy", "Economy class under six hours."),
    (Kind::Custom, "custom/phrases.md", "phrase-book", "Takk means thanks."),
    (Kind::Mcp, "mcp.json", "flights", r#"{"type": "http", "url": "https://flights.example/mcp"}"#),
    (Kind::Tool, "tools/convert.ts", "convert-currency", "export const rate = () => 11.7;"),
    (Kind::Hook, "hooks/hooks.json", "receipt-reminder", r#"{"hooks": {"Stop": []}}"#),
];

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (library, admin) = (Library::new(MemoryStore::new()), Caller::operator("acme"));
    let setup = library.write(&admin, |tx| {
        let plugin = tx.add_plugin("travel", "Business trips")?;
        for (kind, path, title, text) in OBJECTS {
            tx.publish(&plugin, &Draft::new(kind, path, text).titled(title))?;
        }
        tx.declare(&plugin, Kind::Skill, "skills/apply-for-visa/SKILL.md", "To come")?;
        tx.grant(Subject::team("sales"), &plugin, Role::Viewer)
    });
    setup.await?;

    let rail = Rail::new(library);
    let ada = Caller::asserted("acme", "ada", ["sales"], false);
    for title in OBJECTS.map(|(_, _, title, _)| title).into_iter().chain(["apply-for-visa"]) {
        let found = rail.search(&ada, title).await?;
        let request = ExecuteRequest::new(&found.matches[0].name).arguments("Oslo");
        let payload = rail.execute(&ada, request).await?.to_json();
        ensure!(payload["name"] == title, "found something else: {payload}");
        println!("{title}: {} is {}\n  {}", payload["kind"], payload["status"], payload["hint"]);
    }
    Ok(())
}
