//! An organization's records at one head, in maps that share structure between snapshots.

mod contents;
mod directory;
mod grants;
mod multimap;
mod proposals;
mod row;

use std::collections::BTreeMap;
use std::sync::Arc;

use imbl::OrdMap;
use imbl::ordmap::DiffItem;
use serde_json::{Map, Value};

use self::contents::Contents;
use self::directory::Directory;
use self::grants::Grants;
pub(crate) use self::grants::HeldGrants;
use self::proposals::Review;
pub(crate) use self::row::{Purged, Row, grant_key, source_key};
use crate::{Cleanup, HostManifest};

/// The newest storage format that this release reads. An organization stays in format 1 until it
/// stores something that format 1 cannot hold.
pub const FORMAT: u32 = 2;

/// The host plugins of a process, by name.
pub type HostManifests = Arc<BTreeMap<String, Arc<HostManifest>>>;

/// An organization's people, what it offers them, and who may use what; never file bodies.
///
/// Cloning is cheap. Its lookups check no grant: a [`Reader`](crate::Reader) shows one caller's
/// part of it.
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    pub(crate) directory: Directory,
    pub(crate) contents: Contents,
    pub(crate) grants: Grants,
    pub(crate) review: Review,
    /// The plugins that this process ships, by name. They are no records.
    pub(crate) host_plugins: HostManifests,
    pub(crate) metadata: Arc<Map<String, Value>>,
    /// The work that commits have left to do, by revision. Some of it may be finished.
    pub(crate) cleanups: OrdMap<u64, Arc<Cleanup>>,
    /// By the name of their capability.
    pub(crate) words: OrdMap<String, Arc<crate::Words>>,
}

impl Catalog {
    /// False while `capabilities.mcpConnections` is `false`. Plugins and connections are then
    /// hidden, and nothing is sent to any other server.
    pub fn is_switched_on(&self) -> bool {
        let switch = self.metadata.get("capabilities").and_then(|all| all.get("mcpConnections"));
        switch != Some(&Value::Bool(false))
    }

    /// How many records it holds, near enough to estimate its memory.
    pub(crate) fn record_count(&self) -> usize {
        let Self { directory, contents, grants, .. } = self;
        let people = directory.members.len() + directory.tokens.len();
        let objects = contents.objects.len() + self.proposal_count();
        people + contents.plugins.len() + objects + grants.count() + self.words.len()
    }
}

/// Stores a value if `present`, and removes it otherwise. Returns the one that stood there.
fn set<K: Ord + Clone, V: Clone>(
    map: &mut OrdMap<K, V>,
    key: &K,
    value: &V,
    present: bool,
) -> Option<V> {
    if present { map.insert(key.clone(), value.clone()) } else { map.remove(key) }
}

/// The keys whose values differ. It skips what the maps share.
pub(crate) fn changed_keys<'a, K: Ord, V: PartialEq>(
    old: &'a OrdMap<K, V>,
    new: &'a OrdMap<K, V>,
) -> impl Iterator<Item = &'a K> {
    old.diff(new).map(|change| match change {
        DiffItem::Add(key, _) | DiffItem::Remove(key, _) => key,
        DiffItem::Update { new: (key, _), .. } => key,
    })
}
