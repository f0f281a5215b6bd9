//! A persistent map from a key to a set of values.

use imbl::{OrdMap, OrdSet};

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

    pub(super) fn values(&self) -> impl Iterator<Item = &V> {
        self.0.values().flatten()
    }

    /// Adds the pair when `present`, and removes it otherwise.
    pub(super) fn set(&mut self, key: &K, value: &V, present: bool) {
        match self.0.get_mut(key) {
            Some(values) if present => drop(values.insert(value.clone())),
            None if present => drop(self.0.insert(key.clone(), OrdSet::unit(value.clone()))),
            Some(values) => {
                values.remove(value);
                if values.is_empty() {
                    self.0.remove(key);
                }
            }
            None => {}
        }
    }
}
