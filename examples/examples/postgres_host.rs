//! A host with its own users and teams, whose PostgreSQL pool the library shares.
//!
//!     scripts/with-postgres cargo run -p capability-examples --example postgres_host

#![allow(clippy::print_stdout, reason = "an example prints what it does")]

use anyhow::{Context, ensure};
use axum::http::Request;
use axum::http::request::Parts;
use capability_mcp::{Authenticator, Denial, McpService, bearer_token};
use capability_rail::{Caller, Draft, Library, Rail, Role, Subject, TeamId, async_trait};
use capability_store_postgres::PostgresStore;
use serde_json::json;
use sqlx::PgPool;

const SKILL: &str = "---\nname: close-books\ndescription: Close the month\n---\nReconcile first.";
const HOST_TABLES: &str = "
    CREATE TABLE IF NOT EXISTS example_users (name text PRIMARY KEY, session text, teams text[]);
    INSERT INTO example_users VALUES ('ada', 'session-a', '{finance}'), ('bo', 'session-b', '{}')
    ON CONFLICT DO NOTHING";

/// The library keeps no directory here: the host says who is calling, on every request.
struct Sessions(PgPool);

#[async_trait]
impl Authenticator for Sessions {
    async fn authenticate(&self, request: &Parts) -> Result<Caller, Denial> {
        let user = sqlx::query_as("SELECT name, teams FROM example_users WHERE session = $1")
            .bind(bearer_token(request).ok_or(Denial::NoCredentials)?)
            .fetch_optional(&self.0);
        let user: Option<(String, Vec<String>)> = user.await.map_err(|_| Denial::Unavailable)?;
        let (name, teams) = user.ok_or(Denial::InvalidToken("Sign in again."))?;
        Ok(Caller::asserted("example-host", name, teams.into_iter().map(TeamId::from), false))
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let pool = PgPool::connect(&std::env::var("DATABASE_URL").context("set DATABASE_URL")?).await?;
    sqlx::raw_sql(HOST_TABLES).execute(&pool).await?;

    let library = Library::new(PostgresStore::from_pool(pool.clone()).await?);
    let admin = Caller::operator("example-host");
    let setup = library.write(&admin, |tx| {
        let plugin =
            tx.read().find_plugin("accounts").or_else(|_| tx.add_plugin("accounts", ""))?;
        tx.publish(&plugin, &Draft::skill(SKILL))?;
        tx.grant(Subject::team("finance"), &plugin, Role::Viewer)
    });
    setup.await?;

    // Mount this in your router. Here it is handed two requests directly.
    let service = McpService::new(Rail::new(library), Sessions(pool));
    for (session, is_granted) in [("session-a", true), ("session-b", false)] {
        let call = json!({"name": "search_capabilities", "arguments": {"query": "month end"}});
        let request = Request::post("http://localhost/mcp")
            .header("authorization", format!("Bearer {session}"))
            .header("accept", "application/json, text/event-stream")
            .header("content-type", "application/json")
            .body(
                json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
                    .to_string(),
            )?;
        let body = axum::body::Body::new(service.handle(request).await.into_body());
        let answer: serde_json::Value =
            serde_json::from_slice(&axum::body::to_bytes(body, 1 << 20).await?)?;
        let matches = &answer["result"]["structuredContent"]["matches"];
        println!("{session} finds {}", matches[0]["title"]);
        ensure!(matches[0].is_object() == is_granted, "unexpected answer: {answer}");
    }
    Ok(())
}
