//! JSON for this crate's own types. Their map keys are strings, so serializing cannot fail.

use serde::Serialize;
use serde_json::Value;

pub(crate) fn to_text(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

pub(crate) fn to_value(value: &impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}
