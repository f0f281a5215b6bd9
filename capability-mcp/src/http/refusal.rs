//! The HTTP answers to requests that never reach MCP.

use std::time::Duration;

use capability_rail::auth::{Denial, READ_SCOPE, WRITE_SCOPE};
use http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use http_body_util::{BodyExt, Full};
use serde_json::json;

use super::Response;

pub(super) fn denied(denial: Denial, metadata_url: Option<&str>) -> Response {
    let response = refusal(status_of(&denial), denial.code(), &denial.to_string());
    match denial {
        Denial::Unavailable => retry_after(5, response),
        _ => challenge(response, denial, metadata_url),
    }
}

fn status_of(denial: &Denial) -> StatusCode {
    StatusCode::from_u16(denial.status()).unwrap_or(StatusCode::UNAUTHORIZED)
}

/// Adds the status and `WWW-Authenticate` header of RFC 6750.
pub(super) fn challenge(
    mut response: Response,
    denial: Denial,
    metadata_url: Option<&str>,
) -> Response {
    // The RFC gives no error code to a request that had no credentials.
    let error = (denial != Denial::NoCredentials).then(|| denial.code());
    let description = denial.to_string();
    let scopes = format!("{READ_SCOPE} {WRITE_SCOPE}");
    let parameters = [
        ("realm", Some("capability")),
        ("error", error),
        ("error_description", error.and(Some(description.as_str()))),
        ("resource_metadata", metadata_url),
        ("scope", metadata_url.and(Some(scopes.as_str()))),
    ];
    let quoted = parameters.into_iter().filter_map(|(name, value)| {
        let allowed = |letter: &char| matches!(letter, ' '..='~') && !matches!(letter, '"' | '\\');
        Some(format!("{name}=\"{}\"", value?.chars().filter(allowed).collect::<String>()))
    });
    let header = format!("Bearer {}", quoted.collect::<Vec<_>>().join(", "));
    response.headers_mut().extend(header.parse().ok().map(|value| (WWW_AUTHENTICATE, value)));
    *response.status_mut() = status_of(&denial);
    response
}

pub(super) fn too_many(per_minute: u32, wait: Duration) -> Response {
    let message = format!("Past the limit of {per_minute} requests a minute for one member.");
    let response = refusal(StatusCode::TOO_MANY_REQUESTS, "rate_limited", &message);
    retry_after(wait.as_secs() + 1, response)
}

pub(super) fn timed_out(limit: Duration) -> Response {
    let message = format!("The request passed the time limit of {limit:?}. It may have run.");
    refusal(StatusCode::GATEWAY_TIMEOUT, "request_timeout", &message)
}

fn retry_after(seconds: u64, mut response: Response) -> Response {
    response.headers_mut().insert(RETRY_AFTER, seconds.into());
    response
}

fn refusal(status: StatusCode, code: &str, message: &str) -> Response {
    let body = json!({"error": code, "error_description": message}).to_string();
    let mut response = Response::new(Full::from(body).boxed());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
