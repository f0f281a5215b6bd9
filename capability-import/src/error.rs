//! Why a whole source could not be read.

use std::io;

/// Why a whole source could not be read. Faults in its parts are diagnostics instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImportError {
    /// The source, or the folder chosen in it, could not be listed.
    #[error("cannot read the folder {path:?}: {cause}")]
    #[non_exhaustive]
    Unreadable {
        /// The folder.
        path: String,
        /// What the file tree reported.
        cause: io::Error,
    },
    /// It holds no plugin and no skill.
    #[error(
        "{path:?} holds nothing to import: no plugin.json, .claude-plugin/ or SKILL.md{clue}; \
         check the folder and the branch"
    )]
    #[non_exhaustive]
    Empty {
        /// The source or folder.
        path: String,
        /// What came close, if anything did.
        clue: String,
    },
    /// A plugin that was chosen is not in the source.
    #[error("the source has no plugin {name:?}; it has: {}", choices.join(", "))]
    #[non_exhaustive]
    UnknownPlugin {
        /// The name that was given.
        name: String,
        /// The names that the source has.
        choices: Vec<String>,
    },
    /// The source is past one of its [`Limits`](crate::Limits).
    #[error("limit_exceeded: the source has more than {limit}; import a part of it with --path")]
    #[non_exhaustive]
    LimitExceeded {
        /// The limit, such as `200000 files`.
        limit: String,
    },
    /// An option cannot be used with this source.
    #[error("invalid {option}: {problem}")]
    #[non_exhaustive]
    InvalidOption {
        /// The option, such as `path`.
        option: &'static str,
        /// The rule that it breaks.
        problem: &'static str,
    },
    /// The source is a folder, and [`Importer::allow_folders`](crate::Importer::allow_folders) is
    /// not set. Nothing on disk was looked at.
    #[error("the source is not a repository, and this host does not import its own folders")]
    FolderForbidden,
    /// An upload is not kept, so it cannot be read again.
    #[error("{key:?} was an upload, or was recorded by a newer release; import it again")]
    #[non_exhaustive]
    NotReplayable {
        /// The key of the source.
        key: String,
    },
    /// The repository could not be fetched.
    #[cfg(feature = "git")]
    #[error("{repository}: {cause}")]
    #[non_exhaustive]
    Fetch {
        /// Its URL, without credentials.
        repository: String,
        /// What went wrong.
        cause: crate::GitError,
    },
}
