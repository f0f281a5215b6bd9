//! What an import left out or doubts.

use std::fmt;

use serde::Serialize;

/// Something that an admin should know about an import.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// What became of the part concerned.
    pub severity: Severity,
    /// A stable name for the cause.
    pub code: Code,
    /// The file or folder, from the source's root.
    pub path: String,
    /// The line in that file, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The name of the plugin concerned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plugin: Option<String>,
    /// The cause and the way out, for people.
    pub message: String,
}

impl Diagnostic {
    /// A diagnostic about a whole file or folder.
    pub fn new(severity: Severity, code: Code, path: &str, message: impl Into<String>) -> Self {
        let path = if path.is_empty() { "." } else { path }.to_owned();
        Self { severity, code, path, line: None, plugin: None, message: message.into() }
    }
}

/// What became of the part that a [`Diagnostic`] concerns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// It was imported all the same.
    Warning,
    /// This part was not imported.
    Skipped,
    /// This plugin was not imported.
    Rejected,
}

/// The stable name of a [`Diagnostic`]'s cause.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Code {
    /// A plugin, marketplace or MCP manifest breaks a rule.
    InvalidManifest,
    /// `$schema` names a version of Agent Plugins that is not supported.
    UnsupportedSchema,
    /// `mcp.json` and `plugin.json` target different versions.
    SchemaMismatch,
    /// A field that the format does not define is ignored.
    UnknownField,
    /// A skill breaks a rule of Agent Skills.
    InvalidSkill,
    /// A command, agent or hooks file is not well formed.
    InvalidComponent,
    /// An MCP server's declaration breaks a rule.
    InvalidServer,
    /// An MCP server would have to run as a local program.
    StdioUnsupported,
    /// An MCP server declares static headers.
    HeadersUnsupported,
    /// A manifest's OAuth settings are not used.
    OauthIgnored,
    /// A kind of component that is not imported, such as a language server.
    UnsupportedComponent,
    /// Files beside an object are named and not stored.
    AssetsOmitted,
    /// Git ignores a file or folder.
    GitIgnored,
    /// A file holds secrets, such as `.env` or a private key.
    SecretFile,
    /// A file is a Git LFS pointer.
    LfsPointer,
    /// A path leaves the plugin, or is a link.
    PathEscapes,
    /// A path that a manifest names is not there.
    MissingPath,
    /// A file, skill or source is past a limit.
    LimitExceeded,
    /// No plugin claims a `SKILL.md`.
    UnclaimedSkill,
    /// A plugin has nothing in it.
    EmptyPlugin,
    /// Two plugins have one name.
    DuplicateName,
    /// A marketplace entry lives in another repository, and was not chosen.
    ExternalPlugin,
    /// A chosen entry's repository could not be fetched.
    FetchFailed,
    /// The source's version of a plugin is older than the stored one.
    Downgrade,
    /// A file has become invalid, so its last good version stays.
    KeptLastGood,
    /// What a person decided by hand stays until it is released.
    Held,
    /// The bytes were purged, and no import brings them back.
    Purged,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Warning => "warning",
            Self::Skipped => "skipped",
            Self::Rejected => "rejected",
        })
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::InvalidManifest => "invalid_manifest",
            Self::UnsupportedSchema => "unsupported_schema",
            Self::SchemaMismatch => "schema_mismatch",
            Self::UnknownField => "unknown_field",
            Self::InvalidSkill => "invalid_skill",
            Self::InvalidComponent => "invalid_component",
            Self::InvalidServer => "invalid_server",
            Self::StdioUnsupported => "stdio_unsupported",
            Self::HeadersUnsupported => "headers_unsupported",
            Self::OauthIgnored => "oauth_ignored",
            Self::UnsupportedComponent => "unsupported_component",
            Self::AssetsOmitted => "assets_omitted",
            Self::GitIgnored => "git_ignored",
            Self::SecretFile => "secret_file",
            Self::LfsPointer => "lfs_pointer",
            Self::PathEscapes => "path_escapes",
            Self::MissingPath => "missing_path",
            Self::LimitExceeded => "limit_exceeded",
            Self::UnclaimedSkill => "unclaimed_skill",
            Self::EmptyPlugin => "empty_plugin",
            Self::DuplicateName => "duplicate_name",
            Self::ExternalPlugin => "external_plugin",
            Self::FetchFailed => "fetch_failed",
            Self::Downgrade => "downgrade",
            Self::KeptLastGood => "kept_last_good",
            Self::Held => "held",
            Self::Purged => "purged",
        })
    }
}

macro_rules! serialize_as_text {
    ($($type:ty),*) => {$(
        impl Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
    )*};
}

serialize_as_text!(Severity, Code, super::Change);
