//! A destructive function that runs only once the user has confirmed it in their client.
//!
//!     cargo run -p capability-examples --example confirm_server [ADDRESS | stdio]

#![allow(clippy::print_stdout, reason = "an example prints what it does")]

use std::sync::atomic::{AtomicU32, Ordering};

use capability_auth::{ApiToken, ApiTokens};
use capability_mcp::{McpServer, McpService};
use capability_rail::store::MemoryStore;
use capability_rail::{
    Audience, Caller, ConfirmDestructive, Context, Failure, Function, HostPlugin, Library, Member,
    Rail,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

/// Refund an order.
#[derive(Deserialize, JsonSchema)]
struct Refund {
    cents: u32,
}

async fn refund(cx: Context<AtomicU32>, args: Refund) -> Result<Value, Failure> {
    let before = cx.state().fetch_add(args.cents, Ordering::Relaxed);
    Ok(json!({"totalRefunded": before.saturating_add(args.cents)}))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let library = Library::new(MemoryStore::new());
    let admin = Caller::operator("acme");
    library.write(&admin, |tx| tx.put_member(Member::new("ada"))).await?;
    let token = ApiToken::create(&library, &admin, "ada").await?;

    let shop = HostPlugin::new("shop", AtomicU32::new(0))
        .function(Function::new("refund", refund).destructive())
        .audience(Audience::Everyone);
    let rail = Rail::builder(library).plugin(shop).interceptor(ConfirmDestructive).build();

    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:3000".into());
    if address == "stdio" {
        return Ok(McpServer::new(rail).stdio(Caller::member("acme", "ada")).await?);
    }
    let app = axum::Router::new().route_service("/mcp", McpService::new(rail, ApiTokens::new()));
    let listener = tokio::net::TcpListener::bind(address).await?;
    println!("http://{}/mcp {}", listener.local_addr()?, token.secret());
    Ok(axum::serve(listener, app).await?)
}
