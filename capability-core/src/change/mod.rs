//! Validated changes to a catalog, gathered into one commit.

mod connection_edits;
mod connections;
mod decisions;
mod gate;
mod grants;
mod holders;
mod log;
mod metadata;
mod objects;
mod people;
mod pins;
mod plugins;
mod purge;
mod repair;
mod teams;
mod tokens;
mod values;
mod words;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use self::gate::{Bytes, Verdict};
pub use self::log::{Event, EventAction, LoggedCommit};
pub(crate) use self::metadata::check as check_metadata;
pub use self::purge::{Purge, PurgeHistory, PurgeReport, PurgedVersion, RemainingCopy};
pub use self::values::RecordChange;
use crate::catalog::Row;
use crate::store::{Blob, Commit, Head, LogEntry, RecordWrite};
use crate::{
    Catalog, Cleanup, CommitId, Conflict, Digest, Error, Object, Principal, Reader, Subject,
    Target, Timestamp, Version,
};
pub use connection_edits::ConnectionChange;

/// A series of changes by one caller that are committed together or not at all.
///
/// Each method checks the caller's role and its input, and sees the changes made before it. A
/// method that fails has changed nothing, and a change that changes nothing writes nothing.
#[derive(Debug)]
pub struct Transaction {
    pub(crate) catalog: Catalog,
    /// The catalog that it began on.
    pub(crate) unchanged: Catalog,
    pub(crate) who: Principal,
    pub(crate) now: Timestamp,
    parent: Option<Head>,
    /// The oldest format that reads all that the organization holds.
    format: u32,
    seed: Digest,
    drawn: u64,
    writes: BTreeMap<(&'static str, String), RecordWrite>,
    blobs: BTreeMap<Digest, Blob>,
    events: Vec<Event>,
    /// The log that a restore brings.
    pub(crate) history: Option<Vec<LogEntry>>,
    published: Vec<Object>,
    versions_with_kept_files: Vec<Version>,
    /// Prefixes of the cells to delete once it is committed.
    pub(crate) stale_cells: Vec<String>,
    pub(crate) cleanup: Cleanup,
}

/// A finished transaction, as the library carries it out.
#[derive(Debug)]
#[non_exhaustive]
pub struct Prepared {
    /// To stage first.
    pub blobs: Vec<Blob>,
    /// To commit.
    pub commit: Commit,
    /// Objects with a new text, to derive search data from afterwards.
    pub published: Vec<Object>,
    /// Whether the commit holds a [`Cleanup`].
    pub needs_cleanup: bool,
}

impl Transaction {
    /// Begins at a head and its catalog. New ids are drawn from `seed`, which should be random.
    ///
    /// # Errors
    ///
    /// [`Error::Forbidden`] for a read-only caller, and [`Error::Invalid`] for an unusable
    /// organization id.
    pub fn begin(
        parent: Option<Head>,
        catalog: Catalog,
        who: Principal,
        now: Timestamp,
        seed: Digest,
    ) -> Result<Self, Error> {
        who.require_write()?;
        crate::text::check_name("organization", who.org.as_str())?;
        Ok(Self {
            unchanged: catalog.clone(),
            catalog,
            who,
            now,
            format: parent.as_ref().map_or(1, |head| head.format),
            parent,
            seed,
            drawn: 0,
            writes: BTreeMap::new(),
            blobs: BTreeMap::new(),
            events: Vec::new(),
            history: None,
            published: Vec::new(),
            versions_with_kept_files: Vec::new(),
            cleanup: Cleanup::default(),
            stale_cells: Vec::new(),
        })
    }

    /// The caller's part of the catalog, with the changes so far.
    pub fn read(&self) -> Reader<'_> {
        Reader::new(&self.catalog, &self.who)
    }

    /// The whole catalog, with the changes so far. Its lookups check no grant.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// [Who gains and loses what](Reader::impact) by the changes so far.
    pub fn impact(&self, host_users: &[crate::Person]) -> crate::Impact {
        // Comparing reads every member and grant, and a sync would do so for each unchanged source.
        if !self.has_changes() {
            return crate::Impact::default();
        }
        Reader::new(&self.unchanged, &self.who).impact(&self.catalog, host_users)
    }

    /// Who is making the changes.
    pub fn principal(&self) -> &Principal {
        &self.who
    }

    /// The number of commits before this one; 0 if this one creates the organization.
    pub fn revision(&self) -> u64 {
        self.parent.as_ref().map_or(0, |head| head.sequence)
    }

    /// Refuses to go on if anything in the organization has changed since a revision.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`].
    pub fn expect_revision(&self, revision: u64) -> Result<(), Error> {
        if self.revision() == revision {
            return Ok(());
        }
        Err(Conflict::StaleRevision { expected: revision }.into())
    }

    /// Whether it has changed anything so far.
    pub fn has_changes(&self) -> bool {
        !self.writes.is_empty() || !self.stale_cells.is_empty() || self.history.is_some()
    }

    /// Ends the transaction; `None` if it changed nothing. The commit also drops the records of the
    /// cleanups up to the revision `cleaned`.
    pub(crate) fn finish(mut self, id: CommitId, cleaned: u64) -> Option<Prepared> {
        if !self.has_changes() {
            return None;
        }
        for revision in
            self.catalog.cleanups.clone().keys().filter(|revision| **revision <= cleaned)
        {
            self.delete("cleanup", &revision.to_string());
        }
        let restored = self.history.as_ref().map_or(0, Vec::len) as u64;
        let revision = self.revision() + restored + 1;
        self.cleanup.erases_queries =
            self.unchanged.settings().keep_queries && !self.catalog.settings().keep_queries;
        let needs_cleanup = !self.stale_cells.is_empty() || self.cleanup.has_work();
        if needs_cleanup {
            let cells = std::mem::take(&mut self.stale_cells);
            self.put(Cleanup { revision, cells, ..self.cleanup.clone() });
        }
        let head = Head::new(revision, id, self.format);
        let actor = log::actor(&self.who);
        // A restore that brings its own history changes nothing that this one could tell.
        let written = self.writes.keys().filter(|_| self.history.is_none());
        let changes = written
            .filter_map(|(kind, key)| RecordChange::of(&self.unchanged, &self.catalog, kind, key));
        let summary = log::summary(self.events, self.who.actor(), changes.collect());
        let entry = LogEntry::new(head, self.now, actor, summary);
        Some(Prepared {
            blobs: self.blobs.into_values().collect(),
            commit: Commit {
                history: self.history.unwrap_or_default(),
                ..Commit::new(self.parent, entry, self.writes.into_values().collect())
            },
            published: self.published,
            needs_cleanup,
        })
    }

    /// Writes a row, unchecked, and says whether that changed anything.
    pub(crate) fn put(&mut self, row: impl Into<Row>) -> bool {
        let row = row.into();
        let changed = self.catalog.row(row.kind(), &row.key()).as_ref() != Some(&row);
        if changed {
            self.format = self.format.max(row.format());
            self.write(row.kind(), row.to_write());
            self.catalog.insert(row);
        }
        changed
    }

    pub(crate) fn delete(&mut self, kind: &'static str, key: &str) {
        self.write(kind, RecordWrite::delete(kind, key));
        self.catalog.remove(kind, key);
    }

    pub(crate) fn write(&mut self, kind: &'static str, write: RecordWrite) {
        self.writes.insert((kind, write.key.clone()), write);
    }

    pub(crate) fn stage(&mut self, blob: Blob) {
        self.blobs.insert(blob.digest(), blob);
    }

    /// The blobs that the writes so far refer to.
    pub(crate) fn referenced_blobs(&self) -> BTreeSet<Digest> {
        self.writes.values().flat_map(RecordWrite::references).copied().collect()
    }

    /// Adds a line to the commit's log entry. It holds names, never content.
    pub(crate) fn log(&mut self, action: EventAction, what: impl ToString) -> &mut Event {
        let what = what.to_string();
        self.events.push_mut(Event::new(action, what))
    }

    /// Logs a change to a member or a team.
    pub(crate) fn log_subject(&mut self, action: EventAction, subject: Subject) {
        self.log(action, &subject).subject(subject);
    }

    /// Logs a change to something that the catalog holds.
    pub(crate) fn log_target(&mut self, action: EventAction, target: &Target) {
        self.log(action, self.read().label(target)).target(target);
    }

    /// An id that no record of the kind has.
    pub(crate) fn new_id<Id: ToString>(&mut self, kind: &str, make: fn(u64) -> Id) -> Id {
        loop {
            self.drawn += 1;
            let digest = Digest::of_parts([self.seed.as_bytes(), &self.drawn.to_le_bytes()[..]]);
            let id = make(digest.as_bytes().first_chunk().copied().map_or(0, u64::from_le_bytes));
            if self.catalog.row(kind, &id.to_string()).is_none() {
                return id;
            }
        }
    }
}
