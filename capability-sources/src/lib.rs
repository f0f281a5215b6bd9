//! External MCP connections and REST catalogs as capability sources.

#[cfg(feature = "mcp")]
mod mcp;
mod network;
mod schema;

#[cfg(feature = "mcp")]
pub use mcp::{
    ConnectError, ConnectionLimits, ConnectionState, McpSource, McpSourceBuilder, SecretKey,
};
pub use network::{Network, NetworkError};
