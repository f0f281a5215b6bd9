//! Fetching the provider's keys.

use std::time::Duration;

use capability_mcp::McpService;
use serde_json::json;

use crate::provider::{Key, Provider, service};
use crate::support::search;

const LONG: Duration = Duration::from_secs(3600);

async fn status(service: &McpService, provider: &Provider, key: &Key) -> u16 {
    search(service, "/mcp", Some(&key.sign(&provider.claims(json!({}))))).await.status().as_u16()
}

#[tokio::test]
async fn a_new_key_is_picked_up_and_a_withdrawn_one_dropped() {
    let (provider, second) = (Provider::start().await, Key::new("second"));
    let service = service(provider.oauth().key_refresh(LONG, Duration::ZERO)).await;
    assert_eq!(status(&service, &provider, &provider.key).await, 200);
    provider.published.lock().unwrap().keys = Some(json!([second.public()]));
    assert_eq!(status(&service, &provider, &second).await, 200);
    assert_eq!(status(&service, &provider, &provider.key).await, 401);
}

#[tokio::test]
async fn unknown_key_ids_cause_no_more_fetches() {
    let provider = Provider::start().await;
    let service = service(provider.oauth().key_refresh(LONG, LONG)).await;
    let [a, b, c] = ["a", "b", "c"].map(Key::new);
    let try_key = |key| status(&service, &provider, key);
    let statuses = tokio::join!(try_key(&a), try_key(&b), try_key(&provider.key));
    assert_eq!((statuses, try_key(&c).await), ((401, 401, 200), 401));
    assert_eq!(provider.published.lock().unwrap().fetches, 1);
}

#[tokio::test]
async fn a_provider_that_is_away_gives_503_unless_the_key_is_known() {
    let provider = Provider::start().await;
    let service = service(provider.oauth().key_refresh(Duration::ZERO, Duration::ZERO)).await;
    let keys = provider.published.lock().unwrap().keys.take();
    assert_eq!(status(&service, &provider, &provider.key).await, 503);
    provider.published.lock().unwrap().keys = keys;
    assert_eq!(status(&service, &provider, &provider.key).await, 200);
    provider.published.lock().unwrap().keys = None;
    assert_eq!(status(&service, &provider, &provider.key).await, 200);
    assert_eq!(status(&service, &provider, &Key::new("new")).await, 503);
}
