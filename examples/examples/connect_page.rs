//! `CAPABILITY_SECRET_KEY=$(openssl rand -hex 32) cargo run -p capability-examples --example connect_page`
//!
//! A host that serves the two tools at `/mcp`, and a page where members connect their own accounts
//! to external MCP servers. Set it up with the `capability` command: add a per-member connection,
//! grant it, and create a token for a member, which logs them in to the page too.
//!
//! It reads `CAPABILITY_DB`, `PORT` (8788) and `ALLOW_PRIVATE`.

#![allow(clippy::print_stdout, reason = "an example tells its user where it listens")]

use std::collections::HashMap;
use std::env;
use std::sync::Arc;

use axum::extract::{FromRequestParts, Path, RawQuery, Request, State};
use axum::http::header::{COOKIE, ORIGIN, SET_COOKIE};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Form, Router};
use capability_auth::ApiTokens;
use capability_mcp::McpService;
use capability_rail::{Auth, Caller, ConnectionId, Library, Rail};
use capability_sources::{ConnectError, ConnectionState, McpSource, Network};
use capability_store_sqlite::SqliteStore;
use html_escape::encode_text;
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio::sync::RwLock;

#[derive(Clone)]
struct App {
    origin: String,
    library: Library,
    connections: McpSource,
    sessions: Arc<RwLock<HashMap<String, Caller>>>,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let port = env::var("PORT").map_or(Ok(8788), |port| port.parse())?;
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    let origin = format!("http://{}", listener.local_addr()?);
    let database = env::var("CAPABILITY_DB").unwrap_or("capability.db".into());
    let library = Library::new(SqliteStore::open(database).await?);

    let private = env::var_os("ALLOW_PRIVATE").is_some();
    let page_url = format!("{origin}/connect");
    let connections = McpSource::builder(library.clone())
        .secret_key(env::var("CAPABILITY_SECRET_KEY").or(Err(ConnectError::NoKey))?.parse()?)
        .network(if private { Network::public().allow_private() } else { Network::public() })
        .connect_page(move |_org, id| format!("{page_url}#{id}"))
        .build();
    let rail = Rail::builder(library.clone()).source(connections.clone()).build();

    let app = App { origin, library, connections, sessions: Arc::default() };
    let router = Router::new()
        .route("/login", post(log_in))
        .route("/connect", get(list))
        .route("/connect/{id}/key", post(store_key))
        .route("/connect/{id}/sign-in", post(begin_sign_in))
        .route("/connect/{id}/disconnect", post(disconnect))
        .route("/callback", get(finish_sign_in))
        .layer(from_fn_with_state(app.clone(), refuse_other_sites))
        .route_service("/mcp", McpService::new(rail, ApiTokens::new()))
        .with_state(app.clone());

    println!("{}/connect", app.origin);
    let interrupted = async { drop(tokio::signal::ctrl_c().await) };
    axum::serve(listener, router).with_graceful_shutdown(interrupted).await?;
    app.connections.shutdown().await;
    Ok(())
}

async fn list(State(app): State<App>, Visitor(caller): Visitor) -> Result<Html<String>, Refusal> {
    let connections = app.connections.connections(&caller).await?;
    Ok(page(&connections.iter().map(section).collect::<String>()))
}

fn section(connection: &ConnectionState) -> String {
    let ConnectionState { id, name, readiness, .. } = connection;
    let form =
        |path, fields| format!("<form method=post action=/connect/{id}/{path}>{fields}</form>");
    let step = match (connection.auth, &readiness.action) {
        (Auth::OAuth, Some(_)) => form("sign-in", "<button>Connect</button>"),
        (Auth::ApiKey, Some(_)) => form(
            "key",
            "<label>API key <input name=secret type=password></label> <button>Save</button>",
        ),
        _ if connection.per_member => form("disconnect", "<button>Disconnect</button>"),
        _ => String::new(),
    };
    let (name, status) = (encode_text(name), readiness.status);
    format!("<section id={id}><h2>{name}</h2><p>{status}</p>{step}</section>")
}

#[derive(Deserialize)]
struct Typed {
    secret: String,
}

async fn store_key(
    State(app): State<App>,
    Visitor(caller): Visitor,
    Path(id): Path<ConnectionId>,
    Form(key): Form<Typed>,
) -> Result<Redirect, Refusal> {
    app.connections.store_key(&caller, &id, &key.secret).await?;
    Ok(Redirect::to("/connect"))
}

async fn begin_sign_in(
    State(app): State<App>,
    Visitor(caller): Visitor,
    Path(id): Path<ConnectionId>,
) -> Result<Redirect, Refusal> {
    let callback = format!("{}/callback", app.origin);
    Ok(Redirect::to(&app.connections.begin_sign_in(&caller, &id, &callback).await?))
}

async fn finish_sign_in(
    State(app): State<App>,
    Visitor(caller): Visitor,
    RawQuery(query): RawQuery,
) -> Result<Redirect, Refusal> {
    app.connections.finish_sign_in(&caller, &query.unwrap_or_default()).await?;
    Ok(Redirect::to("/connect"))
}

async fn disconnect(
    State(app): State<App>,
    Visitor(caller): Visitor,
    Path(id): Path<ConnectionId>,
) -> Result<Redirect, Refusal> {
    app.connections.disconnect(&caller, &id).await?;
    Ok(Redirect::to("/connect"))
}

fn page(body: &str) -> Html<String> {
    Html(format!(
        "<!doctype html><html lang=en><title>Connections</title><h1>Connections</h1>{body}"
    ))
}

struct Refusal(String);

impl<E: std::error::Error> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = format!("<p role=alert>{}</p><a href=/connect>Back</a>", encode_text(&self.0));
        (StatusCode::BAD_REQUEST, page(&body)).into_response()
    }
}

// The rest stands in for the login, sessions and cross-site guard that a real host already has.

struct Visitor(Caller);

impl FromRequestParts<App> for Visitor {
    type Rejection = Html<String>;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Self, Html<String>> {
        let cookies = request.headers.get(COOKIE).and_then(|it| it.to_str().ok()).unwrap_or("");
        let session = cookies.split("; ").find_map(|cookie| cookie.strip_prefix("session="));
        let caller = app.sessions.read().await.get(session.unwrap_or_default()).cloned();
        caller.map(Self).ok_or_else(|| {
            page(
                "<form method=post action=/login><label>Your token \
                 <input name=secret type=password></label> <button>Log in</button></form>",
            )
        })
    }
}

async fn log_in(State(app): State<App>, Form(token): Form<Typed>) -> Result<Response, Refusal> {
    let caller = ApiTokens::caller(token.secret.trim());
    let caller = caller.ok_or(capability_rail::Error::Unauthenticated)?;
    app.library.view(&caller).await?;
    let session = format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?);
    let cookie = format!("session={session}; HttpOnly; SameSite=Lax");
    app.sessions.write().await.insert(session, caller);
    Ok(([(SET_COOKIE, cookie)], Redirect::to("/connect")).into_response())
}

async fn refuse_other_sites(State(app): State<App>, request: Request, next: Next) -> Response {
    let own = request.headers().get(ORIGIN).is_some_and(|origin| *origin == app.origin);
    if own || request.method() == Method::GET {
        next.run(request).await
    } else {
        StatusCode::FORBIDDEN.into_response()
    }
}
