//! External MCP connections and REST catalogs as capability sources.
