//! Rebuilding small shards, and those with many removed objects, as fewer.

use std::sync::Arc;

use super::select::Selections;
use super::{CatalogIndex, IndexBatch, IndexShard};
use crate::search::segment::MAX_DOCUMENTS;

/// Each shard costs every query a few lookups.
const MAX_SMALL_SHARDS: usize = 3;
/// A shard joins a merge that is at least this share of it, so that rebuilding is amortized.
const GROWTH: usize = 4;

impl CatalogIndex {
    /// The batches that would make searching it faster, if any. No result depends on them.
    pub fn merge_batches(&self) -> Vec<IndexBatch> {
        let objects = self.untidy().into_iter().flat_map(IndexShard::objects);
        IndexBatch::plan(&self.catalog, objects.collect())
    }

    /// Whether [`merge_batches`](Self::merge_batches) has any.
    pub fn needs_merge(&self) -> bool {
        !self.untidy().is_empty()
    }

    /// Takes in what the merge batches of `earlier` became, though the catalog may have moved on.
    #[must_use]
    pub fn merged(&self, earlier: &Self, mut shards: Vec<IndexShard>) -> Self {
        let untidy = earlier.untidy();
        let was_merged =
            |shard: &&IndexShard| untidy.iter().any(|it| Arc::ptr_eq(&it.layout, &shard.layout));
        let (replaced, kept): (Vec<_>, Vec<_>) = self.shards.iter().partition(was_merged);
        for old in &untidy {
            let now = replaced.iter().find(|it| Arc::ptr_eq(&it.layout, &old.layout));
            let left = |doc: &u16| now.is_none_or(|now| !now.part.visible.contains(*doc));
            let left = old.part.visible.iter().filter(left);
            for object in left.filter_map(|doc| old.part.segment.object(doc)) {
                shards.iter_mut().for_each(|shard| shard.remove(object));
            }
        }
        shards.retain(|shard| shard.live() > 0);
        shards.extend(kept.into_iter().cloned());
        Self { catalog: self.catalog.clone(), shards, selections: Selections::default() }
    }

    fn untidy(&self) -> Vec<&IndexShard> {
        let worn = |shard: &&IndexShard| shard.live() * 4 < shard.part.segment.len() * 3;
        let (mut chosen, mut small): (Vec<_>, Vec<_>) = self.shards.iter().partition(worn);
        small.retain(|shard| shard.live() < MAX_DOCUMENTS / 2 && !shard.part.segment.is_crowded());
        if small.len() > MAX_SMALL_SHARDS {
            small.sort_by_key(|shard| shard.live());
            let mut total = 0;
            chosen.extend(small.into_iter().enumerate().map_while(|(at, shard)| {
                let joins = at < 2 || shard.live() <= total * GROWTH;
                total += shard.live();
                joins.then_some(shard)
            }));
        }
        chosen
    }
}
