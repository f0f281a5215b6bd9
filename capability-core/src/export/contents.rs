//! Decoding an export, and checking its versions, blobs and history against each other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::fields::decode_whole;
use super::rules::{self, Checked, ensure};
use super::{Export, ExportedCommit, ExportedRecord};
use crate::catalog::Row;
use crate::store::Blob;
use crate::{
    Catalog, Content, Digest, Event, EventAction, FileList, ObjectId, Proposal, Timestamp, Version,
};

/// What an export holds, once every check has passed.
#[derive(Default)]
pub(super) struct Contents {
    pub(super) rows: Vec<Row>,
    pub(super) versions: BTreeMap<(ObjectId, u32), Version>,
    pub(super) catalog: Catalog,
    sizes: BTreeMap<Digest, u64>,
    pub(super) file_lists: BTreeMap<Digest, FileList>,
}

impl Contents {
    /// Hands over the blobs one by one, so that a mere check need not hold them. The error says what
    /// is wrong, and where.
    pub(super) fn of(export: &Export, take: impl FnMut(Blob)) -> Result<Self, String> {
        let mut contents = Self::default();
        contents.read_records(&export.records)?;
        contents.read_blobs(&export.blobs, take)?;
        let first_purge = first_purge(&export.history, &contents)?;

        if let Some(problem) = contents.problems_of_rows().next() {
            return Err(problem);
        }
        for ((object, number), version) in &contents.versions {
            let checked = contents.check_version(version, first_purge);
            checked.map_err(|problem| format!("version {number} of {object}: {problem}"))?;
        }
        for proposal in contents.catalog.proposals_after("") {
            let checked = contents.check_proposal(proposal);
            checked.map_err(|problem| format!("the proposal {}: {problem}", proposal.id))?;
        }
        Ok(contents)
    }

    /// What is wrong with each row that breaks a rule, and where.
    pub(super) fn problems_of_rows(&self) -> impl Iterator<Item = String> {
        let mut unique = BTreeSet::new();
        self.rows.iter().filter_map(move |row| {
            let checked = rules::check_row(row, &self.catalog, &mut unique);
            let problem = checked.and_then(|()| self.check_versions_of(row)).err()?;
            Some(format!("the {} record {:?}: {problem}", row.kind(), row.key()))
        })
    }

    /// The digests of all that the records keep alive.
    pub(super) fn used_blobs(&self) -> BTreeSet<Digest> {
        let documents = self.rows.iter().flat_map(Row::blobs);
        self.versions.values().flat_map(Version::blobs).chain(documents).collect()
    }

    pub(super) fn texts(&self) -> BTreeSet<Digest> {
        self.contents().map(|content| content.digest).collect()
    }

    pub(super) fn file_list_digests(&self) -> BTreeSet<Digest> {
        self.contents().filter_map(|content| content.files()).collect()
    }

    /// Of the versions, and of the changes that wait for review.
    fn contents(&self) -> impl Iterator<Item = &Content> {
        let waiting = self.catalog.proposals_after("").filter_map(|one| one.object()?.content());
        self.versions.values().filter_map(|version| version.content.as_ref()).chain(waiting)
    }

    /// Keeps what the checks of versions need to know of a blob.
    pub(super) fn note_blob(
        &mut self,
        digest: Digest,
        bytes: &[u8],
        is_text: bool,
        is_file_list: bool,
    ) -> Checked {
        let text = || str::from_utf8(bytes).map_err(|_| String::from("it is not text"));
        if is_text {
            text()?;
        }
        if is_file_list {
            let list = decode_whole(text()?, |json| serde_json::from_str(json))?;
            self.file_lists.insert(digest, list);
        }
        self.sizes.insert(digest, bytes.len() as u64);
        Ok(())
    }

    fn read_records(&mut self, records: &[ExportedRecord]) -> Checked {
        let kinds = Export::kinds();
        let mut keys = BTreeSet::new();
        for (ExportedRecord { kind, value }, number) in records.iter().zip(1..) {
            let located = |problem| format!("record {number}, of kind {kind:?}: {problem}");
            ensure(kinds.contains(&kind.as_str()), "no export holds that kind").map_err(located)?;
            let is_new = if kind == Version::KIND {
                let version: Version = decode_whole(value.get(), |json| serde_json::from_str(json))
                    .map_err(located)?;
                self.versions.insert((version.object.clone(), version.number), version).is_none()
            } else {
                let row =
                    decode_whole(value.get(), |json| Row::decode(kind, json)).map_err(located)?;
                let is_new = keys.insert((row.kind(), row.key()));
                self.catalog.insert(row.clone());
                self.rows.push(row);
                is_new
            };
            ensure(is_new, "it is there twice").map_err(located)?;
        }
        Ok(())
    }

    fn read_blobs(
        &mut self,
        blobs: &BTreeMap<Digest, Arc<str>>,
        mut take: impl FnMut(Blob),
    ) -> Checked {
        let texts = self.texts();
        let lists = self.file_list_digests();
        let used = self.used_blobs();
        if let Some(lost) = used.iter().find(|digest| !blobs.contains_key(digest)) {
            return Err(format!("the blob {lost} is missing"));
        }
        for (digest, encoded) in blobs {
            let located = |problem| format!("the blob {digest}: {problem}");
            let blob = Blob::new(
                STANDARD.decode(encoded.as_bytes()).map_err(|cause| located(cause.to_string()))?,
            );
            ensure(blob.digest() == *digest, "its bytes were changed").map_err(located)?;
            ensure(used.contains(digest), "no version holds it").map_err(located)?;
            self.note_blob(*digest, blob.bytes(), texts.contains(digest), lists.contains(digest))
                .map_err(located)?;
            take(blob);
        }
        Ok(())
    }

    fn check_versions_of(&self, row: &Row) -> Checked {
        let Row::Object(object) = row else { return Ok(()) };
        let all = self.versions.range((object.id.clone(), 0)..=(object.id.clone(), u32::MAX));
        let numbers = all.clone().map(|((_, number), _)| *number);
        ensure(numbers.eq(1..=object.version), "its versions do not run from 1 to its latest")?;
        let latest = all.last().and_then(|(_, version)| version.content.as_ref());
        ensure(latest == object.content.as_ref(), "its content is not that of its latest version")
    }

    pub(super) fn check_version(
        &self,
        version: &Version,
        first_purge: Option<Timestamp>,
    ) -> Checked {
        let object = self.catalog.object(&version.object).ok_or("its object is missing")?;
        rules::check_path(object.path_of_version(version.number))?;
        let Some(content) = &version.content else {
            return ensure(version.file_digests.is_empty(), "it was purged, and has files");
        };
        rules::check_summary(&version.title, &version.description)?;
        // Format 1 let an editor publish purged bytes again by hand.
        if first_purge.is_none_or(|purge| version.at < purge) {
            let mut held = version.file_digests.iter().chain([&content.digest]);
            ensure(!held.any(|digest| self.catalog.is_purged(digest)), "it holds purged bytes")?;
        }
        self.check_files(version, content)
    }

    pub(super) fn check_proposal(&self, proposal: &Proposal) -> Checked {
        let Some(version) = proposal.version() else { return Ok(()) };
        let Some(content) = &version.content else { return Ok(()) };
        ensure(!self.catalog.is_purged(&content.digest), "it holds purged bytes")?;
        self.check_files(&version, content)
    }

    fn check_files(&self, version: &Version, content: &Content) -> Checked {
        let no_files = FileList::default();
        let list =
            content.files().and_then(|digest| self.file_lists.get(&digest)).unwrap_or(&no_files);
        let mut paths = BTreeSet::new();
        for path in list.stored.iter().map(|file| &file.path).chain(&list.omitted) {
            rules::check_path(path)?;
            ensure(paths.insert(path), "it lists a file twice")?;
        }
        for file in &list.stored {
            ensure(
                self.sizes.get(&file.digest) == Some(&file.size),
                "a file is missing, or has another size",
            )?;
        }
        let listed: BTreeSet<_> = list.stored.iter().map(|file| &file.digest).collect();
        ensure(
            listed == version.file_digests.iter().collect(),
            "its files are not those that it lists",
        )
    }
}

/// Checks the history, and returns the earliest time at which anything may have been purged.
pub(super) fn first_purge(
    history: &[ExportedCommit],
    contents: &Contents,
) -> Result<Option<Timestamp>, String> {
    let mut first_purge = None;
    let mut is_whole = !history.is_empty();
    for (commit, revision) in history.iter().zip(1..) {
        let located = |problem| format!("revision {revision} of the history: {problem}");
        ensure(commit.revision == revision, "it is missing or out of order").map_err(located)?;
        ensure(!commit.actor.is_empty(), "it has no actor").map_err(located)?;
        let events: Vec<Event> =
            decode_whole(commit.events.get(), |json| serde_json::from_str(json))
                .map_err(located)?;
        let did = |action| events.iter().any(|event| event.action == action);
        is_whole &= !did(EventAction::Restore);
        if did(EventAction::Purge) {
            first_purge.get_or_insert(commit.at);
        }
    }
    let erased =
        contents.versions.values().filter(|version| !is_whole && version.content.is_none());
    Ok(erased.map(|version| version.at).chain(first_purge).min())
}
