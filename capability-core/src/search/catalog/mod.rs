//! The index of a catalog's objects, which follows the catalog from commit to commit.

mod batch;
mod merge;
mod select;
mod shard;

use std::collections::BTreeSet;
use std::sync::Arc;

use imbl::ordmap::DiffItem;

pub use self::batch::IndexBatch;
use self::select::Selections;
pub use self::shard::IndexShard;
use crate::{Catalog, Object, PluginId};

/// The searchable objects of one [`Catalog`]. `capability-rail` keeps one for each organization.
///
/// Moving it to another catalog costs what differs. It reads no text itself: it hands out
/// [`IndexBatch`]es to fill with term vectors, and takes back the shards that they become.
#[derive(Debug, Default)]
pub struct CatalogIndex {
    catalog: Catalog,
    shards: Vec<IndexShard>,
    selections: Selections,
}

impl CatalogIndex {
    /// Whether it answers for this catalog as it stands.
    pub fn is_of(&self, catalog: &Catalog) -> bool {
        let own = &self.catalog;
        own.contents.objects.ptr_eq(&catalog.contents.objects)
            && own.contents.plugins.ptr_eq(&catalog.contents.plugins)
            && own.contents.marketplaces.ptr_eq(&catalog.contents.marketplaces)
            && own.grants.ptr_eq(&catalog.grants)
            && Arc::ptr_eq(&own.metadata, &catalog.metadata)
    }

    /// The index of another catalog, earlier or later, less the batches that it still needs.
    pub fn follow(&self, catalog: &Catalog) -> (Self, Vec<IndexBatch>) {
        let (mut gone, mut come) = (Vec::new(), Vec::new());
        for change in self.catalog.contents.objects.diff(&catalog.contents.objects) {
            let (old, new) = sides(change);
            gone.extend(old.map(Arc::as_ref));
            come.extend(new);
        }
        let mut touched = BTreeSet::new();
        for change in self.catalog.contents.plugins.diff(&catalog.contents.plugins) {
            touched.extend(sides(change).0.map(|plugin| &plugin.id));
        }
        for change in self.catalog.contents.marketplaces.diff(&catalog.contents.marketplaces) {
            if let Some(marketplace) = sides(change).0 {
                touched.extend(self.catalog.plugins_in(&marketplace.id));
            }
        }
        for plugin in touched {
            if searched(&self.catalog, plugin) != searched(catalog, plugin) {
                gone.extend(self.catalog.objects_of(plugin));
                come.extend(
                    catalog.objects_of(plugin).flat_map(|it| catalog.contents.objects.get(&it.id)),
                );
            }
        }
        let mut shards = self.shards.clone();
        for shard in &mut shards {
            gone.iter().for_each(|object| shard.remove(object));
        }
        shards.retain(|shard| shard.live() > 0);
        let index = Self { catalog: catalog.clone(), shards, selections: Selections::default() };
        (index, IndexBatch::plan(catalog, come))
    }

    /// Adds what the batches of [`follow`](Self::follow) became.
    #[must_use]
    pub fn with(mut self, shards: impl IntoIterator<Item = IndexShard>) -> Self {
        self.shards.extend(shards);
        Self { selections: Selections::default(), ..self }
    }

    /// Roughly how much memory it holds beside the catalog, in bytes.
    pub fn bytes(&self) -> usize {
        self.shards.iter().map(IndexShard::bytes).sum()
    }
}

fn sides<'a, 'b, K, V>(change: DiffItem<'a, 'b, K, V>) -> (Option<&'a V>, Option<&'b V>) {
    match change {
        DiffItem::Add(_, new) => (None, Some(new)),
        DiffItem::Update { old, new } => (Some(old.1), Some(new.1)),
        DiffItem::Remove(_, old) => (Some(old), None),
    }
}

/// What a plugin contributes to its objects' documents.
fn searched<'a>(catalog: &'a Catalog, id: &PluginId) -> Option<(&'a str, &'a [String])> {
    let plugin = catalog.plugin(id).filter(|plugin| catalog.is_in_service(plugin))?;
    Some((&plugin.name, &plugin.keywords))
}

/// The order of objects in a shard, which keeps a plugin's together.
fn place(object: &Object) -> (&str, &str) {
    (object.plugin.as_str(), object.id.as_str())
}
