//! The HTTP+SSE transport of revision 2024-11-05, which rmcp does not have.

use std::sync::Arc;

use futures::StreamExt;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::streamable_http_client::StreamableHttpClient;
use url::Url;

use super::http::{Events, Headers, HttpError, KillSwitchClient};
use crate::connection::upstream_error::UpstreamError;
use crate::network::NetworkError;

pub(super) struct SseTransport {
    client: KillSwitchClient,
    headers: Headers,
    endpoint: Arc<str>,
    events: Events,
}

impl SseTransport {
    /// Opens the event stream, and waits for it to say where messages are posted.
    pub(super) async fn open(
        client: KillSwitchClient,
        streams: reqwest::Client,
        url: &Url,
        headers: Headers,
    ) -> Result<Self, UpstreamError> {
        let opener = KillSwitchClient { http: streams, ..client.clone() };
        let events =
            opener.get_stream(url.as_str().into(), None, None, None, headers.clone()).await;
        let mut events = events.map_err(|error| UpstreamError::from(&error))?;
        let endpoint = loop {
            let event = events.next().await.and_then(Result::ok).ok_or(UpstreamError::Protocol)?;
            if event.event.as_deref() == Some("endpoint") {
                break url
                    .join(&event.data.unwrap_or_default())
                    .map_err(|_| UpstreamError::Protocol)?;
            }
        };
        // Another origin would be sent the credential, and its address has not been checked.
        if endpoint.origin() != url.origin() {
            return Err(NetworkError::Redirected.into());
        }
        Ok(Self { client, headers, endpoint: endpoint.as_str().into(), events })
    }
}

impl Transport<RoleClient> for SseTransport {
    type Error = HttpError;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), HttpError>> + Send + 'static {
        let client = self.client.clone();
        let endpoint = self.endpoint.clone();
        let headers = self.headers.clone();
        async move {
            match client.post_message(endpoint, message, None, None, headers).await {
                // The answer comes on the stream, so a success may have any body.
                Ok(_) | Err(HttpError::UnexpectedContentType(_)) => Ok(()),
                Err(error) => Err(error),
            }
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let event = self.events.next().await?.ok()?;
            if matches!(event.event.as_deref(), None | Some("message"))
                && let Some(Ok(message)) = event.data.as_deref().map(serde_json::from_str)
            {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), HttpError> {
        self.events = futures::stream::empty().boxed();
        Ok(())
    }
}
