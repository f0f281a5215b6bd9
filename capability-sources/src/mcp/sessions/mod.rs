//! Speaking MCP to servers: one session for each credential in use.

mod errors;
mod http;
mod paging;
mod sender;
mod session;
mod sse;

pub(super) use paging::{Pages, read_pages};
pub(super) use sender::{SessionSlot, Sessions};
pub(super) use session::SessionOptions;
