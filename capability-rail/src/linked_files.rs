//! The files that an object serves to one caller, where some belong to other objects.

use std::collections::BTreeMap;

use capability_core::internal::{Owners, Ownership};
use capability_core::{Catalog, Failure, FileList, Kind, Object, ObjectId, Plugin};

use crate::View;
use crate::contents::text_and_files;

/// The object's files, with another object's taken from that object if the caller may see it.
pub(crate) async fn served(
    view: &View,
    object: &Object,
    files: FileList,
) -> Result<FileList, Failure> {
    if files.paths().next().is_none() {
        return Ok(files);
    }
    let catalog = view.catalog();
    let files = without_archived(catalog, object, files);
    let owners = owners_around(catalog, object, &files);
    // A server's declaration may hold secrets, so it is no file to anyone.
    let shown_owner = |path: &str| {
        let mut all = owners.of(path).iter().copied();
        all.find(|owner| owner.kind() != Kind::Mcp && catalog.shows(view.principal(), owner))
    };
    let lenders: BTreeMap<_, _> =
        files.paths().filter_map(shown_owner).map(|owner| (owner.id(), owner)).collect();
    let mut lists = BTreeMap::<&ObjectId, FileList>::new();
    for (id, owner) in lenders {
        if owner.content().is_some() {
            let (text, list) = text_and_files(view, owner).await?;
            let list = without_archived(catalog, owner, list);
            lists.insert(id, list.with_entry(owner.path(), &text));
        }
    }
    Ok(files.as_served(|path| match shown_owner(path).and_then(|owner| lists.get(owner.id())) {
        Some(list) => Ownership::Other(list),
        None if owners.of(path).is_empty() => Ownership::Own,
        None => Ownership::Hidden,
    }))
}

/// An archived text may come back as a file, wherever the source moves it. A skill's folder goes
/// with its text.
fn without_archived(catalog: &Catalog, holder: &Object, mut files: FileList) -> FileList {
    let mut folders = Vec::new();
    files.stored.retain(|file| {
        let is_archived = file.size > 0 && catalog.is_archived_text(&file.digest);
        if is_archived && let Some(folder) = file.path.strip_suffix("/SKILL.md") {
            folders.push(format!("{folder}/"));
        }
        !is_archived
    });
    folders.retain(|folder| !holder.entry_path().starts_with(folder));
    let is_kept = |path: &String| !folders.iter().any(|folder| path.starts_with(folder));
    files.stored.retain(|file| is_kept(&file.path));
    files.omitted.retain(is_kept);
    files
}

fn owners_around<'a>(
    catalog: &'a Catalog,
    object: &'a Object,
    files: &FileList,
) -> Owners<'a, &'a Object> {
    let mut owners = Owners::around(object.kind(), object.path());
    let links_out = files.paths().any(|path| !owners.is_inside(path));
    let mut plugins = vec![object.plugin()];
    if links_out && let Some(own) = catalog.plugin(object.plugin()) {
        let others = catalog.plugins().filter(|other| shares_folder(own, other));
        plugins.extend(others.map(|other| &other.id));
    }
    let folder = object.path().rsplit_once('/').map_or("", |(folder, _)| folder);
    for other in plugins.into_iter().flat_map(|plugin| catalog.objects_of(plugin)) {
        // What has left the source has left its folder to whoever holds the files now.
        let has_left = other.is_archived() && !other.overrides().archival;
        if !has_left && (links_out || other.path().starts_with(folder)) {
            owners.add(other.kind(), other.path(), other);
        }
    }
    owners
}

/// The entries of a marketplace may each pick some skills from one folder.
fn shares_folder(own: &Plugin, other: &Plugin) -> bool {
    let (Some(a), Some(b)) = (&own.origin, &other.origin) else { return false };
    own.id != other.id && a.path == b.path && a.source == b.source && a.repository == b.repository
}
