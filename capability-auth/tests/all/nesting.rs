//! An organization's endpoint under a router that takes the prefix off the path.

use axum::Router;
use axum::body::Body;
use capability_auth::ApiToken;
use capability_mcp::McpService;
use capability_rail::{Caller, Rail};
use http::{Request, Response};
use serde_json::json;
use tower::ServiceExt;

use crate::provider::Provider;
use crate::support::library;

async fn list_tools(app: &Router, org: &str, token: &str) -> Response<Body> {
    let request = Request::post(format!("/orgs/{org}/mcp"))
        .header("host", "localhost")
        .header("authorization", format!("Bearer {token}"))
        .header("accept", "application/json, text/event-stream")
        .header("content-type", "application/json");
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
    app.clone().oneshot(request.body(Body::from(body.to_string())).unwrap()).await.unwrap()
}

#[tokio::test]
async fn a_nested_endpoint_serves_only_the_organization_in_its_url() {
    let (provider, library) = (Provider::start().await, library().await);
    let api_token = ApiToken::create(&library, &Caller::operator("acme"), "ada").await.unwrap();
    let for_default = provider.token(json!({}));
    let for_globex = provider.token(json!({"aud": "https://mcp.example/orgs/globex/mcp"}));
    let service = McpService::new(Rail::new(library), provider.oauth());
    for app in [
        Router::new().nest("/orgs/{org}", Router::new().route_service("/mcp", service.clone())),
        Router::new().nest_service("/orgs/{org}/mcp", service),
    ] {
        assert_eq!(list_tools(&app, "acme", api_token.secret()).await.status(), 200);
        assert_eq!(list_tools(&app, "globex", api_token.secret()).await.status(), 401);
        assert_eq!(list_tools(&app, "globex", &for_globex).await.status(), 200);
        let refused = list_tools(&app, "globex", &for_default).await;
        assert_eq!(refused.status(), 401);
        let challenge = refused.headers()["www-authenticate"].to_str().unwrap();
        assert!(challenge.contains("/orgs/globex/mcp"), "{challenge}");
    }
}
