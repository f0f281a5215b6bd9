//! Allowing and blocking tools by names that the server lists.

use capability_rail::{Auth, FailureCode};
use capability_sources::{ConnectError, ToolChange, ToolListKind};
use serde_json::json;

use crate::support::*;

fn block(tool: &str) -> ToolChange {
    ToolChange::new(ToolListKind::Blocked, [tool])
}

#[tokio::test]
async fn a_mistyped_tool_is_refused_with_the_near_name() {
    let (host, upstream) = (Host::new(), Upstream::start(&["delete_page", "read_page"]).await);
    let id = host.add_open("wiki", &upstream).await;
    host.add_open("second", &upstream).await;
    for list in [ToolListKind::Allowed, ToolListKind::Blocked, ToolListKind::ReadOnly] {
        let change = ToolChange::new(list, ["delete_pgae"]);
        let refusal = host.source.change_tools(&admin(), &id, &change).await.unwrap_err();
        assert!(refusal.to_string().contains("did you mean \"delete_page\""), "{refusal}");
    }

    // The list that was last seen serves while the server is down.
    upstream.script().fail = Some(("tools/list", 503));
    let report = host.replica().source.change_tools(&admin(), &id, &block("Delete_Page")).await;
    let report = report.unwrap();
    assert_eq!(report.policy.blocked, ["delete_page".into()].into());
    assert_eq!(report.available, Some(["read_page".into()].into()));
    assert_eq!(report.still_through, ["second"]);
}

#[tokio::test]
async fn an_unlisted_block_holds_in_any_letter_case() {
    let (host, upstream, ada) = (Host::new(), Upstream::start(&["wipe"]).await, member("ada"));
    let id = host.add("wiki", per_member(&upstream.url, Auth::ApiKey)).await;
    let mut change = block("WIPE");
    let refusal = host.source.change_tools(&admin(), &id, &change).await;
    assert!(matches!(refusal, Err(ConnectError::NoToolList(_))), "{refusal:?}");
    change.unlisted = true;
    assert!(host.source.change_tools(&ada, &id, &change).await.is_err());
    host.source.change_tools(&admin(), &id, &change).await.unwrap();
    assert_eq!(upstream.traffic(), 0);

    host.source.store_key(&ada, &id, "key-ada").await.unwrap();
    let failure = host.call(&ada, &id, "wipe", json!({})).await.unwrap_err();
    assert_eq!(failure.code, FailureCode::UnknownCapability);
    // The operator has no credential, and is answered from the list that Ada was shown.
    host.source.change_tools(&admin(), &id, &block("wipe")).await.unwrap();
}
