//! Erasing a text or a file from every version that holds it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Transaction;
use crate::catalog::Purged;
use crate::draft::title_from_path;
use crate::files::{relative_to, resolve};
use crate::search::Passage;
use crate::store::{Blob, StoreError};
use crate::{
    Digest, Entity, Error, EventAction, FileList, Name, Object, ObjectId, Proposal, ProposalId,
    Role, StoredFile, Version,
};

/// What to erase.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Purge {
    /// The capability.
    pub object: ObjectId,
    /// One version of it; `None` for all.
    pub version: Option<u32>,
    /// One file, as the text would link to it; `None` for the text, which its files go with.
    pub file: Option<String>,
}

impl Purge {
    /// The text of one version of a capability, or of all.
    pub fn new(object: &ObjectId, version: Option<u32>) -> Self {
        Self { object: object.clone(), version, file: None }
    }

    /// Erases one file beside the text, and keeps the text.
    #[must_use]
    pub fn file(self, path: impl Into<String>) -> Self {
        Self { file: Some(path.into()), ..self }
    }

    fn names(&self, version: &Version) -> bool {
        version.object == self.object && self.version.is_none_or(|number| number == version.number)
    }
}

/// What a purge did, and what it left.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct PurgeReport {
    /// Each version that lost its text or a file. It is empty if all was purged before.
    pub purged: Vec<PurgedVersion>,
    /// The digests of the bytes that no import or editor may bring back.
    pub banned: Vec<Digest>,
    /// The capabilities that imports now leave alone until they are released.
    pub held: Vec<Name>,
    /// The capability's other versions, and the files of the erased ones that are still stored.
    pub remaining: Vec<RemainingCopy>,
    /// The changes that waited for review with those bytes in them, and are gone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub withdrawn: Vec<ProposalId>,
    /// False while traces may be left on disk. Purging again goes on with that.
    pub finished: bool,
}

/// A version that lost its text or a file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct PurgedVersion {
    /// The capability.
    pub name: Name,
    /// The number of the version.
    pub version: u32,
    /// The file that it lost, if it keeps its text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

/// A text or file that a purge left.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct RemainingCopy {
    /// The capability that holds it.
    pub name: Name,
    /// The number of the version.
    pub version: u32,
    /// The file; `None` for the text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Whether agents get it now.
    pub served: bool,
}

/// What a purge needs to know that a catalog does not hold.
#[derive(Debug, Default)]
pub struct PurgeHistory {
    /// Every version in the organization.
    pub versions: Vec<Version>,
    /// The [wanted](Self::wanted_file_lists) lists of files, by digest.
    pub file_lists: BTreeMap<Digest, FileList>,
    /// The version of the purged capability that waits for review.
    waiting: Option<Version>,
    /// The fingerprints of the bytes that were [added](Self::add_blob), by their digest.
    fingerprints: BTreeMap<Digest, Digest>,
}

impl PurgeHistory {
    /// The history of these versions, with no lists of files yet.
    pub fn new(versions: Vec<Version>) -> Self {
        Self { versions, ..Self::default() }
    }

    /// Lets a purge of all versions name the bytes of the one that waits.
    pub fn add_proposal(&mut self, proposal: &Proposal) {
        self.waiting = proposal.version();
    }

    fn with_waiting(&self) -> impl Iterator<Item = &Version> {
        self.versions.iter().chain(&self.waiting)
    }

    /// The bytes that a purge of this object names, once the lists of files are there.
    pub fn wanted_blobs(&self, object: &Object, purge: &Purge) -> BTreeSet<Digest> {
        named_bytes(object, purge, self).unwrap_or_default()
    }

    /// Lets the ban on these bytes cover copies that differ in white space or name.
    pub fn add_blob(&mut self, digest: Digest, bytes: &[u8]) {
        self.fingerprints
            .extend(crate::text::fingerprint(bytes).map(|fingerprint| (digest, fingerprint)));
    }

    /// The lists of files of the versions that share any bytes with the capability.
    pub fn wanted_file_lists(&self, purge: &Purge) -> BTreeSet<Digest> {
        let own = self.with_waiting().filter(|version| version.object == purge.object);
        let bytes: BTreeSet<Digest> = own.flat_map(Version::blobs).collect();
        let sharing = |version: &&Version| version.blobs().any(|blob| bytes.contains(&blob));
        self.with_waiting()
            .filter(sharing)
            .filter_map(|version| version.content.as_ref()?.files())
            .collect()
    }

    fn files_of(&self, version: &Version) -> Option<&FileList> {
        self.file_lists.get(&version.content.as_ref()?.files()?)
    }

    fn stored_files_of(&self, version: &Version) -> &[StoredFile] {
        self.files_of(version).map_or(&[], |files| &files.stored)
    }
}

impl Transaction {
    /// Erases the bytes that a purge names from every version that holds them, and bans them. A
    /// version that loses its text loses its files too, but those are not banned. For admins.
    pub(crate) fn purge(
        &mut self,
        purge: &Purge,
        history: &PurgeHistory,
    ) -> Result<PurgeReport, Error> {
        self.who.require_admin()?;
        let waiting = self.catalog.proposal_for(&purge.object).and_then(Proposal::object);
        let object = self.held_object(&purge.object, Role::Manager);
        let object = object.or_else(|unknown| waiting.cloned().ok_or(unknown))?;
        if let Some(number) = purge.version.filter(|number| !(1..=object.version).contains(number))
        {
            return Err(Error::not_found(Entity::Version, number));
        }
        let banned = named_bytes(&object, purge, history)?;
        let unreadable = |version: &&Version| {
            has_file_among(version, &banned)
                && !has_text_among(version, &banned)
                && history.files_of(version).is_none()
        };
        if let Some(version) = history.versions.iter().find(unreadable) {
            let problem = format!(
                "the list of files of {} version {} is damaged; purge that version first",
                version.object, version.number
            );
            return Err(StoreError::corrupt(problem).into());
        }

        let mut report =
            PurgeReport { banned: Vec::from_iter(banned.clone()), ..PurgeReport::default() };
        let kept = self.erase(history, &banned, &mut report);
        for digest in &banned {
            self.put(Purged {
                digest: *digest,
                fingerprint: history.fingerprints.get(digest).copied(),
            });
        }
        report.remaining = self.remaining_copies(purge, history, &kept, &banned);
        Ok(report)
    }

    /// Takes the banned bytes out of every version, and returns those that keep their text.
    pub(crate) fn erase<'a>(
        &mut self,
        history: &'a PurgeHistory,
        banned: &BTreeSet<Digest>,
        report: &mut PurgeReport,
    ) -> Vec<&'a Version> {
        let (erased, kept): (Vec<_>, Vec<_>) =
            history.versions.iter().partition(|version| has_text_among(version, banned));
        for version in &erased {
            self.erase_text(version, report);
        }
        for version in kept.iter().filter(|version| has_file_among(version, banned)) {
            if let Some(files) = history.files_of(version) {
                self.erase_files(version, files, banned, report);
            }
        }
        for proposal in self.catalog.clone().proposals_after("") {
            if proposal.blobs().iter().any(|digest| banned.contains(digest)) {
                self.cleanup.purged_objects.extend(proposal.object().map(Object::name));
                self.withdraw([proposal.id.clone()]);
                report.withdrawn.push(proposal.id.clone());
            }
        }
        kept
    }

    /// Lets imports and editors bring back bytes that were purged, or rejected in review. For admins.
    pub fn unban(&mut self, digest: &Digest) -> Result<(), Error> {
        self.who.require_admin()?;
        let key = digest.to_string();
        let kind =
            ["purged", "rejection"].into_iter().find(|kind| self.catalog.row(kind, &key).is_some());
        self.delete(kind.ok_or_else(|| Error::not_found(Entity::Ban, digest))?, &key);
        self.log(EventAction::Unban, digest);
        Ok(())
    }

    fn erase_text(&mut self, version: &Version, report: &mut PurgeReport) {
        let Some(object) = self.catalog.object(&version.object) else { return };
        // The title and description came from the text.
        let title = object.server().map_or_else(|| title_from_path(object.path()), str::to_owned);
        report.purged.push(PurgedVersion {
            name: object.name(),
            version: version.number,
            file: None,
        });
        self.cleanup
            .purged_passages
            .push(Passage::new(&version.title, &version.description).digest());
        let description = String::new();
        let erased = Version {
            title,
            description,
            content: None,
            file_digests: Vec::new(),
            ..version.clone()
        };
        self.replace_version(erased, report);
    }

    fn erase_files(
        &mut self,
        version: &Version,
        files: &FileList,
        banned: &BTreeSet<Digest>,
        report: &mut PurgeReport,
    ) {
        let Some(object) = self.catalog.object(&version.object) else { return };
        let mut files = files.clone();
        for file in files.stored.extract_if(.., |file| banned.contains(&file.digest)) {
            let link = relative_to(object.path_of_version(version.number), &file.path);
            report.purged.push(PurgedVersion {
                name: object.name(),
                version: version.number,
                file: Some(link),
            });
            files.omitted.push(file.path);
        }
        files.omitted.sort();
        let list = Blob::new(crate::json::to_text(&files));
        let mut version = version.clone();
        version.file_digests.retain(|digest| !banned.contains(digest));
        if let Some(content) = &mut version.content {
            content.edit(|facts| facts.files = Some(list.digest()));
        }
        self.stage(list);
        self.replace_version(version, report);
    }

    fn replace_version(&mut self, version: Version, report: &mut PurgeReport) {
        let Some(mut object) = self.catalog.object(&version.object).cloned() else { return };
        self.write_version(&version);
        self.log(EventAction::Purge, format!("{} version {}", object.name(), version.number))
            .target(&object.id);
        self.cleanup.purged_objects.push(object.name());
        self.erase_words(&object.name().to_string());
        if object.version != version.number {
            return;
        }
        // The source still has the secret, and one more newline there would evade the ban.
        object.overrides.content = true;
        report.held.push(object.name());
        if version.content.is_none() {
            object = object.with_binding(None);
        }
        let Version { title, description, content, .. } = version;
        self.put(Object { content, ..object.with_summary(&title, &description) });
    }

    fn remaining_copies(
        &self,
        purge: &Purge,
        history: &PurgeHistory,
        kept: &[&Version],
        banned: &BTreeSet<Digest>,
    ) -> Vec<RemainingCopy> {
        let named = history.versions.iter().filter(|version| purge.names(version));
        let named_files = named.flat_map(|version| history.stored_files_of(version));
        // An empty file, such as `__init__.py`, is everywhere and holds nothing.
        let named_files: BTreeSet<_> =
            named_files.filter(|file| file.size > 0).map(|file| file.digest).collect();
        let mut remaining = Vec::new();
        for version in kept.iter().filter(|version| version.content.is_some()) {
            let Some(object) = self.catalog.object(&version.object) else { continue };
            let is_own = object.id == purge.object;
            let served =
                object.version == version.number && self.catalog.active_plugin_of(object).is_some();
            let copy =
                |file| RemainingCopy { name: object.name(), version: version.number, file, served };
            if is_own && purge.file.is_none() {
                remaining.push(copy(None));
            }
            let entry = object.path_of_version(version.number);
            for file in history
                .stored_files_of(version)
                .iter()
                .filter(|file| !banned.contains(&file.digest))
            {
                let stays = match &purge.file {
                    Some(link) => is_own && is_named(entry, link, &file.path),
                    None => named_files.contains(&file.digest),
                };
                if stays {
                    remaining.push(copy(Some(relative_to(entry, &file.path))));
                }
            }
        }
        remaining
    }
}

fn has_text_among(version: &Version, digests: &BTreeSet<Digest>) -> bool {
    version.content.as_ref().is_some_and(|content| digests.contains(&content.digest))
}

fn has_file_among(version: &Version, digests: &BTreeSet<Digest>) -> bool {
    version.file_digests.iter().any(|digest| digests.contains(digest))
}

/// The texts of the named versions, or the named file in each.
fn named_bytes(
    object: &Object,
    purge: &Purge,
    history: &PurgeHistory,
) -> Result<BTreeSet<Digest>, Error> {
    let named = history.with_waiting().filter(|version| purge.names(version));
    let Some(link) = &purge.file else {
        return Ok(named.filter_map(|version| Some(version.content.as_ref()?.digest)).collect());
    };
    let mut digests = BTreeSet::new();
    let mut is_known = false;
    for version in named {
        let Some(files) = history.files_of(version) else { continue };
        let entry = object.path_of_version(version.number);
        is_known |= files.omitted.iter().any(|path| is_named(entry, link, path));
        for file in files.stored.iter().filter(|file| is_named(entry, link, &file.path)) {
            is_known = true;
            // Banning no bytes would take every empty file out of every plugin.
            if file.size > 0 {
                digests.insert(file.digest);
            }
        }
    }
    if is_known { Ok(digests) } else { Err(Error::not_found(Entity::File, link)) }
}

/// A file goes by its link from the entry file, or by its path in the plugin.
fn is_named(entry: &str, link: &str, path: &str) -> bool {
    link == path || resolve(entry, link).is_some_and(|resolved| resolved == path)
}
