//! External MCP connections and REST catalogs as capability sources.

mod network;
mod schema;

pub use network::{Network, NetworkError};
