//! What can go wrong with a server, in words that a member may be shown.

use std::time::Duration;

use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;

use super::HttpError;
use crate::mcp::secrets::Secret;
use crate::{ConnectError, NetworkError};

const MAX_MESSAGE_CHARS: usize = 1000;

/// None of these holds the server's URL or the body of an HTTP error.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    /// The server turned the request down before running it, or the grant is dead.
    #[error("the server does not accept the credential")]
    Unauthorized,
    #[error("the server wants a wider scope{}", .0.as_ref().map(|it| format!(" ({it})")).unwrap_or_default())]
    Scope(Option<String>),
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

impl Fault {
    /// Servers quote the credential in their errors.
    pub(super) fn without(mut self, secrets: &[Secret]) -> Self {
        if let Self::Rpc { message, .. } | Self::Scope(Some(message)) = &mut self {
            for Secret(secret) in secrets {
                *message = message.replace(secret, "[secret]");
            }
            *message = message.chars().take(MAX_MESSAGE_CHARS).collect();
        }
        self
    }
}

impl From<ConnectError> for Fault {
    fn from(error: ConnectError) -> Self {
        match error {
            ConnectError::Library(_) => Self::Store,
            other => Self::Refresh(other.to_string()),
        }
    }
}

impl From<&HttpError> for Fault {
    fn from(error: &HttpError) -> Self {
        let of_status =
            |status| if status == 401 { Self::Unauthorized } else { Self::Status(status) };
        match error {
            HttpError::AuthRequired(_) => Self::Unauthorized,
            HttpError::InsufficientScope(error) => Self::Scope(error.required_scope.clone()),
            HttpError::HttpStatus(error) => Self::Status(error.status),
            HttpError::Client(error) => match error.status() {
                Some(status) => of_status(status.as_u16()),
                None => NetworkError::within(error).map_or(Self::Closed, Self::Network),
            },
            HttpError::ResponseBodyTooLarge { max_size } => {
                NetworkError::TooLarge { limit: *max_size }.into()
            }
            // rmcp gives other statuses only as text: `HTTP 401 Unauthorized: <body>`.
            HttpError::UnexpectedServerResponse(text) => {
                let status = text.strip_prefix("HTTP ").and_then(|it| it.get(..3)?.parse().ok());
                status.map_or(Self::Protocol, of_status)
            }
            HttpError::SessionExpired
            | HttpError::SessionRecoveryTimeout
            | HttpError::TransportChannelClosed
            | HttpError::UnexpectedEndOfStream => Self::Closed,
            _ => Self::Protocol,
        }
    }
}

impl From<DynamicTransportError> for Fault {
    fn from(error: DynamicTransportError) -> Self {
        error.error.downcast_ref::<HttpError>().map_or(Self::Closed, Self::from)
    }
}

impl From<ServiceError> for Fault {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) => {
                Self::Rpc { code: error.code.0, message: error.message.into() }
            }
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::TransportClosed | ServiceError::Cancelled { .. } => Self::Closed,
            _ => Self::Protocol,
        }
    }
}

impl From<ClientInitializeError> for Fault {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::LegacyFallbackFailed { fallback, .. } => (*fallback).into(),
            ClientInitializeError::TransportError { error, .. } => error.into(),
            ClientInitializeError::JsonRpcError(error) => ServiceError::McpError(error).into(),
            ClientInitializeError::ConnectionClosed(_) => Self::Closed,
            _ => Self::Protocol,
        }
    }
}
