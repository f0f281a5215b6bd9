//! Requests to a token endpoint. rmcp's own would write the authorization code to the debug log.

use std::time::Duration;

use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;
use url::form_urlencoded::byte_serialize;

use super::discovery::{MAX_RESPONSE_BYTES, REQUEST_TIMEOUT};
use crate::connection::credentials::{RegisteredClient, Secret, Tokens, now};
use crate::connection::error::{ConnectError, OAuthProblem};
use crate::network::{Network, NetworkError, read_bounded};

/// A token is replaced this long before it expires, or halfway through a shorter life.
const REFRESH_MARGIN: Duration = Duration::from_secs(60);

#[derive(Default, Deserialize)]
struct Answer {
    access_token: Option<Secret>,
    refresh_token: Option<Secret>,
    /// A number, which some servers send as a string.
    #[serde(default)]
    expires_in: Value,
    error: Option<String>,
}

/// Trades a code or a refresh token for new tokens.
pub(super) async fn request(
    network: &Network,
    client: RegisteredClient,
    fields: &[(&str, &str)],
) -> Result<Tokens, ConnectError> {
    let url = client.token_endpoint.parse().map_err(|_| NetworkError::InvalidUrl)?;
    let mut request = network.request(Method::POST, url)?.timeout(REQUEST_TIMEOUT);
    let mut form = [fields, &[("resource", &client.resource)]].concat();
    match &client.secret {
        Some(secret) if client.secret_in_form => {
            form.extend([("client_id", client.id.as_str()), ("client_secret", &secret.0)]);
        }
        // RFC 6749, 2.3.1: both halves are form-encoded first.
        Some(secret) => {
            let encoded = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
            request = request.basic_auth(encoded(&client.id), Some(encoded(&secret.0)));
        }
        None => form.push(("client_id", &client.id)),
    }
    let asked = now();
    let response = request.header("accept", "application/json").form(&form).send().await;
    let response = response.map_err(NetworkError::of_request)?;
    let status = response.status();
    let body = read_bounded(response, MAX_RESPONSE_BYTES).await?;
    let answer: Answer = serde_json::from_slice(&body).unwrap_or_default();

    let Some(access_token) = answer.access_token.filter(|_| status.is_success()) else {
        return Err(match answer.error {
            Some(code) => ConnectError::denied(&code),
            None => ConnectError::OAuth(OAuthProblem::NoToken(status.as_u16())),
        });
    };
    let seconds = answer.expires_in.as_u64().or_else(|| answer.expires_in.as_str()?.parse().ok());
    let life = seconds.filter(|seconds| *seconds > 0).map(Duration::from_secs);
    Ok(Tokens {
        client,
        access_token,
        refresh_token: answer.refresh_token.filter(|token| !token.0.is_empty()),
        refresh_at: life.map(|life| asked.plus(life - REFRESH_MARGIN.min(life / 2))),
        expires: life.map(|life| asked.plus(life)),
    })
}
