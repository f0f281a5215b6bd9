//! The HTTP client under both transports, which obeys the kill switch.
//!
//! A session sends requests long after a caller was checked: it reads further pages, reopens streams
//! and closes itself, and a call may have waited in a queue. So every request first asks the store
//! whether the connection may still be used.

use std::collections::HashMap;
use std::sync::Arc;

use capability_rail::Library;
use futures::stream::BoxStream;
use http::{HeaderName, HeaderValue};
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
    StreamableHttpResponseLimits,
};
use sse_stream::Sse;

use crate::connection::credentials::Account;

pub(super) type HttpError = StreamableHttpError<reqwest::Error>;
pub(super) type Headers = HashMap<HeaderName, HeaderValue>;
pub(super) type Events = BoxStream<'static, Result<Sse, SseError>>;

#[derive(Clone)]
pub(super) struct KillSwitchClient {
    pub(super) http: reqwest::Client,
    pub(super) library: Library,
    pub(super) account: Account,
    pub(super) max_bytes: usize,
}

impl KillSwitchClient {
    async fn send_if_active<T>(
        &self,
        send: impl Future<Output = Result<T, HttpError>>,
    ) -> Result<T, HttpError> {
        if !self.account.is_active(&self.library).await {
            return Err(HttpError::TransportChannelClosed);
        }
        send.await.map_err(without_url)
    }
}

/// rmcp logs these errors, and some servers take a key in their URL.
fn without_url(error: HttpError) -> HttpError {
    match error {
        HttpError::Client(error) => HttpError::Client(error.without_url()),
        other => other,
    }
}

impl StreamableHttpClient for KillSwitchClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        bearer: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let mut limits = StreamableHttpResponseLimits::default();
        limits.max_json_response_size = self.max_bytes;
        limits.max_sse_event_size = self.max_bytes;
        let send = self
            .http
            .post_message_with_response_limits(uri, message, session, bearer, headers, limits);
        self.send_if_active(send).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        bearer: Option<String>,
        headers: Headers,
    ) -> Result<Events, HttpError> {
        let send = self.http.get_stream_with_max_sse_event_size(
            uri,
            session,
            last_event,
            bearer,
            headers,
            self.max_bytes,
        );
        self.send_if_active(send).await
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        bearer: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.send_if_active(self.http.delete_session(uri, session, bearer, headers)).await
    }
}
