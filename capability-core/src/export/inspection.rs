//! Checking what a store holds for one organization. It makes the checks of a restore, but goes on
//! after a failure.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::contents::{Contents, first_purge};
use super::finding::{Finding, Repair};
use super::salvage::Salvage;
use super::{ExportedCommit, rules};
use crate::catalog::{Row, source_key};
use crate::store::{Changes, Head, LogEntry};
use crate::{Digest, OrgId, Timestamp, Version};

/// The caller reads the blobs, so that only a few are in memory at once.
pub struct Inspection {
    org: OrgId,
    contents: Contents,
    texts: BTreeSet<Digest>,
    file_lists: BTreeSet<Digest>,
    first_purge: Option<Timestamp>,
    /// What is wrong with each blob that cannot be used.
    bad_blobs: BTreeMap<Digest, String>,
    findings: Vec<Finding>,
}

impl Inspection {
    /// Checks every record, of all kinds, and the log, oldest first.
    pub fn new(org: &OrgId, changes: Changes, log: Vec<LogEntry>) -> Self {
        let Changes { head, records, .. } = changes;
        let mut problems = Vec::new();
        for record in records.iter().filter(|record| record.revision > head.sequence) {
            let (kind, key) = (&record.kind, &record.key);
            problems.push(format!("the {kind} record {key:?} is newer than the latest commit"));
        }
        let Salvage { contents, damaged } = Salvage::of(records);
        for record in damaged {
            let (kind, key) = (record.kind, record.key);
            problems.push(format!("the {kind} record {key:?} is damaged: {}", record.problem));
        }
        problems.extend(contents.problems_of_rows());
        for row in &contents.rows {
            if let Row::Token(token) = row
                && contents.catalog.member(&token.member).is_none()
            {
                problems.push(format!("the token {}: its member is missing", token.id));
            }
        }
        let replace = |problem| Finding::new(Some(org), problem, Repair::Replace);
        let mut findings: Vec<_> = problems.into_iter().map(replace).collect();

        let first_purge = check_log(&head, log, &contents).unwrap_or_else(|problem| {
            findings.push(Finding::new(Some(org), problem, Repair::DeleteAndRestore));
            Some(Timestamp::default())
        });
        Self {
            org: org.clone(),
            texts: contents.texts(),
            file_lists: contents.file_list_digests(),
            contents,
            first_purge,
            bad_blobs: BTreeMap::new(),
            findings,
        }
    }

    /// The blobs to [add](Self::add_blob).
    pub fn wanted_blobs(&self) -> Vec<Digest> {
        Vec::from_iter(self.contents.used_blobs())
    }

    /// Checks the bytes that the store has for a digest, if it has any.
    pub fn add_blob(&mut self, digest: Digest, bytes: Option<&[u8]>) {
        let checked = match bytes {
            None => Err("is missing".into()),
            Some(bytes) if Digest::of(bytes) != digest => Err("does not match its digest".into()),
            Some(bytes) => {
                let is_text = self.texts.contains(&digest);
                let is_file_list = self.file_lists.contains(&digest);
                let noted = self.contents.note_blob(digest, bytes, is_text, is_file_list);
                noted.map_err(|problem| format!("cannot be read: {problem}"))
            }
        };
        if let Err(problem) = checked {
            self.bad_blobs.insert(digest, problem);
        }
    }

    /// All that was found. `loose` are the blobs that the store takes for unused.
    pub fn finish(mut self, loose: &[Digest]) -> Vec<Finding> {
        let mut findings = std::mem::take(&mut self.findings);
        let mut find =
            |problem, repair| findings.push(Finding::new(Some(&self.org), problem, repair));
        let repairs = self.repairs_of_blobs();
        for version in self.contents.versions.values() {
            let bad_blobs: BTreeMap<_, _> = version
                .blobs()
                .filter_map(|digest| self.bad_blobs.get_key_value(&digest))
                .collect();
            for (digest, problem) in &bad_blobs {
                let is_text = text_of(version) == Some(**digest);
                let part = if is_text { "text" } else { "file" };
                let repair = repairs.get(*digest).cloned().unwrap_or(Repair::Replace);
                find(format!("{}: its {part} {digest} {problem}", self.label(version)), repair);
            }
            if bad_blobs.is_empty()
                && let Err(problem) = self.contents.check_version(version, self.first_purge)
            {
                find(format!("{}: {problem}", self.label(version)), Repair::Replace);
            }
        }
        for connection in self.contents.catalog.connections() {
            let document = connection.settings.openapi;
            if let Some(problem) = document.and_then(|digest| self.bad_blobs.get(&digest)) {
                let name = &connection.name;
                find(format!("connection {name}: its OpenAPI document {problem}"), Repair::Replace);
            }
        }
        for row in &self.contents.rows {
            let bad_blob = || row.blobs().iter().find_map(|digest| self.bad_blobs.get(digest));
            let problem = match row {
                Row::Proposal(proposal) => match bad_blob() {
                    Some(problem) => Some(format!("a text or file of it {problem}")),
                    None => self.contents.check_proposal(proposal).err(),
                },
                Row::Pins(_) => bad_blob().map(|problem| format!("a tool's definition {problem}")),
                _ => None,
            };
            if let Some(problem) = problem {
                let place = format!("the {} record {:?}", row.kind(), row.key());
                find(format!("{place}: {problem}"), Repair::Replace);
            }
        }
        let used = self.contents.used_blobs();
        for digest in loose.iter().filter(|digest| used.contains(digest)) {
            let problem = format!("the blob {digest} is in use, but could be deleted as unused");
            find(problem, Repair::Rewrite);
        }
        findings
    }

    fn label(&self, version: &Version) -> String {
        match self.contents.catalog.object(&version.object) {
            Some(object) => {
                format!("version {} of {} ({})", version.number, object.title(), object.name())
            }
            None => format!("version {} of {}", version.number, version.object),
        }
    }

    /// A blob that comes back for one version does so for all, so a repair that loses nothing wins.
    fn repairs_of_blobs(&self) -> BTreeMap<Digest, Repair> {
        let served = self.contents.catalog.objects().filter_map(|object| object.text_digest());
        let served: BTreeSet<_> = served.collect();
        let mut repairs = BTreeMap::new();
        for version in self.contents.versions.values() {
            for digest in version.blobs().filter(|digest| self.bad_blobs.contains_key(digest)) {
                let repair = self.repair_of(version, text_of(version) == Some(digest), &served);
                let loses_nothing =
                    matches!(repair, Repair::Import { .. } | Repair::Publish { .. });
                if loses_nothing || !repairs.contains_key(&digest) {
                    repairs.insert(digest, repair);
                }
            }
        }
        repairs
    }

    /// How to get back one of a version's blobs.
    fn repair_of(&self, version: &Version, is_text: bool, served: &BTreeSet<Digest>) -> Repair {
        let catalog = &self.contents.catalog;
        let Some(object) = catalog.object(&version.object) else { return Repair::Replace };
        let text = text_of(version);
        let has_latest_text = text == object.text_digest();
        let has_latest_bytes = version.content == object.content || (is_text && has_latest_text);
        let origin = catalog.plugin(&object.plugin).and_then(|plugin| plugin.origin.as_ref());
        let origin = origin
            .filter(|origin| catalog.contents.sources.contains_key(&source_key(&origin.source)));
        let follows_source = !object.overrides.content && !object.archived;
        match origin {
            Some(origin) if has_latest_bytes && follows_source => {
                Repair::Import { source: origin.source.clone() }
            }
            _ if is_text && has_latest_text && !object.archived => {
                Repair::Publish { name: object.name() }
            }
            // A purge would take the text from every capability that serves it.
            _ if is_text && text.is_some_and(|text| !served.contains(&text)) => {
                Repair::Purge { name: object.name(), version: version.number }
            }
            _ => Repair::Replace,
        }
    }
}

fn text_of(version: &Version) -> Option<Digest> {
    version.content.as_ref().map(|content| content.digest)
}

/// Returns the earliest time at which anything may have been purged.
fn check_log(
    head: &Head,
    log: Vec<LogEntry>,
    contents: &Contents,
) -> Result<Option<Timestamp>, String> {
    let ends_at_head = log.last().is_some_and(|entry| entry.head.commit == head.commit);
    rules::ensure(ends_at_head, "the history does not end with the latest commit")?;
    let history: Result<Vec<_>, _> = log.into_iter().map(ExportedCommit::of).collect();
    first_purge(&history?, contents)
}

impl fmt::Debug for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inspection").field("org", &self.org).finish_non_exhaustive()
    }
}
