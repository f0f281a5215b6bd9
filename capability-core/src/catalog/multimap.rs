//! The catalog's indexes.

use std::cmp::Ordering;
use std::hash::BuildHasher;
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};

use crate::Object;
use crate::likeness::folded;

/// A persistent map from a key to a set of values.
#[derive(Debug, Clone)]
pub(super) struct MultiMap<K: Ord, V: Ord>(OrdMap<K, OrdSet<V>>);

impl<K: Ord, V: Ord> Default for MultiMap<K, V> {
    fn default() -> Self {
        Self(OrdMap::new())
    }
}

impl<K: Ord + Clone, V: Ord + Clone> MultiMap<K, V> {
    pub(super) fn get<'a>(&'a self, key: &K) -> impl Iterator<Item = &'a V> + use<'a, K, V> {
        self.0.get(key).into_iter().flatten()
    }

    pub(super) fn count(&self, key: &K) -> usize {
        self.0.get(key).map_or(0, OrdSet::len)
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &V> {
        self.0.values().flatten()
    }

    /// Adds the pair when `present`, and removes it otherwise.
    pub(super) fn set(&mut self, key: &K, value: &V, present: bool) {
        if present {
            self.0.entry(key.clone()).or_default().insert(value.clone());
        } else if let Some(values) = self.0.get_mut(key) {
            values.remove(value);
            if values.is_empty() {
                self.0.remove(key);
            }
        }
    }
}

/// Ids by the name that people know them by, in any [spelling](crate::same_name). It keeps only a
/// hash of each name, so a lookup gives candidates, whose names must still be compared.
#[derive(Debug, Clone)]
pub(super) struct NameIndex<Id: Ord>(OrdSet<(u64, Option<Id>)>);

impl<Id: Ord> Default for NameIndex<Id> {
    fn default() -> Self {
        Self(OrdSet::new())
    }
}

impl<Id: Ord + Clone> NameIndex<Id> {
    pub(super) fn candidates<'a>(
        &'a self,
        name: &str,
    ) -> impl Iterator<Item = &'a Id> + use<'a, Id> {
        let hash = hash_of(name);
        // `None` sorts before every id.
        let from_first = self.0.range((hash, None)..);
        from_first.take_while(move |(other, _)| *other == hash).filter_map(|(_, id)| id.as_ref())
    }

    pub(super) fn set(&mut self, name: &str, id: &Id, present: bool) {
        let entry = (hash_of(name), Some(id.clone()));
        if present {
            self.0.insert(entry);
        } else {
            self.0.remove(&entry);
        }
    }
}

/// An object in an index. It sorts as its id does, in a third of the room.
#[derive(Debug, Clone)]
pub(super) struct ById(pub(super) Arc<Object>);

impl Ord for ById {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.id.cmp(&other.0.id)
    }
}

impl PartialOrd for ById {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for ById {
    fn eq(&self, other: &Self) -> bool {
        self.0.id == other.0.id
    }
}

impl Eq for ById {}

fn hash_of(name: &str) -> u64 {
    foldhash::quality::FixedState::default().hash_one(folded(name))
}
