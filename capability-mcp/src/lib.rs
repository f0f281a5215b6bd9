//! The two MCP tools of capability, as a handler, a tower service and stdio.
