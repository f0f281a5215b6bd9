//! The HTTP client under both transports, which holds them to the kill switch.
//!
//! A session sends requests that no caller asked for: it reads further pages, reopens streams and
//! says goodbye, and a call may have queued. So every request first asks
//! the store whether the connection may still be used.

use std::collections::HashMap;
use std::sync::Arc;

use capability_rail::{Caller, Library, View};
use futures::stream::BoxStream;
use http::{HeaderName, HeaderValue};
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpPostResponse, StreamableHttpResponseLimits,
};
use sse_stream::Sse;

use super::HttpError;
use crate::mcp::secrets::Holder;

pub(super) type Headers = HashMap<HeaderName, HeaderValue>;
pub(super) type Events = BoxStream<'static, Result<Sse, SseError>>;

impl Holder {
    /// Whether the connection is still switched on, enabled and at the same address.
    pub(crate) async fn is_live(&self, library: &Library) -> bool {
        library.view(&Caller::operator(&self.org)).await.is_ok_and(|view| self.is_live_in(&view))
    }

    pub(crate) fn is_live_in(&self, view: &View) -> bool {
        let (catalog, then) = (view.catalog(), &self.connection);
        catalog.is_switched_on()
            && catalog
                .connection(&then.id)
                .is_some_and(|now| now.enabled && now.epoch == then.epoch)
    }
}

#[derive(Clone)]
pub(super) struct Gate {
    pub(super) http: reqwest::Client,
    pub(super) library: Library,
    pub(super) holder: Holder,
    pub(super) max_bytes: usize,
}

impl Gate {
    async fn pass<T>(
        &self,
        send: impl Future<Output = Result<T, HttpError>>,
    ) -> Result<T, HttpError> {
        if !self.holder.is_live(&self.library).await {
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

impl StreamableHttpClient for Gate {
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
        (limits.max_json_response_size, limits.max_sse_event_size) =
            (self.max_bytes, self.max_bytes);
        let send = self
            .http
            .post_message_with_response_limits(uri, message, session, bearer, headers, limits);
        self.pass(send).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        bearer: Option<String>,
        headers: Headers,
    ) -> Result<Events, HttpError> {
        let (http, max) = (&self.http, self.max_bytes);
        self.pass(
            http.get_stream_with_max_sse_event_size(uri, session, last_event, bearer, headers, max),
        )
        .await
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        bearer: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.pass(self.http.delete_session(uri, session, bearer, headers)).await
    }
}
