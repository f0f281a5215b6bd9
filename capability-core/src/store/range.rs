//! A prefix scan as a range of bytes.

/// The keys that start with a prefix and come after a cursor, as a range that an index can serve.
///
/// ```
/// # use capability_core::store::KeyRange;
/// let keys = KeyRange::new("lease/", Some("lease/b"));
/// assert_eq!((keys.start(), keys.end()), (&b"lease/b\0"[..], &b"lease/\xff"[..]));
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeyRange {
    start: Vec<u8>,
    end: Vec<u8>,
}

impl KeyRange {
    /// The range for a scan's `prefix` and `after`.
    pub fn new(prefix: &str, after: Option<&str>) -> Self {
        let next = after.map(|after| [after.as_bytes(), &[0]].concat()).unwrap_or_default();
        // UTF-8 never holds the byte 0xff, so this is above every key with the prefix.
        Self { start: next.max(prefix.into()), end: [prefix.as_bytes(), &[0xff]].concat() }
    }

    /// The lowest key in the range.
    pub fn start(&self) -> &[u8] {
        &self.start
    }

    /// The first bytes past the range. They are not UTF-8.
    pub fn end(&self) -> &[u8] {
        &self.end
    }
}
