use std::sync::mpsc;
use std::time::Duration;

use capability_mcp::{Authenticator, Denial, McpService, TestClient};
use capability_rail::{Caller, Operation, Rail, async_trait};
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
        .allow_host("*.Desk.test")
        .allow_host("*.port.test:8443")
        .allow_host_if(|name| name == "tenant.example")
        .allow_origin("https://app.example/")
        .allow_origin("https://*.desk.test")
        .build();
    for (header, value, allowed) in [
        ("host", "mcp.example:8443", true),
        ("host", "other.example", false),
        ("origin", "https://app.example", true),
        ("origin", "http://localhost:6274", true),
        ("origin", "https://app.example:444", false),
        ("origin", "null", false),
        ("host", "[::1]:8787", true),
        ("host", "ACME.desk.test:8443", true),
        ("host", "eu.acme.desk.test", true),
        ("host", "desk.test", false),
        ("host", ".desk.test", false),
        ("host", "helpdesk.test", false),
        ("host", "acme.desk.test.example", false),
        ("host", "acme.port.test:8443", true),
        ("host", "acme.port.test", false),
        ("host", "Tenant.example:8443", true),
        ("host", "", false),
        ("origin", "https://acme.desk.test", true),
        ("origin", "http://acme.desk.test", false),
        ("origin", "https://acme.desk.test:444", false),
        ("origin", "https://helpdesk.test", false),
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

#[tokio::test]
async fn observers_get_the_requests_id_and_hear_of_the_rate_limit() {
    let (sender, log) = mpsc::channel();
    let rail = Rail::builder(library().await)
        .on_activity(move |activity| sender.send(activity).unwrap())
        .build();
    let ada = TestClient::new(builder(rail).requests_per_minute(3).build()).bearer("ada");
    let with_id = |id: &str| ada.clone().header("x-request-id", id);

    for (id, is_kept) in [("r-1", true), ("two words", false), (&"x".repeat(129), false)] {
        with_id(id).search("anything").await.unwrap();
        assert_eq!(log.try_recv().unwrap().request_id == id, is_kept, "{id}");
    }
    with_id("r-2").execute("skill:a", json!({})).await.unwrap_err();
    let refused = log.try_recv().unwrap();
    assert_eq!((refused.operation, refused.caller), (Operation::Execute, Some("ada".into())));
    assert_eq!([refused.outcome.as_str(), &refused.request_id], ["rate_limited", "r-2"]);
}
