//! A client for a host's own tests, which calls its router without a socket.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::{BoxFuture, FutureExt};
use http::header::{HeaderName, HeaderValue};
use http::{HeaderMap, Request, Response};
use http_body::Body;
use http_body_util::BodyExt;
use serde_json::{Value, json};
use tower::{Service, ServiceExt};

use crate::confirm;
use crate::tools::{EXECUTE, SEARCH};

const VERSION: &str = "2026-07-28";

type Answer = BoxFuture<'static, Result<Response<Bytes>, TestClientError>>;

/// Calls the two tools on a router, or on any other tower service, in the same process.
///
/// ```
/// use capability_mcp::{McpService, Parts, TestClient, bearer_token};
/// use capability_rail::{Caller, Library, Rail, store::MemoryStore};
/// use serde_json::json;
///
/// # #[tokio::main] async fn main() -> Result<(), capability_mcp::TestClientError> {
/// let rail = Rail::new(Library::new(MemoryStore::new()));
/// let by_name = |request: &Parts| Some(Caller::asserted("acme", bearer_token(request)?, [], false));
/// let app = axum::Router::new().route_service("/mcp", McpService::new(rail, by_name));
///
/// let ada = TestClient::new(app).bearer("ada");
/// assert_eq!(ada.search("refund an order").await?["matches"], json!([]));
/// assert_eq!(ada.execute("host:desk:refund", json!({})).await?["error"], "unknown_capability");
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct TestClient {
    send: Arc<dyn Fn(Request<String>) -> Answer + Send + Sync>,
    path: String,
    headers: Vec<(String, String)>,
    confirming: Option<bool>,
}

/// A call got no answer from the tool. A failure that the tool reports is an answer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TestClientError {
    /// The request was refused, as with 401 for a bad token.
    #[error("the server answered {status}: {body}")]
    Status {
        /// The HTTP status.
        status: u16,
        /// The response's body.
        body: String,
    },
    /// The body is a JSON-RPC error, or is no JSON-RPC at all.
    #[error("the answer is no tool result: {0}")]
    Protocol(String),
    /// The path or a header is not valid, or the service failed.
    #[error("the request could not be made: {0}")]
    Request(String),
}

impl TestClient {
    /// A client of `/mcp` on `localhost`, without credentials or elicitation.
    pub fn new<S, B>(router: S) -> Self
    where
        S: Service<Request<String>, Response = Response<B>> + Clone + Send + Sync + 'static,
        S::Future: Send,
        S::Error: fmt::Display,
        B: Body<Data: Send, Error: fmt::Display> + Send + 'static,
    {
        let send = move |request| {
            let router = router.clone();
            let answer = async move {
                let (parts, body) = router.oneshot(request).await.map_err(not_made)?.into_parts();
                let body = body.collect().await.map_err(not_made)?;
                Ok(Response::from_parts(parts, body.to_bytes()))
            };
            answer.boxed()
        };
        Self { send: Arc::new(send), path: "/mcp".into(), headers: Vec::new(), confirming: None }
    }

    /// Calls another path than `/mcp`.
    pub fn path(self, path: impl Into<String>) -> Self {
        Self { path: path.into(), ..self }
    }

    /// Sends `Authorization: Bearer <token>`.
    pub fn bearer(self, token: impl AsRef<str>) -> Self {
        self.header("authorization", format!("Bearer {}", token.as_ref()))
    }

    /// Sends a header, such as `host` or `cookie`, in place of any other of that name.
    pub fn header(mut self, name: impl AsRef<str>, value: impl AsRef<str>) -> Self {
        self.headers.push((name.as_ref().to_owned(), value.as_ref().to_owned()));
        self
    }

    /// Declares elicitation, and confirms (`true`) or declines (`false`) each call that asks.
    pub fn confirming(self, confirms: bool) -> Self {
        Self { confirming: Some(confirms), ..self }
    }

    /// The JSON of `search_capabilities`: its `matches`, or a failure with its `error`.
    pub async fn search(&self, query: &str) -> Result<Value, TestClientError> {
        self.call(SEARCH, json!({"query": query})).await
    }

    /// The JSON of `execute_capability`: the result, or a failure with its `error`.
    pub async fn execute(&self, name: &str, body: Value) -> Result<Value, TestClientError> {
        self.call(EXECUTE, json!({"name": name, "body": body})).await
    }

    /// The JSON of a tool, for any arguments. An external tool's result that has no
    /// `structuredContent` comes whole.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Value, TestClientError> {
        let mut params = json!({"name": tool, "arguments": arguments, "_meta": self.meta()});
        let mut result = self.post(tool, &params).await?;
        if let Some(confirms) = self.confirming
            && result["resultType"] == "input_required"
        {
            let action = if confirms { "accept" } else { "decline" };
            params["inputResponses"] = json!({(confirm::INPUT): {"action": action}});
            params["requestState"] = result["requestState"].clone();
            result = self.post(tool, &params).await?;
        }
        Ok(result.get("structuredContent").cloned().unwrap_or(result))
    }

    fn meta(&self) -> Value {
        let capabilities = match self.confirming {
            Some(_) => json!({"elicitation": {"form": {}}}),
            None => json!({}),
        };
        json!({
            "io.modelcontextprotocol/protocolVersion": VERSION,
            "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": capabilities,
        })
    }

    async fn post(&self, tool: &str, params: &Value) -> Result<Value, TestClientError> {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let mut request = Request::post(&self.path).body(body.to_string()).map_err(not_made)?;
        *request.headers_mut() = self.headers_for(tool)?;
        let response = (self.send)(request).await?;
        let body = String::from_utf8_lossy(response.body()).into_owned();
        if !response.status().is_success() {
            return Err(TestClientError::Status { status: response.status().as_u16(), body });
        }
        let message: Value = serde_json::from_str(&body).unwrap_or_default();
        message.get("result").cloned().ok_or(TestClientError::Protocol(body))
    }

    fn headers_for(&self, tool: &str) -> Result<HeaderMap, TestClientError> {
        let standard = [
            ("host", "localhost"),
            ("accept", "application/json, text/event-stream"),
            ("content-type", "application/json"),
            ("mcp-protocol-version", VERSION),
            ("mcp-method", "tools/call"),
            ("mcp-name", tool),
        ];
        let own = self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let mut headers = HeaderMap::new();
        for (name, value) in standard.into_iter().chain(own) {
            let name = HeaderName::try_from(name).map_err(not_made)?;
            headers.insert(name, HeaderValue::try_from(value).map_err(not_made)?);
        }
        Ok(headers)
    }
}

fn not_made(cause: impl fmt::Display) -> TestClientError {
    TestClientError::Request(cause.to_string())
}

impl fmt::Debug for TestClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TestClient").field("path", &self.path).finish_non_exhaustive()
    }
}
