//! Replaying an organization's imports, so that each follows its source.

use std::collections::BTreeSet;

use capability_core::Error;
use capability_core::import::{Package, Plan, RecordedImport, Severity};
use capability_rail::admin::Admin;
use serde::{Serialize, Serializer};

use crate::git_tokens::host_of;
use crate::{GitTokens, ImportError, Importer};

/// A sync in progress. It reads one source at a time, so only that one is in memory, and one that
/// fails does not hold up the others.
#[derive(Debug)]
pub struct Syncer {
    admin: Admin,
    importer: Importer,
    tokens: GitTokens,
    withholds_token: bool,
    preview: bool,
    pending: std::vec::IntoIter<RecordedImport>,
}

/// What a sync did for one recorded import. Its JSON is the plan, or `source` and `error`.
#[derive(Debug, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "there is one at a time")]
pub enum Synced {
    /// The source was read and applied, or previewed.
    #[non_exhaustive]
    Replayed {
        /// What changed.
        #[serde(flatten)]
        plan: Plan,
        /// What was read.
        #[serde(skip)]
        package: Package,
        /// Whether all of it was rejected. The plan's diagnostics say why.
        #[serde(skip)]
        is_unreadable: bool,
    },
    /// Its plugins were left as they are.
    #[non_exhaustive]
    Failed {
        /// The key of the source.
        source: String,
        /// What went wrong.
        #[serde(serialize_with = "as_text")]
        error: SyncError,
    },
}

/// Why one source was left as it is.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SyncError {
    /// It could not be read.
    #[error(transparent)]
    Read(#[from] ImportError),
    /// What was read could not be applied.
    #[error(transparent)]
    Apply(#[from] Error),
    /// The thread that read it panicked, or the runtime is shutting down.
    #[error(transparent)]
    Interrupted(#[from] tokio::task::JoinError),
}

fn as_text<S: Serializer>(error: &SyncError, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(error)
}

impl Syncer {
    /// Starts a sync of the caller's organization, with this importer's limits and rules.
    ///
    /// # Errors
    ///
    /// [`Error::Forbidden`] unless the caller is an admin.
    pub async fn new(
        admin: &Admin,
        importer: Importer,
        mut tokens: GitTokens,
    ) -> Result<Self, Error> {
        let imports = admin.library().view(admin.caller()).await?.read().recorded_imports()?;
        let hosts: BTreeSet<_> =
            imports.iter().filter_map(|import| host_of(&import.source)).collect();
        let withholds_token = tokens.token.is_some() && tokens.host.is_none() && hosts.len() > 1;
        if withholds_token {
            tokens.token = None;
        }
        let pending = imports.into_iter();
        Ok(Self {
            admin: admin.clone(),
            importer,
            tokens,
            withholds_token,
            preview: false,
            pending,
        })
    }

    /// Whether to write nothing.
    #[must_use]
    pub fn preview(self, preview: bool) -> Self {
        Self { preview, ..self }
    }

    /// Whether [`GitTokens::token`] goes unused, since the sources are on several hosts and
    /// [`GitTokens::host`] does not say which one it is for.
    pub fn withholds_token(&self) -> bool {
        self.withholds_token
    }

    /// Replays the next import, or returns `None` after the last.
    pub async fn replay_next(&mut self) -> Option<Synced> {
        let import = self.pending.next()?;
        let source = import.source.clone();
        Some(self.replay(import).await.unwrap_or_else(|error| Synced::Failed { source, error }))
    }

    async fn replay(&self, import: RecordedImport) -> Result<Synced, SyncError> {
        let library = self.admin.library();
        if !self.preview {
            // Before the fetch, which spends the host's tokens and bandwidth.
            library.view(self.admin.caller()).await?.principal().require_write()?;
        }
        let importer = self.importer.clone().token_for(&import.source, &self.tokens);
        let package = tokio::task::spawn_blocking(move || importer.replay(&import)).await??;
        // Unlike in a first import, a package with no plugin is applied: it archives what has left.
        let plan = if self.preview {
            library.preview_import(self.admin.caller(), &package).await?
        } else {
            library.import(self.admin.caller(), &package, None).await?
        };
        let is_unreadable = package.plugins.is_empty()
            && plan.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Rejected);
        Ok(Synced::Replayed { plan, package, is_unreadable })
    }
}
