//! Fields that most records leave at their defaults.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::is_default;

/// Takes only a pointer's room while it holds the default.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Rare<T>(Option<Box<T>>);

impl<T: Default + PartialEq> Rare<T> {
    pub(super) fn new(value: T) -> Self {
        Self((!is_default(&value)).then(|| Box::new(value)))
    }

    /// `None` for the default.
    pub(super) fn get(&self) -> Option<&T> {
        self.0.as_deref()
    }

    pub(super) fn into_inner(self) -> T {
        self.0.map_or_else(T::default, |value| *value)
    }

    pub(super) fn edit(&mut self, edit: impl FnOnce(&mut T)) {
        let mut value = std::mem::take(self).into_inner();
        edit(&mut value);
        *self = Self::new(value);
    }
}

impl<T: Serialize + Default> Serialize for Rare<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.0.as_deref().unwrap_or(&T::default()).serialize(to)
    }
}

impl<'de, T: Deserialize<'de> + Default + PartialEq> Deserialize<'de> for Rare<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        T::deserialize(from).map(Self::new)
    }
}
