use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use capability_embed::{Endpoint, Error};
use capability_rail::Embedder;
use serde_json::{Value, json};

use crate::serve;

/// Answers in reverse order, as the API allows, with each text's length as its vector.
async fn lengths(headers: HeaderMap, Json(body): Json<Value>) -> (StatusCode, Json<Value>) {
    let key = headers.get("authorization").map(|it| it.to_str().unwrap());
    if key != Some("Bearer sk-right") || body["model"] != "small" {
        return (StatusCode::UNAUTHORIZED, Json(json!({ "error": format!("Wrong key {key:?}") })));
    }
    let texts = body["input"].as_array().unwrap().iter().enumerate().rev();
    let item = |(index, text): (_, &Value)| json!({ "index": index, "embedding": [text.as_str().unwrap().len(), 0.5] });
    (StatusCode::OK, Json(json!({ "object": "list", "data": texts.map(item).collect::<Vec<_>>() })))
}

async fn provider() -> String {
    let routes = Router::new()
        .route("/v1/embeddings", post(lengths))
        .route("/page/embeddings", post(async || "<html>"))
        .route("/stuck/embeddings", post(std::future::pending::<()>));
    serve(routes).await
}

#[tokio::test]
async fn vectors_come_back_in_the_order_of_the_texts() {
    let url = provider().await;
    for path in ["/v1", "/v1/", "/v1/embeddings", "/v1?api-version=1"] {
        let endpoint = Endpoint::new(&format!("{url}{path}"), "small").unwrap().key("sk-right");
        let vectors = endpoint.embed(&["a".into(), "bcd".into()]).await.unwrap();
        assert_eq!(vectors, [[1.0, 0.5], [3.0, 0.5]], "{path}");
    }
}

#[tokio::test]
async fn failures_name_their_cause_and_no_secret() {
    let url = provider().await;
    let at = |path| Endpoint::new(&format!("{url}/{path}?key=sk-in-url"), "small").unwrap();
    for (endpoint, cause) in [
        (at("v1").key("sk-wrong"), "401"),
        (at("v1").key("sk-right").max_response_bytes(10), "over 10 bytes"),
        (at("page"), "not a list of embeddings"),
        (at("stuck").timeout(Duration::from_millis(20)), "TimedOut"),
    ] {
        let said = format!("{endpoint:?} {:?}", endpoint.embed_query("a").await.unwrap_err());
        assert!(said.contains(cause) && !said.contains("sk-"), "{said}");
    }
}

#[test]
fn only_http_urls_are_taken() {
    for url in ["localhost:11434", "file:///embeddings", ""] {
        assert!(matches!(Endpoint::new(url, "small"), Err(Error::Url { .. })), "{url}");
    }
}
