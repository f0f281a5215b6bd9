//! The index of a catalog's objects, which follows the catalog from commit to commit.

mod batch;
mod merge;
mod select;
mod shard;

use std::collections::BTreeSet;
use std::hash::Hash;
use std::sync::Arc;

use foldhash::quality::RandomState;
use imbl::ordmap::DiffItem;
use quick_cache::UnitWeighter;

pub use self::batch::IndexBatch;
use self::select::SelectionCache;
pub use self::shard::IndexShard;
use crate::{Catalog, PluginId, Target};

/// With a hash that costs less than the default one, since every search looks up its audience.
type Cache<K, V> = quick_cache::unsync::Cache<K, V, UnitWeighter, RandomState>;

/// The searchable objects of one [`Catalog`]. `capability-rail` keeps one for each organization.
///
/// Updating it for another catalog takes time in proportion to the difference. It does no I/O: the
/// caller fills the [`IndexBatch`]es that it returns with term vectors, and adds the shards that
/// they build.
#[derive(Debug, Default)]
pub struct CatalogIndex {
    catalog: Catalog,
    shards: Vec<IndexShard>,
    selections: SelectionCache,
}

impl CatalogIndex {
    /// Whether it is up to date with this catalog.
    pub fn is_of(&self, catalog: &Catalog) -> bool {
        let own = &self.catalog;
        own.contents.objects.ptr_eq(&catalog.contents.objects)
            && own.contents.plugins.ptr_eq(&catalog.contents.plugins)
            && own.contents.marketplaces.ptr_eq(&catalog.contents.marketplaces)
            && own.grants.ptr_eq(&catalog.grants)
            && Arc::ptr_eq(&own.metadata, &catalog.metadata)
    }

    /// Returns the index of another catalog, earlier or later, and the batches of new and changed
    /// objects that must still be built and added [`with`](Self::with) it.
    pub fn follow(&self, catalog: &Catalog) -> (Self, Vec<IndexBatch>) {
        let mut removed = Vec::new();
        let mut added = Vec::new();
        for change in self.catalog.contents.objects.diff(&catalog.contents.objects) {
            let (old, new) = old_and_new(change);
            removed.extend(old.map(Arc::as_ref));
            added.extend(new);
        }
        let mut touched = BTreeSet::new();
        for change in self.catalog.contents.plugins.diff(&catalog.contents.plugins) {
            touched.extend(old_and_new(change).0.map(|plugin| &plugin.id));
        }
        for change in self.catalog.contents.marketplaces.diff(&catalog.contents.marketplaces) {
            if let Some(marketplace) = old_and_new(change).0 {
                touched.extend(self.catalog.plugins_in(&marketplace.id));
            }
        }
        for plugin in touched {
            if indexed_fields(&self.catalog, plugin) != indexed_fields(catalog, plugin) {
                removed.extend(self.catalog.objects_of(plugin));
                added.extend(
                    catalog
                        .objects_of(plugin)
                        .flat_map(|object| catalog.contents.objects.get(&object.id)),
                );
            }
        }
        let mut shards = self.shards.clone();
        for shard in &mut shards {
            removed.iter().for_each(|object| shard.remove(object));
        }
        shards.retain(|shard| shard.live_count() > 0);
        let index =
            Self { catalog: catalog.clone(), shards, selections: SelectionCache::default() };
        (index, IndexBatch::plan(catalog, added))
    }

    /// Adds the shards that were built from the batches of [`follow`](Self::follow).
    #[must_use]
    pub fn with(mut self, shards: impl IntoIterator<Item = IndexShard>) -> Self {
        self.shards.extend(shards);
        Self { selections: SelectionCache::default(), ..self }
    }

    /// Roughly how much memory it holds beside the catalog, in bytes.
    pub fn bytes(&self) -> usize {
        self.shards.iter().map(IndexShard::bytes).sum::<usize>() + self.selection_bytes()
    }
}

fn cache<K: Eq + Hash, V>(capacity: usize) -> Cache<K, V> {
    Cache::with(capacity as u64, UnitWeighter, RandomState::default(), Default::default())
}

fn old_and_new<'a, 'b, K, V>(change: DiffItem<'a, 'b, K, V>) -> (Option<&'a V>, Option<&'b V>) {
    match change {
        DiffItem::Add(_, new) => (None, Some(new)),
        DiffItem::Update { old, new } => (Some(old.1), Some(new.1)),
        DiffItem::Remove(_, old) => (Some(old), None),
    }
}

/// What the index holds of a plugin: the name and keywords that it adds to its objects' documents,
/// and the targets whose grants reach them. `None` if it is out of service.
fn indexed_fields<'a>(
    catalog: &'a Catalog,
    id: &PluginId,
) -> Option<(&'a str, &'a [String], Vec<Target>)> {
    let plugin = catalog.plugin(id).filter(|plugin| catalog.is_in_service(plugin))?;
    Some((&plugin.name, &plugin.keywords, catalog.cascade(&id.into())))
}
