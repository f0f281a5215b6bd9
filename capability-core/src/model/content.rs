//! What a version of a config object holds.

use serde::{Deserialize, Serialize};

use super::is_default;
use super::rare::Rare;
use crate::Digest;

/// Where a version's bytes are, and what is needed of them without reading them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Content {
    /// The blob of the entry file.
    pub(crate) digest: Digest,
    #[serde(flatten)]
    #[schemars(with = "Facts")]
    facts: Rare<Facts>,
}

// No doc comment: it would replace that of `Content` in the schema.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Facts {
    /// The blob of the [`FileList`](crate::FileList), when there are files beside it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) files: Option<Digest>,
    /// Front matter `argument-hint`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) argument_hint: Option<String>,
    /// Whether the text holds `$ARGUMENTS`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) takes_arguments: bool,
    /// Front matter `disable-model-invocation`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) user_invoked_only: bool,
    /// The URL that an `mcp` object declares.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) url: Option<String>,
}

impl Content {
    pub(crate) fn new(digest: Digest, facts: Facts) -> Self {
        Self { digest, facts: Rare::new(facts) }
    }

    pub(crate) fn edit(&mut self, edit: impl FnOnce(&mut Facts)) {
        self.facts.edit(edit);
    }

    /// The digest of the entry file.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The digest of the [`FileList`](crate::FileList), when there are files beside it.
    pub fn files(&self) -> Option<Digest> {
        self.facts.get()?.files
    }

    /// Front matter `argument-hint`.
    pub fn argument_hint(&self) -> Option<&str> {
        self.facts.get()?.argument_hint.as_deref()
    }

    /// Whether the text holds `$ARGUMENTS`.
    pub fn takes_arguments(&self) -> bool {
        self.facts.get().is_some_and(|facts| facts.takes_arguments)
    }

    /// Front matter `disable-model-invocation`.
    pub fn user_invoked_only(&self) -> bool {
        self.facts.get().is_some_and(|facts| facts.user_invoked_only)
    }

    /// The URL that an `mcp` object declares.
    pub fn url(&self) -> Option<&str> {
        self.facts.get()?.url.as_deref()
    }
}
