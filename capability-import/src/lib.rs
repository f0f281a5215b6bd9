//! Reads Agent Plugins, Claude Code plugins and skills repositories for capability.
