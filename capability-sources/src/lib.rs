//! External MCP connections and REST catalogs as capability sources.

#[cfg(feature = "mcp")]
mod mcp;
mod network;
#[cfg(feature = "rest")]
mod rest;
mod schema;

#[cfg(feature = "mcp")]
pub use mcp::{
    ConnectError, ConnectionLimits, ConnectionState, McpSource, McpSourceBuilder, SecretKey,
};
pub use network::{Network, NetworkError};
#[cfg(feature = "rest")]
pub use rest::{Audience, OpenApi, RestCatalog, RestError, RestLimits, RestOperation};
