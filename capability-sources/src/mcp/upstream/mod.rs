//! Speaking MCP to one server with one credential.

mod fault;
mod gate;
mod paging;
mod session;
mod sse;

pub(super) use fault::Fault;
pub(super) use paging::Pages;
pub(super) use session::Session;

type HttpError = rmcp::transport::streamable_http_client::StreamableHttpError<reqwest::Error>;
