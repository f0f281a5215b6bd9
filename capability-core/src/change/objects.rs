//! Publishing versions.

use std::collections::BTreeMap;

use super::{Bytes, Transaction};
use crate::draft::title_from_path;
use crate::store::{RecordWrite, StoreError};
use crate::text::check_path;
use crate::{
    Cause, Conflict, Digest, Draft, Entity, Error, EventAction, Kind, MemberId, Object, ObjectId,
    PluginId, Role, Target, Version,
};

impl Transaction {
    /// Publishes a version of the object at the draft's kind and path, adding the object if the
    /// plugin has none there. For editors. Imports then leave the object alone until it is
    /// [released](Self::release). A draft that brings no files keeps those of the version before.
    ///
    /// While review is on, the version [waits](crate::Catalog::proposal_for), and the object is
    /// returned as it is served: at version 0 if it is new. While another person's change to it
    /// waits, the error is [`Conflict::ProposalWaits`].
    pub fn publish(&mut self, plugin: &PluginId, draft: &Draft) -> Result<Object, Error> {
        draft.check()?;
        let mut object = self.editable(plugin, draft.kind, &draft.path, draft.server.as_deref())?;
        let mut draft = draft.clone();
        if draft.keeps_files && draft.content().files().is_none() {
            draft.facts.files = object.content.as_ref().and_then(|content| content.files());
        }
        let draft = &draft;
        self.spare_anothers_proposal(&object.with_draft(draft))?;
        if object.version > 0 && object.matches(draft) {
            // Publishing what is served takes back a person's change to it.
            let waiting = self.catalog.proposal_for(&object.id);
            if waiting.is_some_and(|own| own.cause != Cause::Import) {
                self.withdraw_for(&object.id);
            }
            return Ok(object);
        }
        let files = [(&draft.path, &draft.text)].into_iter().chain(&draft.files);
        if let Some((path, blob)) =
            files.into_iter().find(|(_, blob)| self.catalog.is_purged(&blob.digest()))
        {
            return Err(Conflict::Purged { path: path.clone(), digest: blob.digest() }.into());
        }
        object.overrides.content = true;
        let next = object.with_draft(draft);
        if !self.gate(&next, Bytes::Draft(draft), Cause::Publish).passes()? {
            return Ok(self.catalog.object(&next.id).cloned().unwrap_or(next));
        }
        Ok(self.add_version(object, draft))
    }

    /// Adds an object that has no version yet, and is served as `content_not_synced`. For editors.
    pub fn declare(
        &mut self,
        plugin: &PluginId,
        kind: Kind,
        path: &str,
        description: &str,
    ) -> Result<Object, Error> {
        check_path(path)?;
        let mut object = self.editable(plugin, kind, path, None)?;
        if self.catalog.object(&object.id).is_some() || object.content.is_some() {
            return Err(
                Conflict::AlreadyExists { what: Entity::Capability, name: path.into() }.into()
            );
        }
        let description = Draft::new(kind, path, "").described(description).description;
        object = object.clone().with_summary(object.title(), &description);
        object.overrides.content = true;
        self.spare_anothers_proposal(&object)?;
        if self.gate(&object, Bytes::Stored(path), Cause::Publish).passes()? {
            self.log(EventAction::Add, object.name()).target(&object.id);
            self.put(object.clone());
        }
        Ok(object)
    }

    /// Refuses to go on unless an object is at a version.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`].
    pub fn expect_version(&self, id: &ObjectId, version: u32) -> Result<(), Error> {
        let object = self.held_object(id, Role::Viewer)?;
        if object.version == version {
            return Ok(());
        }
        Err(Conflict::StaleVersion {
            title: object.title().into(),
            found: object.version,
            expected: version,
        }
        .into())
    }

    /// Publishes an earlier version again, as a new one. For managers, since it shows history.
    /// While review is on it waits, as in [`publish`](Self::publish).
    pub fn roll_back_to(&mut self, earlier: &Version) -> Result<Object, Error> {
        let mut object = self.held_object(&earlier.object, Role::Manager)?;
        if earlier.content.is_none() {
            let problem = format!("version {} was purged; choose another", earlier.number);
            return Err(Error::invalid("version", problem));
        }
        object.overrides.content = true;
        let Version { title, description, content, file_digests, .. } = earlier.clone();
        let entry_path = object.path_of_version(earlier.number).to_owned();
        let next = Object { content, ..object.with_summary(&title, &description) };
        self.spare_anothers_proposal(&next)?;
        if !self.gate(&next, Bytes::Stored(&entry_path), Cause::Rollback).passes()? {
            return self.held_object(&next.id, Role::Manager);
        }
        let object = self.advance(next, file_digests, entry_path);
        let what = format!("{} to version {}", object.name(), earlier.number);
        self.log(EventAction::Rollback, what).target(&object.id);
        Ok(object)
    }

    pub(super) fn held_object(&self, id: &ObjectId, role: Role) -> Result<Object, Error> {
        let target = Target::from(id);
        self.catalog.require(&self.who, &target, role)?;
        self.catalog.object(id).cloned().ok_or_else(|| target.not_found())
    }

    /// The object at a place, or a new one. A hidden object and a free place answer alike.
    fn editable(
        &mut self,
        plugin: &PluginId,
        kind: Kind,
        path: &str,
        server: Option<&str>,
    ) -> Result<Object, Error> {
        let found = self.catalog.object_at(plugin, kind, path, server);
        let Some(object) =
            found.filter(|it| self.catalog.access(&self.who, &(&it.id).into()).is_some())
        else {
            self.catalog.require(&self.who, &plugin.into(), Role::Editor)?;
            let waiting = self.catalog.new_object_at(plugin, kind, path, server).cloned();
            let object = waiting.unwrap_or_else(|| self.new_object(plugin, kind, path, server));
            if self.catalog.rival_of(&object).is_some() {
                let problem = "another capability's move to it waits for review; choose another";
                return Err(Error::invalid("path", problem));
            }
            return Ok(object);
        };
        let object = self.held_object(&object.id, Role::Editor)?;
        if object.archived {
            return Err(Conflict::Archived { title: object.title().into() }.into());
        }
        Ok(object)
    }

    /// An object with no version, not yet written. Its id is fresh, unless one waits at that place.
    pub(crate) fn new_object(
        &mut self,
        plugin: &PluginId,
        kind: Kind,
        path: &str,
        server: Option<&str>,
    ) -> Object {
        let waiting = self.catalog.new_object_at(plugin, kind, path, server);
        let id = waiting.map(|object| object.id.clone());
        let id = id.unwrap_or_else(|| self.new_id("object", ObjectId::from_random));
        Object::new(id, plugin.clone(), kind, path, &title_from_path(path), server)
    }

    /// Writes an object with the draft as its next version, unchecked.
    pub(crate) fn add_version(&mut self, object: Object, draft: &Draft) -> Object {
        let blobs = [&draft.text].into_iter().chain(draft.files.values()).cloned();
        for blob in blobs.chain(draft.file_list_blob()) {
            self.stage(blob);
        }
        // The bit is in a blob and no row, and format 1 would drop it when it purges a file.
        if !draft.executables.is_empty() {
            self.format = self.format.max(2);
        }
        let entry_path = object.entry_path_with(draft).to_owned();
        let object = self.advance(object.with_draft(draft), draft.file_digests(), entry_path);
        self.log(EventAction::Publish, format!("{} version {}", object.name(), object.version))
            .target(&object.id);
        self.published.push(object.clone());
        object
    }

    /// Writes an object with its content as its next version, unchecked.
    pub(crate) fn advance(
        &mut self,
        object: Object,
        file_digests: Vec<Digest>,
        entry_path: String,
    ) -> Object {
        self.advance_as(self.who.member.clone(), object, file_digests, entry_path)
    }

    pub(super) fn advance_as(
        &mut self,
        author: Option<MemberId>,
        mut object: Object,
        file_digests: Vec<Digest>,
        entry_path: String,
    ) -> Object {
        if self.catalog.object(&object.id).is_some_and(|before| before.url() != object.url()) {
            object = object.with_binding(None);
        }
        let is_from_elsewhere = entry_path != object.path();
        if is_from_elsewhere {
            object.record_former_path(object.path().to_owned());
        }
        object.version = object.version.saturating_add(1);
        if is_from_elsewhere {
            object.record_former_path(entry_path);
        }
        let version = Version {
            object: object.id.clone(),
            number: object.version,
            title: object.title().to_owned(),
            description: object.description().to_owned(),
            content: object.content.clone(),
            file_digests,
            at: self.now,
            by: author,
        };
        self.write_version(&version);
        if file_digests_unknown(&version) {
            self.versions_with_kept_files.push(version);
        }
        self.put(object.clone());
        object
    }

    /// The lists of files that new versions keep from earlier ones, and that only the store has.
    pub(crate) fn kept_file_lists(&self) -> Vec<Digest> {
        let versions = self.versions_with_kept_files.iter();
        let lists = versions.filter_map(|version| version.content.as_ref()?.files());
        let lists = lists.chain(self.proposals_with_kept_files().into_iter().map(|(_, list)| list));
        lists.filter(|list| !self.blobs.contains_key(list)).collect()
    }

    /// Makes those versions refer to each file, so that it outlives the earlier version.
    pub(crate) fn refer_to_kept_files(
        &mut self,
        stored: &BTreeMap<Digest, Vec<u8>>,
    ) -> Result<(), StoreError> {
        for mut version in std::mem::take(&mut self.versions_with_kept_files) {
            let Some(list) = version.content.as_ref().and_then(|content| content.files()) else {
                continue;
            };
            version.file_digests = self.files_listed_in(list, stored)?;
            self.write_version(&version);
        }
        self.refer_proposals_to_kept_files(stored)
    }

    pub(crate) fn write_version(&mut self, version: &Version) {
        let key = Version::key(&version.object, version.number);
        let write = RecordWrite::put(Version::KIND, key, crate::json::to_text(version));
        self.write(Version::KIND, write.referring_to(version.blobs()));
    }
}

/// A version that keeps earlier files knows their list only by its digest.
fn file_digests_unknown(version: &Version) -> bool {
    version.file_digests.is_empty()
        && version.content.as_ref().is_some_and(|content| content.files().is_some())
}

impl Object {
    /// The object with a draft's texts, before it gains a version.
    pub(crate) fn with_draft(&self, draft: &Draft) -> Self {
        let object = self.clone().with_summary(&draft.title, &draft.description);
        Self { content: Some(draft.content()), ..object }
    }

    /// Files that a draft keeps from the version before are still listed by their paths there.
    pub(crate) fn entry_path_with(&self, draft: &Draft) -> &str {
        if draft.facts.files.is_some() { self.entry_path() } else { self.path() }
    }

    /// Whether its latest version is what the draft would publish.
    pub(crate) fn matches(&self, draft: &Draft) -> bool {
        self.title() == draft.title
            && self.description() == draft.description
            && self.content.as_ref() == Some(&draft.content())
    }
}
