//! Selects the documents that a caller's grants let them see.

use std::sync::Arc;

use parking_lot::Mutex;
use quick_cache::unsync::Cache;

use super::{CatalogIndex, IndexShard};
use crate::search::Selection;
use crate::search::collection::Part;
use crate::search::doc_set::DocSet;
use crate::{Granted, Principal, Subject};

/// A selection takes one bit for each object.
const MAX_CACHED: usize = 256;

/// All that a selection depends on. Members of the same teams have the same audience.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Audience {
    /// The caller's subjects that hold any grant. `None` for an admin, who sees everything.
    subjects: Option<Vec<Subject>>,
    skills_only: bool,
}

/// Entries never go stale, because a change to the catalog makes a new index with an empty cache.
#[derive(Debug)]
pub(super) struct SelectionCache(Mutex<Cache<Audience, Selection>>);

impl Default for SelectionCache {
    fn default() -> Self {
        Self(Mutex::new(Cache::new(MAX_CACHED)))
    }
}

impl CatalogIndex {
    /// The objects for which [`Catalog::shows`](crate::Catalog::shows) holds, or the skills among
    /// them.
    pub fn select(&self, who: &Principal, skills_only: bool) -> Selection {
        let has_grants = |subject: &Subject| self.catalog.grants.has_subject(subject);
        let subjects = (!who.admin).then(|| who.subjects().filter(has_grants).collect());
        let audience = Audience { subjects, skills_only };
        if let Some(selection) = self.selections.0.lock().get(&audience) {
            return selection.clone();
        }
        let granted = (!who.admin).then(|| self.catalog.granted(who));
        let shards = self.shards.iter().filter(|_| self.catalog.is_switched_on());
        let parts = shards.map(|shard| narrow(shard, granted.as_ref(), skills_only));
        let selection = Selection { parts: parts.collect() };
        self.selections.0.lock().insert(audience, selection.clone());
        selection
    }
}

fn narrow(shard: &IndexShard, granted: Option<&Granted<'_>>, skills_only: bool) -> Part {
    let mut visible = shard.part.visible.clone();
    if let Some(granted) = granted {
        let mut held = DocSet::none(shard.part.segment.len());
        let by_plugin = granted.plugins.iter().flat_map(|id| shard.docs_of(id)).copied();
        let single = granted.objects.iter().filter_map(|object| shard.find(object));
        by_plugin.chain(single).for_each(|doc| held.set(doc, true));
        visible = Arc::new(held.intersection(&visible));
    }
    if skills_only {
        visible = Arc::new(visible.intersection(&shard.layout.skills));
    }
    Part { segment: shard.part.segment.clone(), visible }
}
