//! Making a plugin's objects follow its drafts.

use super::apply::Run;
use super::package::ancestors;
use super::renames::{Arrival, Pairing, has_purged_text, is_purged};
use super::{Change, Code, ObjectPlan, PackagedPlugin, Unreadable};
use crate::draft::title_from_path;
use crate::{Cause, Draft, EventAction, Object, Overrides, PluginId, Proposal, Target};

impl Run<'_> {
    /// `revived` says that the plugin is not being served, so that all it holds counts as added.
    pub(super) fn objects(
        &mut self,
        id: &PluginId,
        read: &PackagedPlugin,
        pairing: Pairing<'_>,
        revived: bool,
    ) -> Vec<ObjectPlan> {
        let mut plans = Vec::new();
        for arrival in pairing.arrivals {
            let Some(original) = arrival.resembles else {
                plans.push(self.object(id, read, &arrival, revived));
                continue;
            };
            let held = self.hold_back(id, &arrival);
            let what = format!(
                "this may be {:?} under another name, which an admin archived, edited or purged, so {} is not served",
                original.title(),
                held.name()
            );
            self.held(&read.origin, &read.locate(held.path()), &what);
            plans.push(ObjectPlan::new(&held, Change::Archived));
        }
        for object in pairing.departed {
            if is_purged(object) && !is_unreadable(read, object) {
                self.retire_purged(object);
                plans.push(ObjectPlan::new(object, Change::Archived));
            } else if !object.archived {
                plans.push(ObjectPlan::new(object, self.missing_object(read, object)));
            }
        }
        let waiting = std::mem::take(&mut self.waiting);
        let stays = |object: &Object| waiting.contains(&object.id) || is_unreadable(read, object);
        self.tx.withdraw_imported(id, |proposal: &Proposal| proposal.object().is_none_or(stays));
        plans
    }

    fn object(
        &mut self,
        plugin: &PluginId,
        read: &PackagedPlugin,
        arrival: &Arrival<'_>,
        revived: bool,
    ) -> ObjectPlan {
        let Arrival { draft, stored, .. } = *arrival;
        let path = read.locate(&draft.path);
        let allowed = self.without_purged(read, draft);
        if stored.is_none() && has_purged_text(&self.tx.catalog, draft) {
            self.held(&read.origin, &path, "an admin purged this text, so it is not served");
            return ObjectPlan::new(&self.hold_back(plugin, arrival), Change::Archived);
        }
        let mut object = self.placed(plugin, arrival);
        if let Some(plan) = self.stopped_at_gate(read, &object, allowed.as_ref()) {
            return plan;
        }
        let mut change = Change::Unchanged;
        if let Some(former) = stored.filter(|stored| stored.path() != object.path()) {
            self.tx.log(EventAction::Move, object.name()).target(&object.id);
            change = Change::Updated;
            let message = format!("this was {}, and keeps its id and grants", former.path());
            self.warn(Code::Moved, &read.origin, &path, message);
        }
        let Some(draft) = allowed else {
            self.tx.put(object.clone());
            return ObjectPlan::new(&object, change);
        };
        if object.archived && object.overrides.archival {
            self.held(&read.origin, &path, "an admin archived this, so it stays archived");
        } else if revived || object.archived || stored.is_none() {
            change = Change::Added;
            if stored.is_some() {
                self.gaining.insert(Target::from(&object.id));
            }
            if std::mem::take(&mut object.archived) {
                self.tx.log(EventAction::Unarchive, object.name()).target(&object.id);
            }
        }

        let omitted_files = draft.left_out();
        let differs = !object.matches(&draft);
        if differs && !object.overrides.content {
            let before = object.content.clone();
            let object = self.tx.add_version(object, &draft);
            if !object.archived {
                self.offer_connection(read, &draft);
            }
            let plan = ObjectPlan::new(&object, change.min(Change::Updated));
            return ObjectPlan { omitted_files, before, after: Some(draft), ..plan };
        }
        if differs {
            let what =
                "this was edited, rolled back or purged here, so the source's version is not taken";
            self.held(&read.origin, &path, what);
        }
        self.tx.put(object.clone());
        ObjectPlan { omitted_files, ..ObjectPlan::new(&object, change) }
    }

    /// The object that a draft continues, at the draft's place; or a new one there.
    fn placed(&mut self, plugin: &PluginId, arrival: &Arrival<'_>) -> Object {
        let Draft { kind, path, server, .. } = arrival.draft;
        let Some(mut object) = arrival.stored.cloned() else {
            return self.tx.new_object(plugin, *kind, path, server.as_deref());
        };
        if object.path() != path && object.content.is_none() && server.is_none() {
            object = object.clone().with_summary(&title_from_path(path), object.description());
        }
        object.move_to(path);
        object.set_server(server.as_deref());
        // A purged object that had left the source is back, and may have its secret still.
        object.overrides.content |= object.content.is_none() && object.overrides.archival;
        object
    }

    /// Keeps a draft out, with an archived object in its place that an admin can release.
    fn hold_back(&mut self, plugin: &PluginId, arrival: &Arrival<'_>) -> Object {
        let mut object = self.placed(plugin, arrival);
        object.archived = true;
        object.overrides = Overrides { archival: true, content: true, ..object.overrides };
        self.tx.withdraw_for(&object.id);
        self.tx.log(EventAction::Hold, object.name()).target(&object.id);
        self.tx.put(object.clone());
        object
    }

    /// From now on only its title or path says that a draft is this object again.
    pub(super) fn retire_purged(&mut self, object: &Object) {
        let overrides = Overrides { archival: true, content: false, ..object.overrides };
        self.tx.put(Object { archived: true, overrides, ..object.clone() });
        self.tx.log(EventAction::Archive, object.name()).target(&object.id);
    }

    /// The draft without its purged files; `None` if its own text was purged.
    fn without_purged(&mut self, read: &PackagedPlugin, draft: &Draft) -> Option<Draft> {
        let catalog = self.tx.catalog.clone();
        let mut kept = draft.clone();
        for (path, blob) in [(&draft.path, &draft.text)].into_iter().chain(&draft.files) {
            // A purge in format 1 also banned the files beside a text, empty ones too.
            let exact = Some(blob.digest())
                .filter(|digest| !blob.bytes().is_empty() && catalog.is_purged(digest));
            // A text that only looks like a purged one is held instead, so that `release` lets it in.
            let lookalike =
                || catalog.purged_lookalike(blob.bytes()).filter(|_| *path != draft.path);
            let Some(banned) = exact.or_else(lookalike) else { continue };
            let message = format!(
                "an admin purged these bytes, so they stay out until the ban on {banned} is lifted"
            );
            self.warn(Code::Purged, &read.origin, &read.locate(path), message);
            if *path == draft.path {
                return None;
            }
            kept.files.remove(path);
            kept.omitted.insert(path.clone());
        }
        Some(kept)
    }

    fn missing_object(&mut self, read: &PackagedPlugin, object: &Object) -> Change {
        let path = read.locate(object.path());
        let waiting = self.tx.catalog.proposal_for(&object.id);
        let is_being_edited = waiting.is_some_and(|proposal| proposal.cause != Cause::Import);
        if is_unreadable(read, object) {
            let title = object.title();
            let version = object.version;
            let message = format!(
                "{title:?} can no longer be read, so it keeps its last good version, {version}"
            );
            self.warn(Code::KeptLastGood, &read.origin, &path, message);
        } else if object.overrides.content || object.overrides.archival || is_being_edited {
            let what = "this is not in the source, but was published or brought back here";
            self.held(&read.origin, &path, what);
        } else {
            if self.is_granted(&Target::from(&object.id)) {
                let message = format!(
                    "{:?} has left this plugin, so the grants on {} reach nothing; grant it again where it is now",
                    object.title(),
                    object.name()
                );
                self.warn(Code::GrantsStranded, &read.origin, &path, message);
            }
            self.tx.put(Object { archived: true, ..object.clone() });
            self.tx.log(EventAction::Archive, object.name()).target(&object.id);
            return Change::Archived;
        }
        Change::Unchanged
    }
}

fn is_unreadable(read: &PackagedPlugin, object: &Object) -> bool {
    let mut parts = ancestors(object.path())
        .map(|path| Unreadable::Path(path.into()))
        .chain(object.server().map(|server| Unreadable::Server(server.into())));
    parts.any(|part| read.unreadable.contains(&part))
}
