//! The REST catalog, through the rail.

#![allow(clippy::unwrap_used, reason = "helpers of tests may panic")]

mod calls;
mod documents;
mod published;
mod visibility;

use axum::extract::{Path, Request};
use axum::http::StatusCode;
use axum::routing::{any, get};
use axum::{Json, Router};
use capability_rail::store::MemoryStore;
use capability_rail::{Caller, ExecuteRequest, Library, Principal, Rail};
use capability_sources::{OpenApi, RestCatalog};
use serde_json::{Value, json};

const ROOMS: &str = include_str!("rooms.yaml");

/// Answers with the request that it got, but for a few rooms that misbehave.
fn echo() -> Router {
    let echo = async |request: Request| {
        let (head, body) = request.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        let header = |name| head.headers.get(name).map(|value| value.to_str().unwrap());
        Json(json!({
            "line": format!("{} {}", head.method, head.uri),
            "type": header("content-type"),
            "key": header("x-key"),
            "member": head.extensions.get::<Principal>().map(|who| &who.member),
            "sent": String::from_utf8_lossy(&body),
        }))
    };
    let redirect = async |Path(status): Path<u16>| {
        (StatusCode::from_u16(status).unwrap(), [("location", "/v1/rooms")])
    };
    Router::new()
        .route("/v1/rooms/gone", get((StatusCode::NOT_FOUND, "no such room")))
        .route("/v1/rooms/binary", get(vec![0xff_u8, 0]))
        .route("/v1/rooms/huge", get("x".repeat(2000)))
        .route("/v1/rooms/slow", get(std::future::pending::<()>))
        .route("/v1/moved/{status}", any(redirect))
        .fallback(echo)
}

/// The base URL of [`echo`] on loopback.
async fn serve_echo() -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1/", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, echo()).await });
    url
}

fn in_process(document: &str) -> RestCatalog {
    RestCatalog::in_process(OpenApi::parse(document).unwrap(), echo())
}

async fn remote(document: &str) -> RestCatalog {
    RestCatalog::remote(OpenApi::parse(document).unwrap(), &serve_echo().await).unwrap()
}

async fn opened(document: &str) -> RestCatalog {
    remote(&format!("x-capability-audience: members\n{document}")).await
}

fn rail(catalog: RestCatalog) -> Rail {
    Rail::builder(Library::new(MemoryStore::new())).source(catalog).build()
}

fn ada() -> Caller {
    Caller::asserted("acme", "ada", [], false)
}

/// The tool's result or failure, from the tool's arguments.
async fn execute_as(rail: &Rail, caller: &Caller, arguments: Value) -> Value {
    let request = ExecuteRequest::from_arguments(arguments.as_object().unwrap().clone()).unwrap();
    rail.execute(caller, request).await.map_or_else(|it| it.to_json(), |it| it.to_json())
}

async fn execute(rail: &Rail, arguments: Value) -> Value {
    execute_as(rail, &ada(), arguments).await
}
