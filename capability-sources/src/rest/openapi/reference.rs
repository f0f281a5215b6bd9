//! `$ref`s within one document.

use percent_encoding::percent_decode_str;
use serde_json::Value;

/// Ends a chain of references that leads back to itself.
const MAX_HOPS: usize = 32;

/// What a reference points at: a JSON pointer in a URI fragment.
pub(super) fn target<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(&percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?)
}

/// The object itself, or the one at the end of its references.
pub(super) fn follow<'a>(root: &'a Value, mut value: &'a Value) -> Option<&'a Value> {
    for _ in 0..MAX_HOPS {
        match value["$ref"].as_str() {
            Some(reference) => value = target(root, reference)?,
            None => return Some(value),
        }
    }
    None
}

/// Every reference that leads nowhere, in a circle, or to another file.
pub(super) fn unresolved(root: &Value) -> impl Iterator<Item = &str> {
    let mut pending = vec![root];
    let values = std::iter::from_fn(move || {
        let value = pending.pop()?;
        pending.extend(value.as_array().into_iter().flatten());
        let fields = value.as_object().into_iter().flatten();
        let used = fields.filter(|(key, _)| !key.starts_with("x-") && !key.starts_with("example"));
        pending.extend(used.map(|(_, field)| field));
        Some(value)
    });
    values.filter(|value| follow(root, value).is_none()).filter_map(|value| value["$ref"].as_str())
}
