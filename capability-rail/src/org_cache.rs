//! One value for each organization, within a memory budget.

use std::convert::Infallible;
use std::sync::Arc;

use capability_core::OrgId;
use quick_cache::sync::Cache;
use quick_cache::{OptionsBuilder, Weighter};

/// Weights are millionths of the budget.
const CAPACITY: u64 = 1_000_000;
/// An organization that is larger than the budget must still be kept, or each request would load it.
const MAX_WEIGHT: u64 = CAPACITY * 9 / 10;

pub(crate) struct OrgCache<V> {
    entries: Cache<OrgId, Entry<V>, Share>,
}

struct Entry<V> {
    value: Arc<V>,
    bytes: usize,
}

impl<V> Clone for Entry<V> {
    fn clone(&self) -> Self {
        Self { value: self.value.clone(), bytes: self.bytes }
    }
}

#[derive(Clone)]
struct Share {
    budget: u64,
}

impl<V> Weighter<OrgId, Entry<V>> for Share {
    fn weight(&self, _: &OrgId, entry: &Entry<V>) -> u64 {
        (entry.bytes as u64).saturating_mul(CAPACITY).div_ceil(self.budget).clamp(1, MAX_WEIGHT)
    }
}

impl<V: Default> OrgCache<V> {
    pub(crate) fn new(budget_bytes: usize) -> Self {
        let share = Share { budget: budget_bytes.max(1) as u64 };
        // With several shards, each would have only a part of the budget.
        let options = OptionsBuilder::new()
            .shards(1)
            .estimated_items_capacity(64)
            .weight_capacity(CAPACITY)
            .build();
        let entries = match options {
            Ok(options) => {
                Cache::with_options(options, share, Default::default(), Default::default())
            }
            Err(_) => Cache::with_weighter(1, CAPACITY, share),
        };
        Self { entries }
    }

    pub(crate) fn get(&self, org: &OrgId) -> Option<Arc<V>> {
        self.entries.get(org).map(|entry| entry.value)
    }

    pub(crate) fn get_or_default(&self, org: &OrgId) -> Arc<V> {
        let empty = || Ok::<_, Infallible>(Entry { value: Arc::default(), bytes: size_of::<V>() });
        let Ok(entry) = self.entries.get_or_insert_with(org, empty);
        entry.value
    }

    /// Records the present size of a value, which may drop other organizations' values.
    pub(crate) fn set_bytes(&self, org: &OrgId, value: &Arc<V>, bytes: usize) {
        // A request that comes between the two steps below loads afresh, so they are kept rare.
        let is_far_off = |entry: &Entry<V>| entry.bytes.abs_diff(bytes) > bytes / 32;
        let entry = self.entries.peek(org);
        if entry.is_some_and(|entry| Arc::ptr_eq(&entry.value, value) && is_far_off(&entry)) {
            // Room is made before a new entry goes in, while a replaced one could be dropped itself.
            self.entries.remove(org);
            self.entries.insert(org.clone(), Entry { value: value.clone(), bytes });
        }
    }

    pub(crate) fn remove(&self, org: &OrgId) {
        self.entries.remove(org);
    }

    pub(crate) fn bytes(&self) -> usize {
        self.entries.iter().map(|(_, entry)| entry.bytes).sum()
    }
}
