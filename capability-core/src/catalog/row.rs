//! How the store's records become entries of a catalog, and back.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Catalog, set};
use crate::model::Retired;
use crate::store::{Record, RecordWrite, StoreError};
use crate::{
    Cleanup, Connection, Digest, Grant, HostChoice, HostTarget, ImportSource, Marketplace, Member,
    Object, Plugin, Subject, Target, Team, Token, Uid,
};

/// Marks bytes that were erased for good.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Purged {
    pub(crate) digest: Digest,
    /// The digest of the same bytes less their white space and any `name:` line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fingerprint: Option<Digest>,
}

macro_rules! rows {
    ($($variant:ident($type:ty) = $kind:literal,)*) => {
        /// One record of any kind that a catalog holds.
        #[derive(Debug, Clone, PartialEq, Serialize)]
        #[serde(untagged)]
        pub(crate) enum Row {
            $($variant(Arc<$type>),)*
        }

        $(impl From<$type> for Row {
            fn from(value: $type) -> Self {
                Self::$variant(Arc::new(value))
            }
        })*

        impl Catalog {
            /// The kinds of record that a catalog is built from.
            pub const KINDS: &[&str] = &[$($kind),*];
        }

        impl Row {
            pub(crate) fn kind(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $kind,)*
                }
            }

            pub(crate) fn decode(kind: &str, json: &str) -> serde_json::Result<Self> {
                match kind {
                    $($kind => serde_json::from_str::<$type>(json).map(Self::from),)*
                    _ => Err(serde::de::Error::custom("unknown kind of record")),
                }
            }
        }
    };
}

rows! {
    Metadata(Map<String, Value>) = "metadata",
    Member(Member) = "member",
    Team(Team) = "team",
    Token(Token) = "token",
    Retired(Retired) = "retired",
    Marketplace(Marketplace) = "marketplace",
    Plugin(Plugin) = "plugin",
    Object(Object) = "object",
    Connection(Connection) = "connection",
    Grant(Grant) = "grant",
    Source(ImportSource) = "source",
    Purged(Purged) = "purged",
    Words(crate::Words) = "words",
    Cleanup(Cleanup) = "cleanup",
    HostChoice(HostChoice) = "host",
    Proposal(crate::Proposal) = "proposal",
    Rejection(crate::Rejected) = "rejection",
    Pins(crate::ToolPins) = "pins",
}

/// Stands for a space in a host capability's title or a tool's name, which cannot hold a control character.
const SPACE_IN_KEY: &str = "\t";

pub(crate) fn grant_key(subject: &Subject, target: &Target) -> String {
    format!("{} {subject}", target.to_string().replace(' ', SPACE_IN_KEY))
}

/// A source's own key is a path or URL, which may be longer than a store accepts.
pub(crate) fn source_key(key: &str) -> String {
    Digest::of(key).hex()
}

impl Row {
    pub(crate) fn key(&self) -> String {
        match self {
            Self::Metadata(_) => "org".into(),
            Self::Member(member) => member.id.to_string(),
            Self::Team(team) => team.id.to_string(),
            Self::Token(token) => token.id.to_string(),
            Self::Retired(retired) => retired.uid.to_string(),
            Self::Marketplace(marketplace) => marketplace.id.to_string(),
            Self::Plugin(plugin) => plugin.id.to_string(),
            Self::Object(object) => object.id.to_string(),
            Self::Connection(connection) => connection.id.to_string(),
            Self::Grant(grant) => grant_key(&grant.subject, &grant.target),
            Self::Source(source) => source_key(&source.key),
            Self::Purged(purged) => purged.digest.to_string(),
            Self::Words(words) => words.name.clone(),
            Self::Cleanup(cleanup) => cleanup.revision.to_string(),
            Self::HostChoice(choice) => choice.target.to_string(),
            Self::Proposal(proposal) => proposal.id.to_string(),
            Self::Rejection(rejection) => rejection.digest.to_string(),
            Self::Pins(pins) => pins.connection.to_string(),
        }
    }

    /// The oldest format that reads all of it. An older release would drop what it does not know.
    pub(crate) fn format(&self) -> u32 {
        match self {
            Self::Metadata(values) if !crate::Settings::fit_format_1(values) => 2,
            Self::Member(member) if !member.fits_format_1() => 2,
            Self::Team(team) if !team.fits_format_1() => 2,
            Self::Token(token) if !token.fits_format_1() => 2,
            Self::Retired(_) => 2,
            Self::Connection(connection) if !connection.settings.fits_format_1() => 2,
            Self::Plugin(plugin)
                if plugin.origin.iter().any(|origin| !origin.skipped_servers.is_empty()) =>
            {
                2
            }
            Self::Cleanup(_) | Self::HostChoice(_) => 2,
            Self::Grant(grant) if matches!(grant.target, Target::Host(_) | Target::Tool(..)) => 2,
            Self::Proposal(_) | Self::Rejection(_) | Self::Pins(_) => 2,
            Self::Source(source) if source.has_confined_import() => 2,
            Self::Words(_) => 2,
            Self::Purged(purged) if purged.fingerprint.is_some() => 2,
            Self::Object(object) if object.has_moved() => 2,
            _ => 1,
        }
    }

    pub(crate) fn to_write(&self) -> RecordWrite {
        RecordWrite::put(self.kind(), self.key(), crate::json::to_text(self))
            .referring_to(self.blobs())
    }

    /// The blobs that live as long as this record does.
    pub(crate) fn blobs(&self) -> Vec<Digest> {
        match self {
            Self::Connection(connection) => Vec::from_iter(connection.settings.openapi),
            Self::Proposal(proposal) => proposal.blobs(),
            Self::Pins(pins) => pins.tools.values().copied().collect(),
            _ => Vec::new(),
        }
    }
}

impl Catalog {
    /// Applies a record from the store, of one of the [`KINDS`](Self::KINDS).
    ///
    /// # Errors
    ///
    /// [`StoreError::Corrupt`] if the record cannot be read.
    pub fn apply(&mut self, record: &Record) -> Result<(), StoreError> {
        let Record { kind, key, json, .. } = record;
        match json {
            Some(json) => self.insert(Row::decode(kind, json).map_err(|cause| {
                StoreError::corrupt(format!("the {kind} record {key:?} is damaged: {cause}"))
            })?),
            None => self.remove(kind, key),
        }
        Ok(())
    }

    pub(crate) fn row(&self, kind: &str, key: &str) -> Option<Row> {
        match kind {
            "metadata" => Some(Row::Metadata(self.metadata.clone())),
            "member" => self.directory.members.get(key).cloned().map(Row::Member),
            "team" => self.directory.teams.get(key).cloned().map(Row::Team),
            "token" => self.directory.tokens.get(key).cloned().map(Row::Token),
            "retired" => {
                self.directory.retired.get(&key.parse::<Uid>().ok()?).cloned().map(Row::Retired)
            }
            "marketplace" => self.contents.marketplaces.get(key).cloned().map(Row::Marketplace),
            "plugin" => self.contents.plugins.get(key).cloned().map(Row::Plugin),
            "object" => self.contents.objects.get(key).cloned().map(Row::Object),
            "connection" => self.contents.connections.get(key).cloned().map(Row::Connection),
            "proposal" => self.review.proposals.get(key).cloned().map(Row::Proposal),
            "rejection" => self
                .review
                .rejections
                .get(&key.parse::<Digest>().ok()?)
                .cloned()
                .map(Row::Rejection),
            "pins" => self.review.pins.get(key).cloned().map(Row::Pins),
            "source" => self.contents.sources.get(key).cloned().map(Row::Source),
            "cleanup" => self.cleanups.get(&key.parse::<u64>().ok()?).cloned().map(Row::Cleanup),
            "host" => self
                .contents
                .host_choices
                .get(&key.parse::<HostTarget>().ok()?)
                .cloned()
                .map(Row::HostChoice),
            "grant" => {
                let (target, subject) = key.split_once(' ')?;
                let target = target.replace(SPACE_IN_KEY, " ");
                let (target, subject) = (target.parse().ok()?, subject.parse().ok()?);
                let role = self.grants.role(&subject, &target)?;
                Some(Grant { subject, target, role }.into())
            }
            "words" => self.words.get(key).cloned().map(Row::Words),
            "purged" => {
                self.contents.purged.get(&key.parse::<Digest>().ok()?).cloned().map(Row::Purged)
            }
            _ => None,
        }
    }

    pub(crate) fn insert(&mut self, row: Row) {
        self.set(&row, true);
    }

    pub(crate) fn remove(&mut self, kind: &str, key: &str) {
        if let Some(row) = self.row(kind, key) {
            self.set(&row, false);
        }
    }

    fn set(&mut self, row: &Row, present: bool) {
        let Self { directory, contents, grants, review, metadata, cleanups, .. } = self;
        match row {
            Row::Member(member) => directory.set_member(member, present),
            Row::Team(team) => directory.set_team(team, present),
            Row::Token(token) => directory.set_token(token, present),
            Row::Retired(retired) => {
                _ = set(&mut directory.retired, &retired.uid, retired, present)
            }
            Row::Marketplace(marketplace) => contents.set_marketplace(marketplace, present),
            Row::Plugin(plugin) => contents.set_plugin(plugin, present),
            Row::Object(object) => contents.set_object(object, present),
            Row::Connection(connection) => contents.set_connection(connection, present),
            Row::Source(source) => {
                _ = set(&mut contents.sources, &source_key(&source.key), source, present)
            }
            Row::Purged(purged) => contents.set_purged(purged, present),
            Row::Words(words) => _ = set(&mut self.words, &words.name, words, present),
            Row::HostChoice(choice) => {
                _ = set(&mut contents.host_choices, &choice.target, choice, present)
            }
            Row::Proposal(proposal) => review.set_proposal(proposal, present),
            Row::Rejection(mark) => _ = set(&mut review.rejections, &mark.digest, mark, present),
            Row::Pins(pins) => _ = set(&mut review.pins, &pins.connection, pins, present),
            Row::Grant(grant) => grants.set(grant, present),
            Row::Metadata(values) if present => *metadata = values.clone(),
            Row::Metadata(_) => *metadata = Arc::default(),
            Row::Cleanup(cleanup) => _ = set(cleanups, &cleanup.revision, cleanup, present),
        }
    }
}
