//! The immutable versions of a config object.

use serde::{Deserialize, Serialize};

use super::{Content, is_default};
use crate::store::StoreError;
use crate::{Digest, MemberId, ObjectId, Timestamp};

/// One entry of an object's history. Only a purge changes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Version {
    /// The object.
    pub object: ObjectId,
    /// Counts from 1.
    pub number: u32,
    /// The title that it had.
    pub title: String,
    /// The description that it had.
    pub description: String,
    /// `None` once purged.
    pub content: Option<Content>,
    /// The blobs of its stored files.
    #[serde(default, skip_serializing_if = "is_default")]
    pub file_digests: Vec<Digest>,
    /// When it was published.
    pub at: Timestamp,
    /// Who published it; `None` for the operator.
    pub by: Option<MemberId>,
}

impl Version {
    /// The kind of the store's records that hold versions. No snapshot loads them.
    pub(crate) const KIND: &str = "version";

    /// What the keys of an object's versions start with.
    pub(crate) fn key_prefix(object: &ObjectId) -> String {
        format!("{object}/")
    }

    /// The key of one version. Keys sort by number.
    pub(crate) fn key(object: &ObjectId, number: u32) -> String {
        format!("{object}/{number:010}")
    }

    /// Reads a version's record.
    ///
    /// # Errors
    ///
    /// [`StoreError::Corrupt`].
    pub(crate) fn from_json(json: &str) -> Result<Self, StoreError> {
        serde_json::from_str(json).map_err(StoreError::corrupt)
    }

    /// Every blob that the version keeps alive.
    pub(crate) fn blobs(&self) -> impl Iterator<Item = Digest> {
        let own = self.content.iter().flat_map(|content| [Some(content.digest), content.files()]);
        own.flatten().chain(self.file_digests.iter().copied())
    }
}
