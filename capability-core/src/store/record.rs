//! Records, the commits that change them, and the blobs that they refer to.

use std::fmt;
use std::sync::Arc;

use crate::{CommitId, Digest, Timestamp};

/// An organization's latest commit.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Head {
    /// Counts commits, from 1.
    pub sequence: u64,
    /// Tells apart histories that reached the same sequence.
    pub commit: CommitId,
    /// The oldest format that may read the organization.
    pub format: u32,
}

impl Head {
    /// A head from its parts.
    pub fn new(sequence: u64, commit: CommitId, format: u32) -> Self {
        Self { sequence, commit, format }
    }
}

/// The current row for a kind and key.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// What the record describes, such as `member`.
    pub kind: String,
    /// Unique within the kind.
    pub key: String,
    /// The sequence of the commit that last wrote it.
    pub revision: u64,
    /// JSON text, returned byte for byte. `None` marks a deletion, in a difference only.
    pub json: Option<String>,
}

impl Record {
    /// A record from its parts.
    pub fn new(kind: String, key: String, revision: u64, json: Option<String>) -> Self {
        Self { kind, key, revision, json }
    }
}

/// The answer to [`Store::changes`](super::Store::changes).
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Changes {
    /// The head that the records belong to.
    pub head: Head,
    /// True for every current record, false for a difference.
    pub whole: bool,
    /// The records, in any order.
    pub records: Vec<Record>,
}

impl Changes {
    /// Changes from their parts.
    pub fn new(head: Head, whole: bool, records: Vec<Record>) -> Self {
        Self { head, whole, records }
    }
}

/// One line of the commit log. It never holds content.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogEntry {
    /// The head that the commit made.
    pub head: Head,
    /// When it was made.
    pub at: Timestamp,
    /// Who made it.
    pub actor: String,
    /// What it did, as JSON text.
    pub summary: String,
}

impl LogEntry {
    /// An entry from its parts.
    pub fn new(head: Head, at: Timestamp, actor: String, summary: String) -> Self {
        Self { head, at, actor, summary }
    }
}

/// One atomic change to an organization's records.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Commit {
    /// The head that the writes were validated against; `None` creates the organization.
    pub parent: Option<Head>,
    /// The log entry, whose sequence is the parent's plus one, or follows the history.
    pub entry: LogEntry,
    /// The log that a restored organization brings, from sequence 1. Empty if there is a parent.
    pub history: Vec<LogEntry>,
    /// At most one write for each kind and key.
    pub writes: Vec<RecordWrite>,
}

impl Commit {
    /// A commit from its parts.
    pub fn new(parent: Option<Head>, entry: LogEntry, writes: Vec<RecordWrite>) -> Self {
        Self { parent, entry, history: Vec::new(), writes }
    }

    /// What the commit adds to the log, oldest first: its history, then its own entry.
    pub fn entries(&self) -> impl Iterator<Item = &LogEntry> {
        self.history.iter().chain([&self.entry])
    }

    /// Whether the commit was validated against this head, and so may be applied to it.
    pub fn follows(&self, head: Option<&Head>) -> bool {
        self.parent.as_ref().map(|parent| (parent.sequence, &parent.commit))
            == head.map(|head| (head.sequence, &head.commit))
    }
}

/// Replaces or deletes one record.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecordWrite {
    /// The record's kind.
    pub kind: String,
    /// The record's key.
    pub key: String,
    /// The new JSON text, or `None` to delete.
    pub json: Option<String>,
    /// The blobs that the record refers to from now on. A digest may repeat.
    pub blobs: Vec<Digest>,
}

impl RecordWrite {
    /// Writes a record.
    pub fn put(kind: impl Into<String>, key: impl Into<String>, json: impl Into<String>) -> Self {
        Self { json: Some(json.into()), ..Self::delete(kind, key) }
    }

    /// Deletes a record. Differences show the deletion even if the record was not there.
    pub fn delete(kind: impl Into<String>, key: impl Into<String>) -> Self {
        Self { kind: kind.into(), key: key.into(), json: None, blobs: Vec::new() }
    }

    /// Keeps these blobs alive for as long as the record stands.
    #[must_use]
    pub fn referring_to(mut self, blobs: impl IntoIterator<Item = Digest>) -> Self {
        self.blobs.extend(blobs);
        self
    }

    /// The blobs that the write keeps alive: none if it deletes.
    pub fn references(&self) -> &[Digest] {
        if self.json.is_some() { &self.blobs } else { &[] }
    }
}

/// Bytes and their digest. Cloning shares the bytes.
#[derive(Clone, PartialEq, Eq)]
pub struct Blob {
    digest: Digest,
    bytes: Arc<[u8]>,
}

impl Blob {
    /// Takes the digest of the bytes.
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        Self { digest: Digest::of(&bytes), bytes: bytes.as_ref().into() }
    }

    /// The digest of the bytes.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Blob({}, {} bytes)", self.digest, self.bytes.len())
    }
}
