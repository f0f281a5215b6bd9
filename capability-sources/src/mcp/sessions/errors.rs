//! Turns rmcp's errors into [`UpstreamError`]s, which hold no URL and no secret.

use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;

use super::http::HttpError;
use crate::connection::credentials::Secret;
use crate::connection::upstream_error::UpstreamError;
use crate::network::NetworkError;

const MAX_MESSAGE_CHARS: usize = 1000;

/// Removes secrets from a server's own message, since some servers quote the credential.
pub(super) fn redact(error: impl Into<UpstreamError>, secrets: &[Secret]) -> UpstreamError {
    let mut error = error.into();
    if let UpstreamError::Rpc { message, .. } | UpstreamError::InsufficientScope(Some(message)) =
        &mut error
    {
        for Secret(secret) in secrets {
            *message = message.replace(secret, "[secret]");
        }
        *message = message.chars().take(MAX_MESSAGE_CHARS).collect();
    }
    error
}

impl From<&HttpError> for UpstreamError {
    fn from(error: &HttpError) -> Self {
        let of_status =
            |status| if status == 401 { Self::Unauthorized } else { Self::Status(status) };
        match error {
            HttpError::AuthRequired(_) => Self::Unauthorized,
            HttpError::InsufficientScope(error) => {
                Self::InsufficientScope(error.required_scope.clone())
            }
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
                let status =
                    text.strip_prefix("HTTP ").and_then(|rest| rest.get(..3)?.parse().ok());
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

impl From<DynamicTransportError> for UpstreamError {
    fn from(error: DynamicTransportError) -> Self {
        error.error.downcast_ref::<HttpError>().map_or(Self::Closed, Self::from)
    }
}

impl From<ServiceError> for UpstreamError {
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

impl From<ClientInitializeError> for UpstreamError {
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
