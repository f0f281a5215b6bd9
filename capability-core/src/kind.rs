//! The kinds of config object.

use std::fmt;
use std::str::FromStr;

/// What a config object is, which decides what executing it returns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// Instructions for one job, as a `SKILL.md`.
    Skill,
    /// A prompt template that takes `$ARGUMENTS`.
    Command,
    /// The definition of a subagent.
    Agent,
    /// Background text.
    Context,
    /// Any other text.
    Custom,
    /// The declaration of an external MCP server.
    Mcp,
    /// Source code of a tool that runs in the member's own agent.
    Tool,
    /// Lifecycle hooks, which are shown and never run.
    Hook,
}

/// Text that names no kind.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("a kind is one of skill, command, agent, context, custom, mcp, tool and hook")]
#[non_exhaustive]
pub struct InvalidKind;

impl Kind {
    /// Every kind.
    pub const ALL: &[Self] = &[
        Self::Skill,
        Self::Command,
        Self::Agent,
        Self::Context,
        Self::Custom,
        Self::Mcp,
        Self::Tool,
        Self::Hook,
    ];

    /// The kind as it is written on the wire.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Skill => "skill",
            Self::Command => "command",
            Self::Agent => "agent",
            Self::Context => "context",
            Self::Custom => "custom",
            Self::Mcp => "mcp",
            Self::Tool => "tool",
            Self::Hook => "hook",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Kind {
    type Err = InvalidKind;

    fn from_str(text: &str) -> Result<Self, InvalidKind> {
        let named = |kind: &Self| kind.as_str().eq_ignore_ascii_case(text);
        Self::ALL.iter().copied().find(named).ok_or(InvalidKind)
    }
}

crate::parsed::serde_as_text!(Kind);
