//! The MCP endpoint beside an application's own routes.
//!
//!     cargo run -p capability-examples --example axum_server [ADDRESS]

#![allow(clippy::print_stdout, reason = "an example prints what it does")]

use axum::{Router, routing::get};
use capability_auth::{ApiToken, ApiTokens};
use capability_mcp::McpService;
use capability_rail::{Caller, Draft, Library, Member, Rail, Role, Subject, store::MemoryStore};

const SKILL: &str = "---\nname: proofread\ndescription: Fix typos and grammar\n---\nRead it twice.";

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (library, admin) = (Library::new(MemoryStore::new()), Caller::operator("acme"));
    let setup = library.write(&admin, |tx| {
        let plugin = tx.add_plugin("writing", "Help with prose")?;
        tx.publish(&plugin, &Draft::skill(SKILL))?;
        tx.put_member(Member::new("ada"))?;
        tx.grant(Subject::member("ada"), &plugin, Role::Viewer)
    });
    setup.await?;
    let token = ApiToken::create(&library, &admin, "ada").await?;

    let app = Router::new()
        .route("/", get(async || "My application"))
        .route_service("/mcp", McpService::new(Rail::new(library), ApiTokens::new()));

    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:3000".into());
    let listener = tokio::net::TcpListener::bind(address).await?;
    println!("http://{}/mcp {}", listener.local_addr()?, token.secret());
    Ok(axum::serve(listener, app).await?)
}
