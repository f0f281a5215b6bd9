//! Cells: values outside the commits, with compare-and-swap and expiry.

use crate::Timestamp;

/// A cell, as a scan returns it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cell {
    /// Unique within the organization.
    pub key: String,
    /// Any bytes.
    pub value: Vec<u8>,
}

impl Cell {
    /// A cell from its parts.
    pub fn new(key: String, value: Vec<u8>) -> Self {
        Self { key, value }
    }
}

/// What a cell must hold for a write to go ahead. Closed, because a store must honour every case.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Expect {
    /// Anything or nothing.
    Any,
    /// Nothing, or an expired value.
    Absent,
    /// Exactly this unexpired value.
    Value(Vec<u8>),
}

impl Expect {
    /// Whether a cell whose unexpired value is `current` meets the expectation.
    pub fn admits(&self, current: Option<&[u8]>) -> bool {
        match self {
            Self::Any => true,
            Self::Absent => current.is_none(),
            Self::Value(value) => current == Some(value),
        }
    }
}

/// Replaces or deletes one cell.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CellWrite {
    /// The cell's key.
    pub key: String,
    /// The new value, or `None` to delete.
    pub value: Option<Vec<u8>>,
    /// When the new value stops existing.
    pub expires: Option<Timestamp>,
    /// What the cell must hold now.
    pub expect: Expect,
}

impl CellWrite {
    /// Writes a value that never expires, whatever the cell holds.
    pub fn put(key: impl Into<String>, value: impl Into<Vec<u8>>) -> Self {
        Self { value: Some(value.into()), ..Self::delete(key) }
    }

    /// Deletes a cell, whatever it holds.
    pub fn delete(key: impl Into<String>) -> Self {
        Self { key: key.into(), value: None, expires: None, expect: Expect::Any }
    }

    /// Makes the value expire.
    #[must_use]
    pub fn expiring(mut self, at: Timestamp) -> Self {
        self.expires = Some(at);
        self
    }

    /// Makes the write conditional.
    #[must_use]
    pub fn expecting(mut self, expect: Expect) -> Self {
        self.expect = expect;
        self
    }
}
