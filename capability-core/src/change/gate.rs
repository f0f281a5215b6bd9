//! The gate of review. While the setting is on, whatever would give agents something that they do
//! not get now becomes a proposal instead.
//!
//! What is not in service may change freely, since it passes the gate when it comes back.

use std::collections::BTreeMap;

use super::Transaction;
use crate::store::{Blob, StoreError};
use crate::{
    Cause, Conflict, Digest, Draft, Error, EventAction, FileList, MemberId, Object, ObjectId,
    Plugin, PluginId, Proposal, ProposalId, Proposed,
};

/// What the gate did with a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// The caller may write it.
    Pass,
    Proposed,
    AlreadyWaiting,
    /// By the rejection with this digest.
    Rejected(Digest),
}

/// Where the bytes of a change are.
#[derive(Clone, Copy)]
pub(crate) enum Bytes<'a> {
    Draft(&'a Draft),
    /// In the store, where they were published at this path.
    Stored(&'a str),
}

impl Verdict {
    /// Whether the caller may write the change. A person is told that theirs was rejected.
    pub(crate) fn passes(self) -> Result<bool, Error> {
        match self {
            Self::Rejected(digest) => Err(Conflict::Rejected { digest }.into()),
            verdict => Ok(verdict == Self::Pass),
        }
    }

    pub(crate) fn waits(self) -> bool {
        matches!(self, Self::Proposed | Self::AlreadyWaiting)
    }
}

impl Transaction {
    /// Decides on the next state of an object. Unless it is rejected, it takes the place of any
    /// change that waited.
    pub(crate) fn gate(&mut self, next: &Object, bytes: Bytes<'_>, cause: Cause) -> Verdict {
        let earlier = self.catalog.proposal_for(&next.id).map(|proposal| proposal.id.clone());
        if !self.needs_approval(next) {
            self.withdraw(earlier);
            return Verdict::Pass;
        }
        let (file_digests, entry_path) = match bytes {
            Bytes::Draft(draft) => (draft.file_digests(), next.entry_path_with(draft)),
            Bytes::Stored(entry_path) => (Vec::new(), entry_path),
        };
        let object = Box::new(next.clone().with_binding(None));
        let change = Proposed::Object { object, file_digests, entry_path: entry_path.to_owned() };
        let verdict = self.propose(change, earlier, cause);
        if let (Verdict::Proposed, Bytes::Draft(draft)) = (verdict, bytes) {
            draft.blobs().for_each(|blob| self.stage(blob));
        }
        verdict
    }

    /// Refuses a person's change that would take the place of someone else's.
    pub(super) fn spare_anothers_proposal(&self, next: &Object) -> Result<(), Error> {
        let would_replace = self.catalog.proposal_for(&next.id).is_some_and(|waiting| {
            matches!(waiting.cause, Cause::Publish | Cause::Rollback)
                && waiting.by != self.who.member
                && waiting.change.digest() != next.served_digest()
        });
        if would_replace {
            return Err(Conflict::ProposalWaits { title: next.title().to_owned() }.into());
        }
        Ok(())
    }

    fn needs_approval(&self, next: &Object) -> bool {
        let catalog = &self.catalog;
        // An import writes a new plugin after its objects.
        let plugin = catalog.plugin(&next.plugin);
        let is_served_already = |served: &Object| served.served_digest() == next.served_digest();
        catalog.settings().review
            && !next.archived
            && plugin.is_none_or(|plugin| catalog.is_in_service(plugin))
            && !catalog.served_object(&next.id).is_some_and(is_served_already)
    }

    /// Decides on the next state of a plugin, and returns what may be written now.
    ///
    /// The texts of a plugin that serves nothing are approved with the first of its objects.
    pub(crate) fn gate_plugin(&mut self, next: Plugin, cause: Cause) -> (Plugin, Verdict) {
        let Some(stored) = self.catalog.plugin(&next.id).map(Plugin::texts) else {
            return (next, Verdict::Pass);
        };
        let earlier = self.catalog.proposal_for_plugin(&next.id).map(|own| own.id.clone());
        let texts = next.texts();
        let differs = texts != stored;
        if differs && self.catalog.settings().review && self.catalog.serves_from(&next.id) {
            let change = Proposed::Plugin { id: next.id.clone(), texts };
            let verdict = self.propose(change, earlier.clone(), cause);
            if !verdict.waits() {
                self.withdraw(earlier);
            }
            return (next.with_texts(stored), verdict);
        }
        self.withdraw(earlier);
        if differs {
            self.renew_proposals_in(&next.id);
        }
        (next, Verdict::Pass)
    }

    /// Gives them new ids, so that no approval rests on what was shown beside them before.
    fn renew_proposals_in(&mut self, plugin: &PluginId) {
        for proposal in self.catalog.proposals_in(plugin).cloned().collect::<Vec<_>>() {
            let id = self.new_id("proposal", ProposalId::from_random);
            self.delete("proposal", proposal.id.as_str());
            self.put(Proposal { id, ..proposal });
        }
    }

    /// Follows a change that may have brought a plugin back into service. Each of its objects is
    /// archived until it is approved.
    pub(crate) fn gate_returning(&mut self, plugin: &PluginId, cause: Cause) {
        if !self.catalog.settings().review || !self.catalog.serves_from(plugin) {
            return;
        }
        let active = self.catalog.objects_of(plugin).filter(|object| !object.archived);
        for object in active.cloned().collect::<Vec<_>>() {
            self.put(Object { archived: true, ..object.clone() });
            if self.catalog.proposal_for(&object.id).is_none() {
                // A later import would take back the proposal of what its source does not have.
                let follows_source = !object.overrides.content && !object.overrides.archival;
                let cause = if follows_source { cause } else { Cause::Unarchive };
                self.gate(&object, Bytes::Stored(object.entry_path()), cause);
            }
        }
    }

    fn propose(&mut self, change: Proposed, earlier: Option<ProposalId>, cause: Cause) -> Verdict {
        let digest = change.digest();
        let waiting = earlier.as_ref().and_then(|id| self.catalog.proposal(id.as_str()));
        // A person's change overrides the source, so it is not the same as an import's.
        let is_same = |proposal: &Proposal| {
            proposal.change.digest() == digest
                && (proposal.cause == Cause::Import) == (cause == Cause::Import)
        };
        if waiting.is_some_and(is_same) {
            return Verdict::AlreadyWaiting;
        }
        if let Some(mark) = self.catalog.rejection_of(&change)
            && cause != Cause::Unarchive
        {
            return Verdict::Rejected(mark);
        }
        let id = self.new_id("proposal", ProposalId::from_random);
        self.withdraw(earlier);
        let proposal = Proposal { id, change, cause, at: self.now, by: self.who.member.clone() };
        self.log_proposal(EventAction::Propose, &proposal);
        self.put(proposal);
        Verdict::Proposed
    }

    /// Keeps a renamed member the author of what they proposed.
    pub(super) fn move_proposals(&mut self, from: &MemberId, to: &MemberId) {
        let all = self.catalog.proposals_after("");
        let own = all.filter(|proposal| proposal.by.as_ref() == Some(from));
        for proposal in own.cloned().collect::<Vec<_>>() {
            self.put(Proposal { by: Some(to.clone()), ..proposal });
        }
    }

    /// Takes back proposals, without a decision.
    pub(crate) fn withdraw(&mut self, ids: impl IntoIterator<Item = ProposalId>) {
        for id in ids {
            if let Some(proposal) = self.catalog.proposal(id.as_str()).cloned() {
                self.log_proposal(EventAction::Withdraw, &proposal);
                self.delete("proposal", id.as_str());
            }
        }
    }

    pub(crate) fn withdraw_for(&mut self, object: &ObjectId) {
        let id = self.catalog.proposal_for(object).map(|proposal| proposal.id.clone());
        self.withdraw(id);
    }

    /// Takes back what imports proposed for a plugin, apart from what `stays`.
    pub(crate) fn withdraw_imported(
        &mut self,
        plugin: &PluginId,
        stays: impl Fn(&Proposal) -> bool,
    ) {
        let all = self.catalog.proposals_in(plugin);
        let gone = all.filter(|proposal| proposal.cause == Cause::Import && !stays(proposal));
        let ids: Vec<_> = gone.map(|proposal| proposal.id.clone()).collect();
        self.withdraw(ids);
    }

    pub(crate) fn log_proposal(&mut self, action: EventAction, proposal: &Proposal) {
        let Proposal { id, change, .. } = proposal;
        let plugin = change.plugin();
        match proposal.object() {
            Some(object) => self.log(action, format!("{} {id}", object.name())).target(&object.id),
            None => self.log(action, format!("plugin:{plugin} {id}")).target(plugin),
        };
    }

    /// The new proposals that know their files only by their list, each with that list.
    pub(super) fn proposals_with_kept_files(&self) -> Vec<(Proposal, Digest)> {
        let keys = self.writes.keys().filter(|(kind, _)| *kind == "proposal");
        let with_list = |proposal: &Proposal| {
            let version = proposal.version().filter(|version| version.file_digests.is_empty())?;
            Some((proposal.clone(), version.content?.files()?))
        };
        keys.filter_map(|(_, key)| with_list(self.catalog.proposal(key)?)).collect()
    }

    /// Makes those proposals refer to each file, so that a purge finds them.
    pub(super) fn refer_proposals_to_kept_files(
        &mut self,
        stored: &BTreeMap<Digest, Vec<u8>>,
    ) -> Result<(), StoreError> {
        for (mut proposal, list) in self.proposals_with_kept_files() {
            if let Proposed::Object { file_digests, .. } = &mut proposal.change {
                *file_digests = self.files_listed_in(list, stored)?;
            }
            self.put(proposal);
        }
        Ok(())
    }

    pub(super) fn files_listed_in(
        &self,
        list: Digest,
        stored: &BTreeMap<Digest, Vec<u8>>,
    ) -> Result<Vec<Digest>, StoreError> {
        let bytes = self.blobs.get(&list).map(Blob::bytes).or(stored.get(&list).map(Vec::as_slice));
        // Without it, a purge has landed since, and this transaction will start again.
        let files = bytes.map(FileList::from_blob).transpose()?.unwrap_or_default();
        Ok(files.stored.iter().map(|file| file.digest).collect())
    }
}
