//! The HTTP answers to requests that never reach MCP.

use std::time::Duration;

use http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use http_body_util::{BodyExt, Full};
use serde_json::json;

use super::{Denial, READ_SCOPE, Response, WRITE_SCOPE};

pub(super) fn denied(denial: Denial, metadata_url: Option<&str>) -> Response {
    let code = match denial {
        Denial::NoCredentials => "unauthorized",
        Denial::InvalidToken(_) => "invalid_token",
        Denial::InsufficientScope => "insufficient_scope",
        Denial::Unavailable => {
            let status = StatusCode::SERVICE_UNAVAILABLE;
            return retry_after(5, refusal(status, "temporarily_unavailable", &denial.to_string()));
        }
    };
    let response = refusal(StatusCode::UNAUTHORIZED, code, &denial.to_string());
    challenge(response, denial, metadata_url)
}

/// Adds the status and `WWW-Authenticate` header of RFC 6750.
pub(super) fn challenge(mut to: Response, denial: Denial, metadata_url: Option<&str>) -> Response {
    let (status, error) = match denial {
        Denial::InsufficientScope => (StatusCode::FORBIDDEN, Some("insufficient_scope")),
        Denial::InvalidToken(_) => (StatusCode::UNAUTHORIZED, Some("invalid_token")),
        _ => (StatusCode::UNAUTHORIZED, None),
    };
    let (description, scopes) = (denial.to_string(), format!("{READ_SCOPE} {WRITE_SCOPE}"));
    let parameters = [
        ("realm", Some("capability")),
        ("error", error),
        ("error_description", error.and(Some(description.as_str()))),
        ("resource_metadata", metadata_url),
        ("scope", metadata_url.and(Some(scopes.as_str()))),
    ];
    let quoted = parameters.into_iter().filter_map(|(name, value)| {
        let allowed = |it: &char| matches!(it, ' '..='~') && !matches!(it, '"' | '\\');
        Some(format!("{name}=\"{}\"", value?.chars().filter(allowed).collect::<String>()))
    });
    let header = format!("Bearer {}", quoted.collect::<Vec<_>>().join(", "));
    to.headers_mut().extend(header.parse().ok().map(|value| (WWW_AUTHENTICATE, value)));
    *to.status_mut() = status;
    to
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
