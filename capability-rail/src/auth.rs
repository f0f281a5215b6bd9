//! How a host says who an HTTP request comes from.
//!
//! An [`Authenticator`] turns a request into a [`Caller`]. `capability-mcp` calls one and
//! re-exports the trait, and `capability-auth` has ready-made ones.

use async_trait::async_trait;
use capability_core::{Caller, OrgId};
use http::header::AUTHORIZATION;
use http::request::Parts;
use percent_encoding::percent_decode_str;

/// The OAuth scope for searches, instructional payloads and read-only operations.
pub const READ_SCOPE: &str = "mcp:read";

/// The OAuth scope for everything else.
pub const WRITE_SCOPE: &str = "mcp:write";

/// Says who an HTTP request comes from. It is called for every request.
///
/// Any closure from `&Parts` to `Option<Caller>` implements it. To write one that awaits, implement
/// this trait under `#[async_trait]`.
#[async_trait]
pub trait Authenticator: Send + Sync + 'static {
    /// Returns the caller. If the caller then cannot be found in the directory, the request gets
    /// 401.
    async fn authenticate(&self, request: &Parts) -> Result<Caller, Denial>;

    /// The URL of the endpoint's protected-resource metadata (RFC 9728), if it has OAuth sign-in.
    /// `WWW-Authenticate` headers then name it and the scopes, and a call that lacks a scope gets
    /// 403.
    fn resource_metadata_url(&self, _request: &Parts) -> Option<String> {
        None
    }
}

#[async_trait]
impl<F> Authenticator for F
where
    F: Fn(&Parts) -> Option<Caller> + Send + Sync + 'static,
{
    async fn authenticate(&self, request: &Parts) -> Result<Caller, Denial> {
        self(request).ok_or_else(|| match bearer_token(request) {
            Some(_) => Denial::InvalidToken("The token was not accepted."),
            None => Denial::NoCredentials,
        })
    }
}

/// Why a request was refused before it had a caller.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Denial {
    /// 401.
    #[error("Send a token in the header Authorization: Bearer <token>.")]
    NoCredentials,
    /// 401, with a sentence for the client's user.
    #[error("{0}")]
    InvalidToken(&'static str),
    /// 403.
    #[error("The token lacks a scope that this needs. Sign in again and allow it.")]
    InsufficientScope,
    /// 503: the token may be good, but cannot be checked now.
    #[error("Tokens cannot be checked right now. Try again shortly.")]
    Unavailable,
}

impl Denial {
    /// A stable name for the reason, which is the `error` of the HTTP answer.
    pub fn code(&self) -> &'static str {
        match self {
            Self::NoCredentials => "unauthorized",
            Self::InvalidToken(_) => "invalid_token",
            Self::InsufficientScope => "insufficient_scope",
            Self::Unavailable => "temporarily_unavailable",
        }
    }

    /// The HTTP status to answer with.
    pub fn status(&self) -> u16 {
        match self {
            Self::NoCredentials | Self::InvalidToken(_) => 401,
            Self::InsufficientScope => 403,
            Self::Unavailable => 503,
        }
    }
}

/// The token of a request's `Authorization: Bearer` header.
pub fn bearer_token(request: &Parts) -> Option<&str> {
    let (scheme, token) = request.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// The organization in a path that holds `/orgs/{org}/mcp`. Such an endpoint serves no other.
pub fn org_in_path(path: &str) -> Option<OrgId> {
    let segments: Vec<_> = path.split('/').collect();
    segments.windows(3).find_map(|window| match window {
        ["orgs", org, "mcp"] => Some(percent_decode_str(org).decode_utf8_lossy().as_ref().into()),
        _ => None,
    })
}

/// The [organization in the path](org_in_path) that the client asked for, even where an axum router
/// has taken a prefix off it.
pub fn org_in_request(request: &Parts) -> Option<OrgId> {
    #[cfg(feature = "axum")]
    if let Some(original) = request.extensions.get::<axum::extract::OriginalUri>()
        && let Some(org) = org_in_path(original.path())
    {
        return Some(org);
    }
    org_in_path(request.uri.path())
}
