//! Changes that wait for review, and the marks of those that were rejected.

use serde::{Deserialize, Serialize};

use super::{Object, Plugin, SkippedServer, Version, is_default};
use crate::{Digest, MemberId, PluginId, ProposalId, Timestamp};

/// A change that agents do not get until an admin approves it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Proposal {
    /// It names exactly this change. One that is altered gets another id.
    pub id: ProposalId,
    /// What would change.
    pub change: Proposed,
    /// The operation that made it.
    pub cause: Cause,
    /// When it was made.
    pub at: Timestamp,
    /// Who made it; `None` for the operator.
    pub by: Option<MemberId>,
}

/// What a [`Proposal`] would change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Proposed {
    /// A capability, which may be new.
    Object {
        /// The object as it would be served, with the number of its latest approved version.
        object: Box<Object>,
        /// The blobs of its stored files.
        #[serde(default, skip_serializing_if = "is_default")]
        file_digests: Vec<Digest>,
        /// The path that its links start from.
        entry_path: String,
    },
    /// What agents read of a plugin.
    Plugin {
        /// The plugin.
        id: PluginId,
        /// Its new texts.
        texts: PluginTexts,
    },
}

/// The operation that made a change.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Cause {
    /// An import or a sync.
    Import,
    /// A person published a text.
    Publish,
    /// A person chose an earlier version.
    Rollback,
    /// A person brought back what was not being served.
    Unarchive,
    /// An export was restored in place.
    Restore,
    /// A connection's server changed its tools.
    Upstream,
}

/// All that agents read of a plugin itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PluginTexts {
    /// Its name.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// Words that help search find its objects.
    pub keywords: Vec<String>,
    /// The servers that it declares and that were not installed.
    pub skipped_servers: Vec<SkippedServer>,
}

/// Marks a text or a tool that is not proposed again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Rejected {
    pub(crate) digest: Digest,
}

impl Proposal {
    /// The capability as it would be served, unless this changes a plugin.
    pub fn object(&self) -> Option<&Object> {
        match &self.change {
            Proposed::Object { object, .. } => Some(object),
            Proposed::Plugin { .. } => None,
        }
    }

    /// The version that approval would add, unless this changes a plugin.
    pub(crate) fn version(&self) -> Option<Version> {
        let Proposed::Object { object, file_digests, .. } = &self.change else { return None };
        Some(Version {
            object: object.id.clone(),
            number: object.version.saturating_add(1),
            title: object.title().to_owned(),
            description: object.description().to_owned(),
            content: object.content.clone(),
            file_digests: file_digests.clone(),
            at: self.at,
            by: self.by.clone(),
        })
    }

    /// Every blob that it keeps alive.
    pub(crate) fn blobs(&self) -> Vec<Digest> {
        self.version().map(|version| version.blobs().collect()).unwrap_or_default()
    }
}

impl Proposed {
    /// The plugin that it changes, or that holds the capability.
    pub fn plugin(&self) -> &PluginId {
        match self {
            Self::Object { object, .. } => &object.plugin,
            Self::Plugin { id, .. } => id,
        }
    }

    /// Covers every byte that approval would let agents read.
    pub fn digest(&self) -> Digest {
        match self {
            Self::Object { object, .. } => object.served_digest(),
            Self::Plugin { .. } => Digest::of(crate::json::to_text(self)),
        }
    }

    /// Covers a capability's text and files, wherever they are and whatever they are called.
    pub(crate) fn content_digest(&self) -> Option<Digest> {
        let Self::Object { object, .. } = self else { return None };
        let content = object.content.as_ref()?;
        Some(Digest::of(crate::json::to_text(&(content.digest, content.files()))))
    }
}

impl Object {
    /// Covers all of it that reaches agents.
    pub(crate) fn served_digest(&self) -> Digest {
        let served = (
            self.plugin(),
            self.kind(),
            self.path(),
            self.server(),
            self.title(),
            self.description(),
            self.content(),
        );
        Digest::of(crate::json::to_text(&served))
    }

    /// This object with the place and texts of another, and its own history.
    pub(crate) fn continued_as(&self, other: &Self) -> Self {
        let mut next = self.clone().with_summary(other.title(), other.description());
        next.move_to(other.path());
        next.set_server(other.server());
        Self { content: other.content.clone(), ..next }
    }
}

impl Plugin {
    /// All that agents read of it.
    pub fn texts(&self) -> PluginTexts {
        let skipped_servers = self.origin.as_ref().map(|origin| origin.skipped_servers.clone());
        PluginTexts {
            name: self.name.clone(),
            description: self.description.clone(),
            keywords: self.keywords.clone(),
            skipped_servers: skipped_servers.unwrap_or_default(),
        }
    }

    pub(crate) fn with_texts(mut self, texts: PluginTexts) -> Self {
        let PluginTexts { name, description, keywords, skipped_servers } = texts;
        if let Some(origin) = &mut self.origin {
            origin.skipped_servers = skipped_servers;
        }
        Self { name, description, keywords, ..self }
    }
}
