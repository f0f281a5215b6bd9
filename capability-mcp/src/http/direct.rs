//! Passes a plainly well-formed request straight to rmcp's dispatch.
//!
//! rmcp's HTTP transport starts and stops a service for each request, which writes three lines at
//! INFO that no setting turns off. Nothing is refused here: a request with anything unusual about it
//! goes to that transport, which has all the protocol's rules.

use std::sync::{Arc, OnceLock};

use http::header::{ACCEPT, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderMap, Method, StatusCode};
use rmcp::model::{
    CallToolRequest, ClientRequest, ErrorCode, GetMeta, JsonRpcMessage, JsonRpcRequest,
    ProtocolVersion, ServerJsonRpcMessage,
};
use rmcp::service::{RequestContext, RunningService, serve_directly};
use rmcp::transport::common::http_header::{
    EVENT_STREAM_MIME_TYPE, HEADER_MCP_METHOD, HEADER_MCP_NAME, HEADER_MCP_PROTOCOL_VERSION,
    JSON_MIME_TYPE,
};
use rmcp::{RoleServer, Service};
use serde::de::{DeserializeOwned, IgnoredAny};
use tracing::subscriber::{NoSubscriber, with_default};

use super::{Response, json_response};
use crate::handler::Handler;
use crate::server::McpServer;
use crate::upstream::restore_numbers;

pub(super) struct Direct {
    server: Arc<McpServer>,
    /// Connected to nothing. It is there because only a running service has a peer, which the
    /// context of a request needs.
    service: OnceLock<RunningService<RoleServer, Handler>>,
}

/// A request whose headers agree with its body.
pub(super) struct Ordinary {
    message: JsonRpcRequest<ClientRequest>,
    version: ProtocolVersion,
}

impl Direct {
    pub(super) fn new(server: Arc<McpServer>) -> Self {
        Self { server, service: OnceLock::new() }
    }

    pub(super) async fn serve(&self, parts: Parts, ordinary: Ordinary) -> Response {
        let running = self.service.get_or_init(|| {
            let nothing = (futures::sink::drain(), futures::stream::pending());
            let handler = Handler::new(self.server.clone(), None);
            with_default(NoSubscriber::new(), || serve_directly(handler, nothing, None))
        });
        let Ordinary { message: JsonRpcRequest { id, mut request, .. }, version } = ordinary;
        let mut context = RequestContext::new(id.clone(), running.peer().clone());
        context.meta = std::mem::take(request.get_meta_mut());
        context.meta.set_protocol_version(version.clone());
        context.extensions.insert(parts);
        let (status, message) = match running.service().handle_request(request, context).await {
            Ok(result) => (StatusCode::OK, ServerJsonRpcMessage::response(result, id)),
            Err(error) => {
                let is_404 = error.code == ErrorCode::METHOD_NOT_FOUND && !version.has_initialize();
                let status = if is_404 { StatusCode::NOT_FOUND } else { StatusCode::OK };
                (status, ServerJsonRpcMessage::error(error, Some(id)))
            }
        };
        json_response(status, restore_numbers(serde_json::to_vec(&message).unwrap_or_default()))
    }
}

impl Ordinary {
    pub(super) fn read(parts: &Parts, body: &[u8]) -> Option<Self> {
        let headers = &parts.headers;
        let accepted = only(headers, ACCEPT.as_str())?;
        let accepts = |wanted| accepted.split(',').any(|media_type| media_type.trim() == wanted);
        let is_json = only(headers, CONTENT_TYPE.as_str())?.split(';').next()? == JSON_MIME_TYPE;
        let takes_both = accepts(JSON_MIME_TYPE) && accepts(EVENT_STREAM_MIME_TYPE);
        if parts.method != Method::POST || !is_json || !takes_both {
            return None;
        }
        // A `ClientRequest` is tried as a dozen other kinds before it is found to be a call.
        let message =
            request_in::<CallToolRequest>(body).or_else(|| request_in::<ClientRequest>(body))?;
        let version = agreed_version(headers, &message.request)?;
        Some(Self { message, version })
    }
}

fn request_in<R>(body: &[u8]) -> Option<JsonRpcRequest<ClientRequest>>
where
    R: DeserializeOwned + Into<ClientRequest>,
{
    match serde_json::from_slice::<JsonRpcMessage<R, IgnoredAny, IgnoredAny>>(body).ok()? {
        JsonRpcMessage::Request(message) => {
            Some(JsonRpcRequest::new(message.id, message.request.into()))
        }
        _ => None,
    }
}

fn agreed_version(headers: &HeaderMap, request: &ClientRequest) -> Option<ProtocolVersion> {
    let name = match request {
        ClientRequest::CallToolRequest(call) => Some(call.params.name.as_ref()),
        ClientRequest::GetPromptRequest(get) => Some(get.params.name.as_str()),
        ClientRequest::ReadResourceRequest(read) => Some(read.params.uri.as_str()),
        ClientRequest::InitializeRequest(_)
        | ClientRequest::DiscoverRequest(_)
        | ClientRequest::PingRequest(_)
        | ClientRequest::ListToolsRequest(_)
        | ClientRequest::ListPromptsRequest(_)
        | ClientRequest::ListResourcesRequest(_)
        | ClientRequest::ListResourceTemplatesRequest(_)
        | ClientRequest::GetSkillRequest(_)
        | ClientRequest::ListSkillsRequest(_) => None,
        _ => return None,
    };
    let named = only(headers, HEADER_MCP_PROTOCOL_VERSION);
    let meta = request.get_meta();
    if let ClientRequest::InitializeRequest(initialize) = request {
        let version = &initialize.params.protocol_version;
        let is_plain = !headers.contains_key(HEADER_MCP_PROTOCOL_VERSION)
            && meta.protocol_version().is_none()
            && version.has_initialize();
        return is_plain.then(|| version.clone());
    }
    let mut known = ProtocolVersion::KNOWN_VERSIONS.iter();
    let version = known.find(|version| Some(version.as_str()) == named)?;
    let agrees = if version.has_initialize() {
        meta.protocol_version().is_none() && !matches!(request, ClientRequest::DiscoverRequest(_))
    } else {
        meta.protocol_version().as_ref() == Some(version)
            && meta.missing_required_keys(version).is_empty()
            && only(headers, HEADER_MCP_METHOD) == Some(request.method())
            && (name.is_none() || only(headers, HEADER_MCP_NAME) == name)
    };
    agrees.then(|| version.clone())
}

/// The text of a header that is there exactly once.
fn only<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}
