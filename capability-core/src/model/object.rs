//! Config objects and their immutable versions.

use serde::{Deserialize, Serialize};

use super::{Holds, is_default};
use crate::store::StoreError;
use crate::{ConnectionId, Digest, Kind, MemberId, Name, ObjectId, PluginId, Timestamp};

/// One skill, command or other part of a plugin.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Object {
    /// Its id.
    pub id: ObjectId,
    /// The plugin that it belongs to.
    pub plugin: PluginId,
    /// With `path` and `server`, identifies it in the plugin.
    pub kind: Kind,
    /// Its entry file in the plugin.
    pub path: String,
    /// Where the entry file was before each move, oldest first.
    #[serde(default, rename = "formerPaths", skip_serializing_if = "is_default")]
    pub(crate) former_paths: Box<[FormerPath]>,
    /// For an `mcp` object, the server's name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub server: Option<String>,
    /// What agents and people call it.
    pub title: String,
    /// What it is for.
    pub description: String,
    /// The number of its latest version; 0 before the first.
    pub version: u32,
    /// What the latest version holds; `None` before the first, and after a purge.
    pub content: Option<Content>,
    /// An archived object is not served.
    #[serde(default, skip_serializing_if = "is_default")]
    pub archived: bool,
    /// What imports leave alone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub holds: Holds,
    /// For an `mcp` object, the connection that an admin bound it to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub binding: Option<ConnectionId>,
}

/// A version's files are listed by their paths of that day, so it is read from its path of that day.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FormerPath {
    /// The last of a run of versions that were published there.
    last_version: u32,
    path: String,
}

impl Object {
    /// The path that the links in its latest version start from. It differs from `path` if the
    /// source has moved the object since that version.
    pub fn entry_path(&self) -> &str {
        self.path_of_version(self.version)
    }

    pub(crate) fn path_of_version(&self, number: u32) -> &str {
        let former = self.former_paths.iter().find(|former| former.last_version >= number);
        former.map_or(&self.path, |former| &former.path)
    }

    /// Notes that the versions up to the latest, if not noted yet, were published at a path.
    pub(crate) fn record_former_path(&mut self, path: String) {
        if self.former_paths.last().map_or(0, |former| former.last_version) < self.version {
            let former = FormerPath { last_version: self.version, path };
            self.former_paths = self.former_paths.iter().cloned().chain([former]).collect();
        }
    }

    pub(crate) fn text_digest(&self) -> Option<Digest> {
        self.content.as_ref().map(|content| content.digest)
    }

    /// The name that agents execute.
    pub fn name(&self) -> Name {
        Name::Object(self.plugin.clone(), self.id.clone())
    }

    /// For an `mcp` object, the URL that it declares.
    pub fn url(&self) -> Option<&str> {
        self.content.as_ref()?.url.as_deref()
    }
}

/// Where a version's bytes are, and what is needed of them without reading them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Content {
    /// The blob of the entry file.
    pub digest: Digest,
    /// The blob of the [`FileList`](crate::FileList), when there are files beside it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: Option<Digest>,
    /// Front matter `argument-hint`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub argument_hint: Option<String>,
    /// Whether the text holds `$ARGUMENTS`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub takes_arguments: bool,
    /// Front matter `disable-model-invocation`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub user_invoked_only: bool,
    /// The URL that an `mcp` object declares.
    #[serde(default, skip_serializing_if = "is_default")]
    pub url: Option<String>,
}

/// One entry of an object's history. Only a purge changes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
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
    #[doc(hidden)]
    pub const KIND: &str = "version";

    /// What the keys of an object's versions start with.
    #[doc(hidden)]
    pub fn key_prefix(object: &ObjectId) -> String {
        format!("{object}/")
    }

    /// The key of one version. Keys sort by number.
    #[doc(hidden)]
    pub fn key(object: &ObjectId, number: u32) -> String {
        format!("{object}/{number:010}")
    }

    /// Reads a version's record.
    ///
    /// # Errors
    ///
    /// [`StoreError::Corrupt`].
    #[doc(hidden)]
    pub fn from_json(json: &str) -> Result<Self, StoreError> {
        serde_json::from_str(json).map_err(StoreError::corrupt)
    }

    /// Every blob that the version keeps alive.
    #[doc(hidden)]
    pub fn blobs(&self) -> impl Iterator<Item = Digest> {
        let own = self.content.iter().flat_map(|content| [Some(content.digest), content.files]);
        own.flatten().chain(self.file_digests.iter().copied())
    }
}
