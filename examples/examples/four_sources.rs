//! An axum application with all four sources: its own REST API, an external MCP server, a skill
//! that it ships, and the library. One query finds a match in each.
//!
//!     cargo run -p capability-examples --example four_sources

#![allow(clippy::print_stdout, reason = "an example prints what it does")]

use std::collections::BTreeSet;

use anyhow::ensure;
use axum::http::request::Parts;
use axum::routing::get;
use axum::{Extension, Json, Router};
use capability_auth::ApiTokens;
use capability_mcp::McpService;
use capability_rail::store::MemoryStore;
use capability_rail::{
    Caller, ConnectionSettings, Draft, HostSkills, Library, Principal, Rail, Role, Subject,
};
use capability_sources::{McpSource, Network, OpenApi, RestCatalog};
use serde_json::{Value, json};
use tokio::net::TcpListener;

const OPENAPI: &str = "
openapi: 3.1.0
paths:
  /rooms:
    get: {operationId: listRooms, summary: Search the meeting rooms that are free}
";
const SHIPPED: &str = "---\nname: room-rules\ndescription: Rules for meeting rooms\n---\nNo food.";
const PUBLISHED: &str = "---\nname: plan-meeting\ndescription: Plan a meeting\n---\nStart on time.";

/// The rail attaches the caller to each request that it makes in process.
async fn rooms(Extension(who): Extension<Principal>) -> Json<Value> {
    Json(json!({"free": ["Fjord"], "for": who.member}))
}

async fn serve(app: Router) -> std::io::Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/mcp", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, app).into_future());
    Ok(url)
}

/// Any MCP server would do. This one is another organization's, open to all.
async fn external_server() -> std::io::Result<String> {
    let guest = |_: &Parts| Some(Caller::asserted("venue", "guest", [], false));
    let service = McpService::new(Rail::new(Library::new(MemoryStore::new())), guest);
    serve(Router::new().route_service("/mcp", service)).await
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (library, admin) = (Library::new(MemoryStore::new()), Caller::operator("acme"));
    let external = ConnectionSettings::new(external_server().await?);
    let setup = library.write(&admin, |tx| {
        let plugin = tx.add_plugin("office", "Daily work")?;
        tx.publish(&plugin, &Draft::skill(PUBLISHED))?;
        tx.grant(Subject::Org, &plugin, Role::Viewer)?;
        let connection = tx.add_connection("meeting-venue", external.clone())?;
        tx.grant(Subject::Org, &connection, Role::Viewer)
    });
    setup.await?;

    let api = Router::new().route("/rooms", get(rooms));
    let rail = Rail::builder(library.clone())
        .source(RestCatalog::in_process(OpenApi::parse(OPENAPI)?, api))
        .source(McpSource::builder(library).network(Network::public().allow_private()).build())
        .source(HostSkills::new([Draft::skill(SHIPPED)]))
        .build();
    let mcp = McpService::new(rail.clone(), ApiTokens::new());
    println!("Agents would connect to {}", serve(Router::new().route_service("/mcp", mcp)).await?);

    let ada = Caller::asserted("acme", "ada", [], false);
    let found = rail.search(&ada, "search for a meeting room").await?;
    for it in &found.matches {
        println!("{:<6} {:.2} {}", it.method, it.score, it.name);
    }
    let methods: BTreeSet<_> = found.matches.iter().map(|it| it.method.as_str()).collect();
    ensure!(methods == ["GET", "MCP", "PLUGIN", "SKILL"].into(), "a source is missing");
    println!("{}", rail.execute(&ada, "listRooms").await?.to_json());
    Ok(())
}
