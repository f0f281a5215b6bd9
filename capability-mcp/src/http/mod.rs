//! The Streamable HTTP endpoint: admits a request, opens its view, and hands it to rmcp.

mod builder;
mod rate;
mod refusal;

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use capability_rail::auth::{Authenticator, Denial, org_in_request};
use capability_rail::{Error, Library, View};
use http::request::Parts;
use http::{Method, Request, StatusCode};
use http_body::Body;
use http_body_util::Empty;
use http_body_util::combinators::BoxBody;
use rmcp::transport::StreamableHttpService;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use tokio::time::Instant;
use tracing::{Instrument, Span, field};

pub use self::builder::McpServiceBuilder;
use self::rate::RateLimit;
use crate::handler::{Handler, RequestState};
use crate::server::McpServer;

type Response = http::Response<BoxBody<Bytes, Infallible>>;

const NOT_A_MEMBER: Denial =
    Denial::InvalidToken("The token belongs to no member of this organization. Ask an admin.");

/// One stateless Streamable HTTP endpoint for MCP 2026-07-28 and 2025-11-25, as a tower service.
///
/// It accepts only loopback `Host` and `Origin` names until [told of others](McpServiceBuilder).
/// Routed at `/orgs/{org}/mcp`, it serves only callers of that organization. That holds under
/// axum's `nest` and `nest_service` too. Any other router must leave the path whole.
#[derive(Clone)]
pub struct McpService(Arc<Endpoint>);

struct Endpoint {
    library: Library,
    authenticator: Box<dyn Authenticator>,
    mcp: StreamableHttpService<Handler, NeverSessionManager>,
    rate: RateLimit,
    timeout: Duration,
}

impl McpService {
    /// The default limit on a request's body.
    pub const MAX_BODY_BYTES: usize = 4 << 20;
    /// The default limit on one member's requests.
    pub const REQUESTS_PER_MINUTE: u32 = 60_000;
    /// The default limit on a request, from its headers to its answer.
    pub const TIMEOUT: Duration = Duration::from_secs(300);

    /// Serves a [`Rail`](capability_rail::Rail) or an [`McpServer`] with the default limits.
    pub fn new(server: impl Into<McpServer>, authenticator: impl Authenticator) -> Self {
        Self::builder(server, authenticator).build()
    }

    /// The same, with host names and limits to set.
    pub fn builder(
        server: impl Into<McpServer>,
        authenticator: impl Authenticator,
    ) -> McpServiceBuilder {
        McpServiceBuilder::new(server.into(), Box::new(authenticator))
    }

    /// Answers one request, for hosts that do not use tower.
    pub async fn handle<B>(&self, request: Request<B>) -> Response
    where
        B: Body<Error: fmt::Display> + Send + 'static,
    {
        let Self(endpoint) = self;
        let started = Instant::now();
        let span = tracing::info_span!("mcp", org = field::Empty, member = field::Empty);
        let answer = endpoint.answer(request, started).instrument(span.clone());
        let response = tokio::time::timeout(endpoint.timeout, answer).await;
        let response = response.unwrap_or_else(|_| refusal::timed_out(endpoint.timeout));
        let status = response.status();
        let elapsed = started.elapsed();
        tracing::debug!(parent: &span, status = status.as_u16(), ?elapsed, "answered");
        metrics::counter!("capability_http_requests_total", "status" => status.as_str().to_owned())
            .increment(1);
        metrics::histogram!("capability_http_request_seconds").record(elapsed);
        response
    }
}

impl Endpoint {
    async fn answer<B>(&self, request: Request<B>, now: Instant) -> Response
    where
        B: Body<Error: fmt::Display> + Send + 'static,
    {
        let (mut parts, body) = request.into_parts();
        let state = match self.admit(&parts).await {
            Ok(state) => state,
            Err(denial) => return self.deny(parts, denial).await,
        };
        let who = state.view.as_ref().ok().map(View::principal);
        if let Some(Err(wait)) = who.map(|who| self.rate.admit(who, now)) {
            return refusal::too_many(self.rate.per_minute, wait);
        }
        let read_only = who.is_some_and(|who| who.read_only);
        let metadata_url =
            read_only.then(|| self.authenticator.resource_metadata_url(&parts)).flatten();
        parts.extensions.insert(state.clone());
        // rmcp's trace events print whole requests.
        parts.headers.remove(http::header::AUTHORIZATION);
        let response = self.mcp.handle(Request::from_parts(parts, body)).await;
        match metadata_url.filter(|_| state.lacked_scope()) {
            Some(url) => refusal::challenge(response, Denial::InsufficientScope, Some(&url)),
            None => response,
        }
    }

    /// A store failure is not reported as a denial, since a 401 would make clients discard good
    /// tokens.
    async fn admit(&self, request: &Parts) -> Result<Arc<RequestState>, Denial> {
        let caller = self.authenticator.authenticate(request).await?;
        if org_in_request(request).is_some_and(|org| org != *caller.org()) {
            return Err(NOT_A_MEMBER);
        }
        let view = self.library.view(&caller).await;
        match &view {
            Ok(view) => {
                let member = view.principal().member.as_ref().map(|id| id.as_str());
                Span::current().record("org", caller.org().as_str()).record("member", member);
            }
            Err(Error::Unauthenticated) => return Err(NOT_A_MEMBER),
            Err(_) => {}
        }
        Ok(RequestState::new(caller, view))
    }

    /// A foreign `Host` or `Origin` gets 403 with or without a token. rmcp checks both before the
    /// method, so it is asked with a method that it never serves.
    async fn deny(&self, mut request: Parts, denial: Denial) -> Response {
        tracing::debug!(%denial, "denied");
        let metadata_url = self.authenticator.resource_metadata_url(&request);
        request.method = Method::OPTIONS;
        let checked = self.mcp.handle(Request::from_parts(request, Empty::<Bytes>::new())).await;
        match checked.status() {
            StatusCode::FORBIDDEN => checked,
            _ => refusal::denied(denial, metadata_url.as_deref()),
        }
    }
}

impl<B> tower::Service<Request<B>> for McpService
where
    B: Body<Data: Send, Error: fmt::Display> + Send + 'static,
{
    type Response = Response;
    type Error = Infallible;
    type Future = Pin<Box<dyn Future<Output = Result<Response, Infallible>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let service = self.clone();
        Box::pin(async move { Ok(service.handle(request).await) })
    }
}

impl fmt::Debug for McpService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpService").finish_non_exhaustive()
    }
}
