//! A plugin while its components are collected.

use std::collections::{BTreeMap, BTreeSet};

use capability_core::Kind;
use capability_core::import::{PackagedPlugin, Unreadable};

use super::marketplace;
use super::paths::inside;

/// Paths are from the tree's root.
#[derive(Default)]
pub(super) struct PluginBuilder {
    pub(super) root: String,
    pub(super) packaged: PackagedPlugin,
    /// Whether only the skills that its marketplace entry lists count, and not all of `skills/`.
    pub(super) picks_skills: bool,
    pub(super) has_several_formats: bool,
    /// The skills, commands and agents that were found.
    pub(super) texts: BTreeSet<(Kind, String)>,
    /// Every file that declares an object. Such a file is never attached to another object.
    pub(super) entries: BTreeSet<String>,
    /// The URL of each installed server, by name.
    pub(super) servers: BTreeMap<String, String>,
}

impl PluginBuilder {
    /// Records that a path could not be read, so that what it gave an earlier import is kept.
    pub(super) fn mark_unreadable(&mut self, path: &str) {
        self.packaged.unreadable.insert(Unreadable::Path(self.relative_path(path)));
    }

    /// A file's path inside the plugin. A marketplace's manifest is outside, and keeps its usual
    /// path.
    pub(super) fn relative_path(&self, path: &str) -> String {
        let is_marketplace = path.ends_with(marketplace::MANIFEST);
        if is_marketplace { marketplace::MANIFEST } else { inside(&self.root, path) }.to_owned()
    }
}
