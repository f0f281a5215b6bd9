//! An import at the gate of review.

use std::collections::BTreeSet;

use super::apply::Run;
use super::{Change, Code, ObjectPlan, PackagedPlugin};
use crate::change::{Bytes, Verdict};
use crate::{Cause, Digest, Draft, Object, Origin, Plugin, PluginId, Proposal, Target};

impl Run<'_> {
    /// The plan for an object whose change does not pass; `None` if it may be written. `object` is
    /// at its new place, and there is no draft if its text was purged.
    pub(super) fn stopped_at_gate(
        &mut self,
        read: &PackagedPlugin,
        object: &Object,
        draft: Option<&Draft>,
    ) -> Option<ObjectPlan> {
        let catalog = &self.tx.catalog;
        let earlier = catalog.proposal_for(&object.id).map(|proposal| proposal.cause);
        let moves = catalog.object(&object.id).is_some_and(|stored| stored.path() != object.path());
        let rival = moves.then(|| catalog.rival_of(object)).flatten().map(|other| other.cause);
        if earlier.is_none() && rival.is_none() && !catalog.settings().review {
            return None;
        }
        let path = read.locate(object.path());
        if earlier.into_iter().chain(rival).any(|cause| cause != Cause::Import) {
            let message =
                "a change that was made here waits for review, so the source's is not taken";
            self.warn(Code::Held, &read.origin, &path, message.into());
            return Some(ObjectPlan::new(object, Change::Unchanged));
        }

        let served = catalog.served_object(&object.id).cloned();
        let taken = draft.filter(|draft| !object.overrides.content && !object.matches(draft));
        let mut next = taken.map_or_else(|| object.clone(), |draft| object.with_draft(draft));
        next.archived &= draft.is_none() || object.overrides.archival;
        let bytes = taken.map_or(Bytes::Stored(object.entry_path()), Bytes::Draft);
        let verdict = self.tx.gate(&next, bytes, Cause::Import);
        let mut plan = ObjectPlan::new(&next, Change::Unchanged);
        plan.omitted_files = draft.map(Draft::left_out).unwrap_or_default();
        match verdict {
            Verdict::Pass => return None,
            Verdict::Rejected(digest) => self.rejected(&read.origin, &path, digest),
            Verdict::AlreadyWaiting => {}
            Verdict::Proposed => {
                plan.change = if served.is_some() { Change::Updated } else { Change::Added };
                if served.is_none() {
                    self.gaining.insert(Target::from(&object.id));
                }
                if let Some(draft) = taken {
                    self.offer_connection(read, draft);
                    plan.before = served.and_then(|served| served.content);
                    plan.after = Some(draft.clone());
                }
            }
        }
        plan.waits = verdict.waits();
        if plan.waits {
            self.waiting.insert(object.id.clone());
        }
        Some(plan)
    }

    /// The plugin as it may be written now.
    pub(super) fn plugin_at_gate(&mut self, next: Plugin, origin: &Origin) -> (Plugin, Verdict) {
        let (plugin, verdict) = self.tx.gate_plugin(next, Cause::Import);
        if let Verdict::Rejected(digest) = verdict {
            self.rejected(origin, &origin.path, digest);
        }
        (plugin, verdict)
    }

    /// Follows the write of a plugin that was out of service.
    pub(super) fn returning_at_gate(&mut self, plugin: &PluginId, plans: &mut [ObjectPlan]) {
        self.tx.gate_returning(plugin, Cause::Import);
        let waiting = self.tx.catalog.proposals_in(plugin).filter_map(Proposal::object);
        let places: BTreeSet<_> = waiting.map(|object| (object.kind, object.path())).collect();
        for plan in plans {
            plan.waits = places.contains(&(plan.kind, &plan.path));
        }
    }

    fn rejected(&mut self, origin: &Origin, path: &str, digest: Digest) {
        let message = format!(
            "an admin rejected this, so it is not proposed again until the ban on {digest} is lifted"
        );
        self.warn(Code::RejectedInReview, origin, path, message);
    }
}
