//! Setting up connections as a host does, with no command line.

use capability_rail::{Auth, ConnectionEdit};
use capability_sources::{ConnectError, McpSource, NetworkError, OAuthProblem};
use serde_json::{Value, json};

use crate::support::*;

const URL: &str = "https://db.example/mcp";

fn edit(fields: Value) -> ConnectionEdit {
    serde_json::from_value(fields).unwrap()
}

#[tokio::test]
async fn an_edit_changes_only_what_it_gives() {
    let source = Host::new().source;
    let first = json!({"url": URL, "auth": "api-key", "perMember": true, "description": "Rows"});
    let id = source.add_connection(&admin(), "db", &edit(first)).await.unwrap().id;

    let header = edit(json!({"keyHeader": "x-key"}));
    let update = source.edit_connection(&admin(), &id, &header).await.unwrap();
    let settings = update.change.connection.settings;
    assert_eq!((settings.auth, settings.per_member), (Auth::ApiKey, true));
    assert_eq!((&*settings.url, &*settings.description), (URL, "Rows"));

    let open = edit(json!({"auth": "none"}));
    let update = source.edit_connection(&admin(), &id, &open).await.unwrap();
    assert!(!update.change.connection.settings.per_member);

    for wrong in [json!({"keyHeader": "x key"}), json!({"url": format!("{URL}?key=***&token=a")})] {
        let refusal = source.edit_connection(&admin(), &id, &edit(wrong)).await.unwrap_err();
        assert_eq!((refusal.code(), refusal.status()), ("invalid", 422));
    }
    let refusal = source.edit_connection(&member("ada"), &id, &open).await.unwrap_err();
    assert_eq!((refusal.code(), refusal.status()), ("forbidden", 403));
}

#[tokio::test]
async fn a_url_with_a_secret_needs_a_key_and_is_never_shown() {
    let host = Host::new();
    let secret = edit(json!({"url": format!("{URL}?api_key=s3cret")}));
    let keyless = McpSource::builder(host.library.clone()).build();
    let refusal = keyless.add_connection(&admin(), "db", &secret).await.unwrap_err();
    assert_eq!(refusal.code(), "no_key");

    host.source.add_connection(&admin(), "db", &secret).await.unwrap();
    let list = json!(host.source.list_connections(&admin()).await.unwrap());
    assert_eq!(list[0]["status"], "connection_available");
    assert!(!format!("{list} {secret:?}").contains("s3cret"));

    let removed = host.source.remove_connection(&admin(), "db").await.unwrap();
    assert_eq!(json!(removed), json!({"removed": "db", "credentials": 1, "stillThrough": []}));
}

#[tokio::test]
async fn a_removal_names_a_twin_that_format_1_stored() {
    let host = Host::new();
    let settings = edit(json!({"url": URL}));
    host.source.add_connection(&admin(), "db", &settings).await.unwrap();
    let mut twin = host.source.add_connection(&admin(), "other", &settings).await.unwrap();
    twin.name = "DB".into();
    host.store_unchecked(&twin.id, json!(twin).to_string()).await;

    assert_eq!(host.source.remove_connection(&admin(), "db").await.unwrap().twins, ["DB"]);
}

#[test]
fn a_wrapped_error_keeps_its_own_code() {
    for (error, code, status) in [
        (ConnectError::NotEnabled, "not_enabled", 409),
        (ConnectError::OAuth(OAuthProblem::RegistrationFailed), "oauth_registration_failed", 502),
        (NetworkError::PrivateAddress.into(), "private_address", 403),
    ] {
        assert_eq!((error.code(), error.status()), (code, status));
    }
}
