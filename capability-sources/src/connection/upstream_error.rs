//! How a request to a connection's server fails, in words that a member may be shown.

use std::time::Duration;

use capability_rail::store::StoreError;

use super::error::ConnectError;
use crate::network::NetworkError;

/// No variant holds the server's URL or the body of an HTTP error.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum UpstreamError {
    /// The server refused the request before running it, or the tokens can no longer be refreshed.
    #[error("the server does not accept the credential")]
    Unauthorized,
    #[error("the server wants a wider scope{}", in_parentheses(.0.as_deref()))]
    InsufficientScope(Option<String>),
    #[error(transparent)]
    Network(#[from] NetworkError),
    #[error("the server answered HTTP {0}")]
    Status(u16),
    #[error("the server answered with error {code}: {message}")]
    Rpc { code: i32, message: String },
    #[error("the server's answer is not MCP; check the connection's URL and transport")]
    Protocol,
    #[error("the server did not answer within {0:?}")]
    Timeout(Duration),
    #[error("the session ended before the server answered")]
    Closed,
    #[error("the access token could not be refreshed: {0}")]
    Refresh(String),
    #[error("the store is unavailable")]
    Store,
}

/// A remark to end a message with, or nothing.
pub(super) fn in_parentheses(remark: Option<&str>) -> String {
    remark.map(|remark| format!(" ({remark})")).unwrap_or_default()
}

/// A request meets a [`ConnectError`] only while its access token is refreshed.
impl From<ConnectError> for UpstreamError {
    fn from(error: ConnectError) -> Self {
        match error {
            ConnectError::Library(_) => Self::Store,
            other => Self::Refresh(other.to_string()),
        }
    }
}

impl From<StoreError> for UpstreamError {
    fn from(_: StoreError) -> Self {
        Self::Store
    }
}
