//! How the store's records become entries of a catalog, and back.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::twins::index_name;
use super::{Catalog, fold_email};
use crate::store::{Record, RecordWrite, StoreError};
use crate::{
    Cleanup, Connection, Digest, Grant, ImportSource, Kind, Marketplace, Member, Object, Plugin,
    Subject, Target, Team, Token,
};

/// Marks bytes that were erased for good.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Purged {
    pub(crate) digest: Digest,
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
    Marketplace(Marketplace) = "marketplace",
    Plugin(Plugin) = "plugin",
    Object(Object) = "object",
    Connection(Connection) = "connection",
    Grant(Grant) = "grant",
    Source(ImportSource) = "source",
    Purged(Purged) = "purged",
    Cleanup(Cleanup) = "cleanup",
}

pub(crate) fn grant_key(subject: &Subject, target: &Target) -> String {
    format!("{target} {subject}")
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
            Self::Marketplace(marketplace) => marketplace.id.to_string(),
            Self::Plugin(plugin) => plugin.id.to_string(),
            Self::Object(object) => object.id.to_string(),
            Self::Connection(connection) => connection.id.to_string(),
            Self::Grant(grant) => grant_key(&grant.subject, &grant.target),
            Self::Source(source) => source_key(&source.key),
            Self::Purged(purged) => purged.digest.to_string(),
            Self::Cleanup(cleanup) => cleanup.revision.to_string(),
        }
    }

    /// The oldest format that reads all of it. An older release would drop what it does not know.
    pub(crate) fn format(&self) -> u32 {
        match self {
            Self::Connection(connection)
                if crate::url_secrets::is_masked(&connection.settings.url) =>
            {
                2
            }
            Self::Cleanup(_) => 2,
            Self::Object(object) if !object.former_paths.is_empty() => 2,
            _ => 1,
        }
    }

    pub(crate) fn to_write(&self) -> RecordWrite {
        RecordWrite::put(self.kind(), self.key(), crate::json::to_text(self))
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
            "member" => self.members.get(key).cloned().map(Row::Member),
            "team" => self.teams.get(key).cloned().map(Row::Team),
            "token" => self.tokens.get(key).cloned().map(Row::Token),
            "marketplace" => self.marketplaces.get(key).cloned().map(Row::Marketplace),
            "plugin" => self.plugins.get(key).cloned().map(Row::Plugin),
            "object" => self.objects.get(key).cloned().map(Row::Object),
            "connection" => self.connections.get(key).cloned().map(Row::Connection),
            "source" => self.sources.get(key).cloned().map(Row::Source),
            "cleanup" => self.cleanups.get(&key.parse::<u64>().ok()?).cloned().map(Row::Cleanup),
            "grant" => {
                let (target, subject) = key.split_once(' ')?;
                let (target, subject) = (target.parse().ok()?, subject.parse().ok()?);
                let role = self.role_granted(&subject, &target)?;
                Some(Grant { subject, target, role }.into())
            }
            "purged" => {
                let digest = key.parse().ok().filter(|digest| self.is_purged(digest))?;
                Some(Purged { digest }.into())
            }
            _ => None,
        }
    }

    pub(crate) fn insert(&mut self, row: Row) {
        if let Some(replaced) = self.set(&row, true) {
            self.index(&replaced, false);
        }
        self.index(&row, true);
    }

    pub(crate) fn remove(&mut self, kind: &str, key: &str) {
        if let Some(row) = self.row(kind, key) {
            self.set(&row, false);
            self.index(&row, false);
        }
    }

    /// Stores or removes a row, and returns the one that stood there if it has derived entries.
    fn set(&mut self, row: &Row, present: bool) -> Option<Row> {
        fn set<K: Ord + Clone, V: Clone>(
            map: &mut imbl::OrdMap<K, V>,
            key: &K,
            value: &V,
            present: bool,
        ) -> Option<V> {
            if present { map.insert(key.clone(), value.clone()) } else { map.remove(key) }
        }
        match row {
            Row::Member(it) => return set(&mut self.members, &it.id, it, present).map(Row::Member),
            Row::Token(it) => return set(&mut self.tokens, &it.id, it, present).map(Row::Token),
            Row::Plugin(it) => return set(&mut self.plugins, &it.id, it, present).map(Row::Plugin),
            Row::Object(it) => return set(&mut self.objects, &it.id, it, present).map(Row::Object),
            Row::Team(it) => drop(set(&mut self.teams, &it.id, it, present)),
            Row::Marketplace(it) => drop(set(&mut self.marketplaces, &it.id, it, present)),
            Row::Connection(it) => drop(set(&mut self.connections, &it.id, it, present)),
            Row::Source(it) => drop(set(&mut self.sources, &source_key(&it.key), it, present)),
            Row::Cleanup(it) => drop(set(&mut self.cleanups, &it.revision, it, present)),
            Row::Metadata(it) => self.metadata = if present { it.clone() } else { Arc::default() },
            Row::Purged(it) if present => drop(self.purged.insert(it.digest)),
            Row::Purged(it) => drop(self.purged.remove(&it.digest)),
            Row::Grant(it) => {
                let held = self.grants.entry(it.subject.clone()).or_default();
                set(held, &it.target, &it.role, present);
                if held.is_empty() {
                    self.grants.remove(&it.subject);
                }
            }
        }
        None
    }

    fn index(&mut self, row: &Row, present: bool) {
        match row {
            Row::Team(team) => index_name(&mut self.teams_by_folded_name, &team.id, present),
            Row::Member(member) => {
                index_name(&mut self.members_by_folded_name, &member.id, present);
                if let Some(subject) = &member.subject {
                    self.members_by_subject.set(subject, &member.id, present);
                }
                if let Some(email) = &member.email {
                    self.members_by_email.set(&fold_email(email), &member.id, present);
                }
            }
            Row::Token(token) => self.tokens_by_digest.set(&token.digest, &token.id, present),
            Row::Plugin(plugin) => {
                for marketplace in &plugin.marketplaces {
                    self.plugins_by_marketplace.set(marketplace, &plugin.id, present);
                }
            }
            Row::Object(object) => {
                self.objects_by_plugin.set(&object.plugin, &object.id, present);
                if object.kind == Kind::Mcp {
                    self.servers_by_plugin.set(&object.plugin, &object.id, present);
                }
                if let Some(connection) = &object.binding {
                    self.servers_by_binding.set(connection, &object.id, present);
                }
            }
            _ => {}
        }
    }
}
