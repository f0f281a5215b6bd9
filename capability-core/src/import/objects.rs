//! Making a plugin's objects follow its drafts.

use std::collections::{BTreeMap, BTreeSet};

use super::apply::Run;
use super::package::ancestors;
use super::{Change, Code, ObjectPlan, PackagedPlugin, Unreadable};
use crate::{Draft, Object, PluginId, Target};

impl Run<'_> {
    /// `revived` says that the plugin is not being served, so that all it holds counts as added.
    pub(super) fn objects(
        &mut self,
        id: &PluginId,
        read: &PackagedPlugin,
        revived: bool,
    ) -> Vec<ObjectPlan> {
        let catalog = self.tx.catalog.clone();
        let by_place = catalog.objects_of(id).map(|it| ((it.kind, &it.path, &it.server), it));
        let mut stored: BTreeMap<_, _> = by_place.collect();
        let (mut plans, mut seen) = (Vec::new(), BTreeSet::new());
        for draft in &read.drafts {
            let place = (draft.kind, &draft.path, &draft.server);
            if seen.insert(place) {
                plans.extend(self.object(id, read, draft, stored.remove(&place), revived));
            }
        }
        for object in stored.into_values().filter(|object| !object.archived) {
            plans.push(ObjectPlan::new(object, self.missing_object(read, object)));
        }
        plans
    }

    fn object(
        &mut self,
        plugin: &PluginId,
        read: &PackagedPlugin,
        draft: &Draft,
        stored: Option<&Object>,
        revived: bool,
    ) -> Option<ObjectPlan> {
        let path = read.locate(&draft.path);
        let as_it_is = stored.map(|object| ObjectPlan::new(object, Change::Unchanged));
        if stored.is_some_and(|it| it.archived && it.holds.archival) {
            self.held(&read.origin, &path, "an admin archived this, so it stays archived");
            return as_it_is;
        }
        let Some(draft) = self.without_purged(read, draft) else { return as_it_is };
        let mut object = match stored {
            Some(object) => Object { archived: false, ..object.clone() },
            None => self.tx.new_object(plugin, draft.kind, &draft.path, draft.server.as_deref()),
        };
        let is_new = revived || stored.is_none_or(|it| it.archived);
        let mut change = if is_new { Change::Added } else { Change::Unchanged };
        let (mut before, mut after) = (None, None);
        let omitted_files = draft.file_list().omitted;
        let differs = !object.matches(&draft);
        if differs && !object.holds.content {
            change = change.min(Change::Updated);
            before = object.content.clone();
            object = self.tx.add_version(object, &draft);
            self.offer_connection(read, &draft);
            after = Some(draft);
        } else {
            if differs {
                let what = "this was edited or rolled back here, so that version stays";
                self.held(&read.origin, &path, what);
            }
            if self.tx.put(object.clone()) {
                self.tx.log("unarchive", object.name());
            }
        }
        if is_new && stored.is_some() {
            self.gaining.insert(Target::from(&object.id));
        }
        Some(ObjectPlan { omitted_files, before, after, ..ObjectPlan::new(&object, change) })
    }

    /// The draft without its purged files; `None` if its own text was purged.
    fn without_purged(&mut self, read: &PackagedPlugin, draft: &Draft) -> Option<Draft> {
        let files = [(&draft.path, &draft.text)].into_iter().chain(&draft.files);
        let purged = files.filter(|(_, blob)| self.tx.catalog.is_purged(&blob.digest()));
        let mut kept = draft.clone();
        for (path, _) in purged.collect::<Vec<_>>() {
            let message = "an admin purged these bytes, so no import brings them back";
            self.warn(Code::Purged, &read.origin, &read.locate(path), message.into());
            if *path == draft.path {
                return None;
            }
            kept.files.remove(path);
            kept.omitted.insert(path.clone());
        }
        Some(kept)
    }

    fn missing_object(&mut self, read: &PackagedPlugin, object: &Object) -> Change {
        let path = read.locate(&object.path);
        let mut parts = ancestors(&object.path)
            .map(|path| Unreadable::Path(path.into()))
            .chain(object.server.clone().map(Unreadable::Server));
        if parts.any(|part| read.unreadable.contains(&part)) {
            let Object { title, version, .. } = object;
            let message = format!(
                "{title:?} can no longer be read, so it keeps its last good version, {version}"
            );
            self.warn(Code::KeptLastGood, &read.origin, &path, message);
        } else if object.holds.content || object.holds.archival {
            let what = "this is not in the source, but was published or brought back here";
            self.held(&read.origin, &path, what);
        } else {
            self.tx.put(Object { archived: true, ..object.clone() });
            self.tx.log("archive", object.name());
            return Change::Archived;
        }
        Change::Unchanged
    }
}
