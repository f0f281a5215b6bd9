//! The authenticators that a newcomer writes first compile, and do what they look like.

use std::collections::HashMap;
use std::sync::Arc;

use capability_mcp::{
    Authenticator, Denial, McpService, Parts, TestClient, TestClientError, async_authenticator_fn,
    authenticator_fn, bearer_token,
};
use capability_rail::{Caller, Rail};

use crate::support::library;

/// Admits the token `ada`, and returns the body of the 401 that another token gets.
async fn refusal_by(authenticator: impl Authenticator + Clone) -> String {
    let client = TestClient::new(McpService::new(Rail::new(library().await), authenticator));
    client.clone().bearer("ada").search("anything").await.unwrap();
    match client.bearer("eve").search("anything").await {
        Err(TestClientError::Status { status: 401, body }) => body,
        other => unreachable!("{other:?}"),
    }
}

#[tokio::test]
async fn a_closure_returns_an_option_or_a_denial() {
    refusal_by(|request: &Parts| Some(Caller::member("acme", bearer_token(request)?))).await;
    refusal_by(authenticator_fn(|request| Some(Caller::member("acme", bearer_token(request)?))))
        .await;
    let formatted = authenticator_fn(|request| {
        match bearer_token(request).ok_or(Denial::InvalidToken("Sign in."))? {
            "ada" => Ok(Caller::member("acme", "ada")),
            other => Err(Denial::InvalidToken(format!("The session of \"{other}\" ended.\n"))),
        }
    });
    assert!(refusal_by(formatted).await.contains(r#"The session of \"eve\" ended."#));
}

#[tokio::test]
async fn an_async_closure_borrows_what_it_holds() {
    let sessions = Arc::new(tokio::sync::Mutex::new(HashMap::from([("ada", "acme")])));
    let shared = sessions.clone();
    let optional = async_authenticator_fn(async move |request| {
        let user = bearer_token(&request)?;
        Some(Caller::member(*shared.lock().await.get(user)?, user))
    });
    assert!(refusal_by(optional).await.contains("not accepted"));

    let with_reasons = async_authenticator_fn(move |request| async move {
        let user = bearer_token(&request).ok_or(Denial::NoCredentials)?;
        let org = sessions.lock().await.get(user).copied();
        Ok(Caller::member(org.ok_or(Denial::InvalidToken("Sign in again."))?, user))
    });
    assert!(refusal_by(with_reasons).await.contains("Sign in again."));
}
