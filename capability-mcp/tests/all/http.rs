use std::time::Duration;

use capability_mcp::{Authenticator, Denial, McpService};
use capability_rail::{Caller, Rail, async_trait};
use http::request::{Builder, Parts};
use serde_json::json;

use crate::support::{builder, library, post, post_as, send};

async fn status(service: &McpService, request: Builder) -> u16 {
    send(service, request, "tools/list", json!({})).await.status().as_u16()
}

#[tokio::test]
async fn nothing_is_served_without_a_member() {
    let service = builder(Rail::new(library().await)).build();
    let anonymous = send(&service, post("http://localhost/mcp"), "tools/list", json!({})).await;
    assert_eq!(anonymous.status(), 401);
    assert_eq!(anonymous.headers()["www-authenticate"], r#"Bearer realm="capability""#);
    assert_eq!(status(&service, post_as("stranger")).await, 401);
    assert_eq!(status(&service, post_as("ada")).await, 200);
}

#[tokio::test]
async fn an_organizations_endpoint_serves_no_other() {
    let service = builder(Rail::new(library().await)).build();
    for (org, expected) in [("acme", 200), ("%61cme", 200), ("globex", 401)] {
        let request = post_as("ada").uri(format!("http://localhost/orgs/{org}/mcp"));
        assert_eq!(status(&service, request).await, expected, "{org}");
    }
}

#[tokio::test]
async fn host_and_origin_are_checked_with_or_without_a_token() {
    let service = builder(Rail::new(library().await))
        .allow_host("mcp.example")
        .allow_origin("https://app.example/")
        .build();
    for (header, value, allowed) in [
        ("host", "mcp.example:8443", true),
        ("host", "other.example", false),
        ("origin", "https://app.example", true),
        ("origin", "http://localhost:6274", true),
        ("origin", "https://app.example:444", false),
        ("origin", "null", false),
    ] {
        let member = status(&service, post_as("ada").header(header, value)).await;
        let stranger = status(&service, post_as("stranger").header(header, value)).await;
        assert_eq!((member, stranger), if allowed { (200, 401) } else { (403, 403) }, "{value}");
    }
}

#[tokio::test]
async fn a_long_body_is_refused_by_its_limit() {
    let service = builder(Rail::new(library().await)).max_body_bytes(1000).build();
    let params = json!({"cursor": "x".repeat(1000)});
    let response = send(&service, post_as("ada"), "tools/list", params).await;
    assert_eq!(response.status(), 413);
    assert!(response.body().contains("1000 bytes"));
}

#[tokio::test]
async fn one_members_flood_costs_the_others_nothing() {
    let service = builder(Rail::new(library().await)).requests_per_minute(1).build();
    assert_eq!(status(&service, post_as("ada")).await, 200);
    let refused = send(&service, post_as("ada"), "tools/list", json!({})).await;
    assert_eq!(refused.status(), 429);
    assert!(refused.headers().contains_key("retry-after"));
    assert!(refused.body().contains("limit of 1 requests a minute"));
    assert_eq!(status(&service, post_as("bob")).await, 200);
}

#[tokio::test]
async fn a_request_that_never_ends_times_out() {
    struct Stuck;
    #[async_trait]
    impl Authenticator for Stuck {
        async fn authenticate(&self, _: &Parts) -> Result<Caller, Denial> {
            std::future::pending().await
        }
    }
    let service = McpService::builder(Rail::new(library().await), Stuck);
    let service = service.timeout(Duration::from_millis(1)).build();
    assert_eq!(status(&service, post_as("ada")).await, 504);
}
