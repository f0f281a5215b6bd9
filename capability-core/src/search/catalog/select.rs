//! From a caller's grants to the documents that they see.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::{CatalogIndex, IndexShard};
use crate::search::Selection;
use crate::search::bits::Bits;
use crate::search::collection::Part;
use crate::{Granted, Principal, Subject};

/// Each takes one bit for each object.
const MAX_REMEMBERED: usize = 256;

/// The subjects whose grants a caller holds (`None` for an admin), and whether they want skills
/// only. Members of the same teams share one.
type Audience = (Option<Vec<Subject>>, bool);

/// They never go stale: another catalog has another index.
#[derive(Debug, Default)]
pub(super) struct Selections(Mutex<HashMap<Audience, Selection>>);

impl CatalogIndex {
    /// The objects for which [`Catalog::shows`](crate::Catalog::shows) holds, or the skills among
    /// them.
    pub fn select(&self, who: &Principal, skills_only: bool) -> Selection {
        let granted = |subject: &Subject| self.catalog.grants.has_subject(subject);
        let audience =
            ((!who.admin).then(|| who.subjects().filter(granted).collect()), skills_only);
        let remembered = || self.selections.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(selection) = remembered().get(&audience) {
            return selection.clone();
        }
        let granted = (!who.admin).then(|| self.catalog.granted(who));
        let shards = self.shards.iter().filter(|_| self.catalog.is_switched_on());
        let parts = shards.map(|shard| narrow(shard, granted.as_ref(), skills_only));
        let selection = Selection { parts: parts.collect() };

        let mut remembered = remembered();
        if remembered.len() >= MAX_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(audience, selection.clone());
        selection
    }
}

fn narrow(shard: &IndexShard, granted: Option<&Granted<'_>>, skills_only: bool) -> Part {
    let mut visible = shard.part.visible.clone();
    if let Some(granted) = granted {
        let mut held = Bits::none(shard.part.segment.len());
        let by_plugin = granted.plugins.iter().flat_map(|id| shard.docs_of(id)).copied();
        let single = granted.objects.iter().filter_map(|object| shard.find(object));
        by_plugin.chain(single).for_each(|doc| held.set(doc, true));
        visible = Arc::new(held.within(&visible));
    }
    if skills_only {
        visible = Arc::new(visible.within(&shard.layout.skills));
    }
    Part { segment: shard.part.segment.clone(), visible }
}
