//! Work that follows a commit.

use serde::{Deserialize, Serialize};

use crate::{Digest, Name};

/// What must be deleted from outside the commits once a commit has landed. It is stored in that
/// commit, so that whoever comes next finishes it if the writer does not.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Cleanup {
    /// The revision of its commit.
    pub revision: u64,
    /// Prefixes of the cells to delete.
    pub cells: Vec<String>,
    /// The objects that lost bytes to a purge.
    pub purged_objects: Vec<Name>,
    /// The digests of the purged passages that may have embeddings.
    pub purged_passages: Vec<Digest>,
}

impl Cleanup {
    /// Whether it follows a purge, after which nothing may be left on disk.
    pub fn is_erasure(&self) -> bool {
        !self.purged_objects.is_empty()
    }
}
