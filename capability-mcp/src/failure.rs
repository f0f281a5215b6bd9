//! Turns the rail's errors into what an MCP client is told.

use capability_rail::{Error, Failure, FailureCode};
use rmcp::ErrorData;
use rmcp::model::ErrorCode;

/// Logs the store's own message, which the failure that the agent gets leaves out.
pub(crate) fn failure_from(error: Error) -> Failure {
    if let Error::Unavailable(cause) = &error {
        tracing::error!(%cause, "the store failed");
    }
    error.into()
}

/// A failure as a JSON-RPC error, for the methods whose results cannot carry one.
pub(crate) fn protocol_error(failure: Failure) -> ErrorData {
    let code =
        if is_internal(&failure) { ErrorCode::INTERNAL_ERROR } else { ErrorCode::INVALID_PARAMS };
    ErrorData::new(code, failure.message.clone(), Some(failure.to_json()))
}

/// Whether the server is at fault, and not the request or its caller.
pub(crate) fn is_internal(failure: &Failure) -> bool {
    matches!(failure.code, FailureCode::StoreUnavailable | FailureCode::NewerFormat)
}
