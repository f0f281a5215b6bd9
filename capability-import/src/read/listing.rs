//! The names of a tree's files, sorted so that a folder's files are one range.

use std::collections::BTreeMap;

use super::paths::{inside, resolve};
use crate::{EntryKind, FileTree, ImportError, Limits};

const MAX_PATH_BYTES: usize = 4096;

#[derive(Debug, Default)]
pub(super) struct Listing {
    entries: BTreeMap<String, EntryKind>,
    /// Paths that no plugin can hold, such as `../x` in an archive.
    pub(super) unusable: Vec<String>,
}

impl Listing {
    pub(super) fn new(
        tree: &dyn FileTree,
        under: &str,
        limits: &Limits,
    ) -> Result<Self, ImportError> {
        let listed = tree.list(under, limits.source_files);
        let listed = listed
            .map_err(|cause| ImportError::Unreadable { path: super::paths::shown(under), cause })?;
        if listed.iter().filter(|it| it.kind != EntryKind::Folder).count() > limits.source_files {
            return Err(ImportError::LimitExceeded {
                limit: format!("{} files", limits.source_files),
            });
        }
        let mut listing = Self::default();
        for entry in listed {
            let is_plain = resolve("", &entry.path).is_some_and(|plain| plain == entry.path);
            if is_plain && (1..=MAX_PATH_BYTES).contains(&entry.path.len()) {
                listing.entries.insert(entry.path, entry.kind);
            } else {
                listing.unusable.push(entry.path);
            }
        }
        listing.unusable.sort();
        Ok(listing)
    }

    /// The size of the regular file at a path.
    pub(super) fn size(&self, path: &str) -> Option<u64> {
        match self.entries.get(path)? {
            EntryKind::File(size) => Some(*size),
            _ => None,
        }
    }

    pub(super) fn is_file(&self, path: &str) -> bool {
        self.size(path).is_some()
    }

    pub(super) fn is_link(&self, path: &str) -> bool {
        self.entries.get(path) == Some(&EntryKind::Link)
    }

    pub(super) fn is_folder(&self, path: &str) -> bool {
        self.entries.get(path) == Some(&EntryKind::Folder) || self.below(path).next().is_some()
    }

    pub(super) fn exists(&self, path: &str) -> bool {
        self.entries.contains_key(path) || self.is_folder(path)
    }

    /// The regular files below a folder, at any depth.
    pub(super) fn files(&self, folder: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.below(folder)
            .filter(|(_, kind)| matches!(kind, EntryKind::File(_)))
            .map(|(path, _)| path)
    }

    pub(super) fn links(&self, folder: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.below(folder).filter(|(_, kind)| *kind == EntryKind::Link).map(|(path, _)| path)
    }

    /// The files of this name in a folder's immediate children.
    pub(super) fn in_children(&self, folder: &str, name: &str) -> Vec<&str> {
        let named =
            |path: &&str| inside(folder, path).split_once('/').is_some_and(|(_, it)| it == name);
        self.files(folder).filter(named).collect()
    }

    fn below(&self, folder: &str) -> impl Iterator<Item = (&str, EntryKind)> + use<'_> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let from_prefix = self.entries.range(prefix.clone()..).map(|(path, kind)| (&**path, *kind));
        from_prefix.take_while(move |(path, _)| path.starts_with(&prefix))
    }
}
