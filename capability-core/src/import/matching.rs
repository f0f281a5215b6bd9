//! Which stored plugin each plugin of a package is.

use std::collections::{BTreeMap, BTreeSet};

use super::package::{ancestors, digest_of};
use super::record::Records;
use super::{Package, PackagedPlugin};
use crate::{Catalog, Digest, Kind, Origin, Plugin};

/// The format of a plugin that has no manifest.
const BARE: &str = "skills";

/// The plugins that an import affects.
pub(super) struct Matching<'a> {
    /// Each plugin of the package, with the stored one that it continues.
    pub(super) pairs: Vec<(&'a PackagedPlugin, Option<&'a Plugin>)>,
    /// Stored plugins that are not in the package, and whether they have really left the source.
    pub(super) missing: Vec<(&'a Plugin, &'a Origin, bool)>,
    /// Stored plugins that have left the source, now or earlier.
    pub(super) departed: Vec<&'a Plugin>,
}

impl<'a> Matching<'a> {
    pub(super) fn new(catalog: &'a Catalog, package: &'a Package, records: &Records) -> Self {
        let place = |origin: &'a Origin| (!package.is_external(origin)).then_some(&*origin.path);
        let read = package.plugins.iter();
        let read = read.filter(|it| !records.defers(&it.origin.name, place(&it.origin)));
        let mut pairs: Vec<_> = read.map(|plugin| (plugin, None)).collect();

        let mut stored = BTreeMap::<&str, Vec<(&Plugin, &Origin)>>::new();
        for plugin in catalog.plugins_from(&package.source) {
            let Some(origin) = &plugin.origin else { continue };
            // An entry may have moved into the marketplace's own repository.
            let (name, path) = (package.renamed(&origin.name), place(origin));
            if package.scope.covers(name, path.or(Some(&package.scope.path))) {
                stored.entry(name).or_default().push((plugin, origin));
            }
        }

        // Skills that a marketplace had in plugins are not bare just because it is broken today.
        let has_manifest =
            |(plugin, origin): &(&Plugin, &Origin)| !plugin.archived && origin.format != BARE;
        if stored.values().flatten().any(has_manifest) {
            pairs.retain(|(read, _)| {
                read.origin.format != BARE || !package.unreadable.contains(&read.origin.path)
            });
        }

        // Where two share a name, the one that stayed in its folder keeps its id.
        let tests: [fn(&Origin, &Origin) -> bool; 3] =
            [|a, b| a.name == b.name && a.path == b.path, |a, b| a.name == b.name, |_, _| true];
        for same in tests {
            for (read, found) in pairs.iter_mut().filter(|(_, found)| found.is_none()) {
                let Some(namesakes) = stored.get_mut(read.origin.name.as_str()) else { continue };
                let at = namesakes.iter().position(|(_, origin)| same(origin, &read.origin));
                *found = at.map(|at| namesakes.swap_remove(at).0);
            }
        }

        if package.is_void() {
            pairs.retain(|(_, stored)| stored.is_some());
        }

        let external: BTreeSet<&str> = package.external.iter().map(|it| &*it.name).collect();
        let mut missing = Vec::new();
        for (name, namesakes) in stored {
            for (plugin, origin) in namesakes {
                let path = place(origin);
                if !package.scope.covers(name, path) || records.defers(name, path) {
                    continue;
                }
                let folder = path.unwrap_or(&package.scope.path);
                let unread = package.rejected.contains(name)
                    || external.contains(name)
                    || ancestors(folder).any(|folder| package.unreadable.contains(folder));
                missing.push((plugin, origin, !unread));
            }
        }
        pair_by_folder(&mut pairs, &mut missing);
        pair_by_content(catalog, &mut pairs, &mut missing);
        let departed =
            missing.iter().filter(|(.., gone)| *gone).map(|(plugin, ..)| *plugin).collect();
        missing.retain(|(plugin, ..)| !plugin.archived);
        Self { pairs, missing, departed }
    }

    /// Covers the stored state of every affected plugin.
    pub(super) fn digest(&self, catalog: &Catalog) -> Digest {
        let continued = self.pairs.iter().filter_map(|(_, stored)| *stored);
        let affected = continued.chain(self.missing.iter().map(|(plugin, ..)| *plugin));
        let states = affected.flat_map(|plugin| {
            let waiting = catalog.proposals_in(&plugin.id).map(|one| one.change.digest());
            catalog.objects_of(&plugin.id).map(digest_of).chain([digest_of(plugin)]).chain(waiting)
        });
        // What a preview showed as waiting must not be served because review was turned off since.
        let states = states.chain(catalog.settings().review.then(|| Digest::of("review")));
        Digest::of_parts(states.map(|digest| *digest.as_bytes()))
    }
}

/// A folder of bare skills stays the same plugin when a manifest gives it another name.
fn pair_by_folder<'a>(
    pairs: &mut [(&'a PackagedPlugin, Option<&'a Plugin>)],
    missing: &mut Vec<(&'a Plugin, &'a Origin, bool)>,
) {
    missing.retain(|(plugin, origin, gone)| {
        if !gone || plugin.archived || origin.format != BARE {
            return true;
        }
        let mut in_folder = pairs.iter_mut().filter(|(read, _)| read.origin.path == origin.path);
        // Entries that share the folder are told apart by their content.
        let (Some((_, stored @ None)), None) = (in_folder.next(), in_folder.next()) else {
            return true;
        };
        *stored = Some(*plugin);
        false
    });
}

/// A new plugin is one that has left, renamed, if over half of each one's objects are the other's.
fn pair_by_content<'a>(
    catalog: &'a Catalog,
    pairs: &mut [(&'a PackagedPlugin, Option<&'a Plugin>)],
    missing: &mut Vec<(&'a Plugin, &'a Origin, bool)>,
) {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Key<'a> {
        Text(Digest),
        Described(Kind, &'a str, &'a str),
        InFolder(Kind, &'a str, &'a str),
    }
    let mut owners = BTreeMap::new();
    let mut sizes = vec![0; missing.len()];
    for (at, (plugin, origin, _)) in missing.iter().enumerate().filter(|(_, (.., gone))| *gone) {
        for object in catalog
            .objects_of(&plugin.id)
            .filter(|object| !object.archived || object.overrides.archival)
        {
            sizes[at] += 1;
            owners.extend(object.text_digest().map(|text| (Key::Text(text), at)));
            owners.insert(Key::Described(object.kind, object.title(), object.description()), at);
            owners.insert(Key::InFolder(object.kind, object.title(), &origin.path), at);
        }
    }
    let mut taken = BTreeSet::new();
    for (read, stored) in pairs.iter_mut().filter(|(_, stored)| stored.is_none()) {
        let mut shared = BTreeMap::<usize, usize>::new();
        for draft in &read.drafts {
            let keys = [
                Key::Text(draft.text.digest()),
                Key::Described(draft.kind, &draft.title, &draft.description),
                Key::InFolder(draft.kind, &draft.title, &read.origin.path),
            ];
            if let Some(at) = keys.iter().find_map(|key| owners.get(key)) {
                *shared.entry(*at).or_default() += 1;
            }
        }
        let is_most = |(at, count): &(usize, usize)| 2 * count > sizes[*at].max(read.drafts.len());
        if let Some((at, _)) = shared.into_iter().find(is_most).filter(|(at, _)| taken.insert(*at))
        {
            *stored = Some(missing[at].0);
        }
    }
    for at in taken.into_iter().rev() {
        missing.remove(at);
    }
}
