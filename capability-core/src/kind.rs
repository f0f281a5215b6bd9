//! The kinds of config object.

/// What a config object is, which decides what executing it returns.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = InvalidKind, parse_err_fn = invalid_kind)]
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

fn invalid_kind(_: &str) -> InvalidKind {
    InvalidKind
}

impl Kind {
    /// Every kind.
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    /// The kind as it is written on the wire.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

crate::parsed::serde_as_text!(Kind);
