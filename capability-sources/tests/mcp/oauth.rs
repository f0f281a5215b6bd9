//! Signing in, and keeping tokens fresh.

use capability_rail::{ActionType, Auth, ConnectionId, FailureCode, Status};
use capability_sources::ConnectError;
use futures::future::join_all;
use serde_json::{Value, json};

use crate::support::*;

const CALLBACK: &str = "https://host.example/callback";

async fn notes() -> (Host, Authorization, ConnectionId) {
    let (host, server) = (Host::new(), Authorization::start(&["whoami"]).await);
    let id = host.add("notes", per_member(&server.upstream.url, Auth::OAuth)).await;
    (host, server, id)
}

async fn approved(host: &Host, server: &Authorization, id: &ConnectionId, user: &str) -> String {
    server.approve(&host.source.begin_sign_in(&member(user), id, CALLBACK).await.unwrap(), user)
}

async fn sign_in(host: &Host, server: &Authorization, id: &ConnectionId, user: &str) {
    let query = approved(host, server, id, user).await;
    assert_eq!(&host.replica().source.finish_sign_in(&member(user), &query).await.unwrap(), id);
}

async fn token_sent(host: &Host, id: &ConnectionId, user: &str) -> Value {
    let mut done = host.call(&member(user), id, "whoami", json!({})).await.unwrap();
    done["structuredContent"]["secret"].take()
}

#[tokio::test]
async fn members_hold_their_own_tokens() {
    let (host, server, id) = notes().await;
    sign_in(&host, &server, &id, "ada").await;
    sign_in(&host, &server, &id, "bob").await;
    assert_eq!(token_sent(&host, &id, "ada").await, "ada-1");
    assert_eq!(token_sent(&host, &id, "bob").await, "bob-2");
    assert_eq!(tools(&host.search(&member("bob"), "diary").await), ["bob_diary"]);
    let (sent, _) = &server.ledger().requests[0];
    assert_eq!((&sent["resource"], &*sent["redirect_uri"]), (&server.upstream.url, CALLBACK));
    assert!(sent["code_verifier"].len() >= 43);
}

#[tokio::test]
async fn a_callback_works_once_for_the_member_and_issuer_that_it_was_for() {
    let (host, server, id) = notes().await;
    let query = approved(&host, &server, &id, "ada").await;
    approved(&host, &server, &id, "bob").await;
    let finish = async |user, query: &str| host.source.finish_sign_in(&member(user), query).await;
    assert!(matches!(finish("bob", &query).await, Err(ConnectError::UnknownSignIn)));
    let other_state = query.replace("&iss", "x&iss");
    assert!(matches!(finish("ada", &other_state).await, Err(ConnectError::UnknownSignIn)));
    for other_issuer in [&format!("{query}/other"), query.split("&iss").next().unwrap()] {
        assert!(matches!(finish("ada", other_issuer).await, Err(ConnectError::WrongIssuer)));
    }
    assert_eq!(server.ledger().requests.len(), 0);
    finish("ada", &query).await.unwrap();
    assert!(matches!(finish("ada", &query).await, Err(ConnectError::UnknownSignIn)));
}

#[tokio::test]
async fn a_declined_sign_in_says_so() {
    let (host, server, id) = notes().await;
    let query =
        approved(&host, &server, &id, "ada").await.replace("code=code-ada", "error=access_denied");
    let refusal = host.source.finish_sign_in(&member("ada"), &query).await.unwrap_err();
    assert_eq!(refusal.to_string(), "the authorization server refused: access_denied");
}

#[tokio::test]
async fn a_registered_client_sends_its_secret() {
    let (host, server) = (Host::new(), Authorization::start(&[]).await);
    let mut settings = per_member(&server.upstream.url, Auth::OAuth);
    settings.client_id = Some("app".into());
    let id = host.add("notes", settings).await;
    assert!(host.source.store_client_secret(&member("ada"), &id, "pass").await.is_err());
    host.source.store_client_secret(&admin(), &id, "pass").await.unwrap();
    sign_in(&host, &server, &id, "ada").await;
    assert_eq!(server.ledger().requests[0].1["authorization"], "Basic YXBwOnBhc3M=");
}

#[tokio::test]
async fn racing_replicas_spend_a_refresh_token_once() {
    let (host, server, id) = notes().await;
    sign_in(&host, &server, &id, "ada").await;
    let replicas: Vec<_> = (0..6).map(|_| host.replica()).collect();
    for round in [2, 3] {
        server.expire_access_tokens();
        let sent = join_all(replicas.iter().map(|replica| token_sent(replica, &id, "ada"))).await;
        assert_eq!(sent, vec![format!("ada-{round}"); 6]);
        assert_eq!(server.ledger().requests.len(), round);
    }
}

#[tokio::test]
async fn a_token_is_replaced_before_the_server_refuses_it() {
    let (host, server, id) = notes().await;
    server.ledger().expires_in = Some(1);
    sign_in(&host, &server, &id, "ada").await;
    server.ledger().expires_in = Some(3600);
    eventually(async || (token_sent(&host, &id, "ada").await == "ada-2").then_some(())).await;
}

#[tokio::test]
async fn a_query_for_a_tool_behind_an_expired_token_says_to_reconnect() {
    for has_refresh_token in [true, false] {
        let ((host, server, id), ada) = (notes().await, member("ada"));
        server.ledger().withholds_refresh_token = !has_refresh_token;
        sign_in(&host, &server, &id, "ada").await;
        assert_eq!(tools(&host.search(&ada, "diary").await), ["ada_diary"]);
        server.expire_access_tokens();
        server.ledger().unspent.clear();

        let restarted = host.replica();
        let row = restarted.search(&ada, "diary").await.matches.remove(0);
        assert_eq!(
            (row.kind.as_deref(), row.status),
            (Some("connection_status"), Some(Status::Reconnect))
        );
        assert_eq!(row.action.unwrap().kind, ActionType::Reconnect);
        let failure = host.call(&ada, &id, "whoami", json!({})).await.unwrap_err();
        assert_eq!(failure.code, FailureCode::NeedsConnection);
        assert_eq!(host.search(&ada, "diary").await.matches[0].status, Some(Status::Reconnect));

        sign_in(&host, &server, &id, "ada").await;
        assert_eq!(tools(&host.search(&ada, "diary").await), ["ada_diary"]);
    }
}

#[tokio::test]
async fn a_server_without_oauth_says_so_and_keeps_its_url() {
    let (host, upstream) = (Host::new(), Upstream::start(&[]).await);
    let id = host.add("notes", per_member(&upstream.url, Auth::OAuth)).await;
    let refusal = host.source.begin_sign_in(&member("ada"), &id, CALLBACK).await.unwrap_err();
    assert_eq!(refusal.to_string(), "OAuth failed: the server publishes no OAuth metadata");
}
