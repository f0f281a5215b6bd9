//! Reading JSON without dropping a field.

use serde::Serialize;
use serde_json::{Value, json};

/// Decodes a value, and refuses it if the decoder passed over one of its fields.
pub(super) fn decode_whole<T: Serialize>(
    json: &str,
    decode: impl Fn(&str) -> serde_json::Result<T>,
) -> Result<T, String> {
    let value = decode(json).map_err(|cause| cause.to_string())?;
    if crate::json::to_text(&value) == json {
        return Ok(value);
    }
    let given: Value = serde_json::from_str(json).map_err(|cause| cause.to_string())?;
    let mut missing = Vec::new();
    find_missing(&given, &crate::json::to_value(&value), "", &mut missing);
    // A known field is not written back when it has its default, but it minds a wrong type.
    for pointer in missing {
        let mut probe = given.clone();
        if let Some(field) = probe.pointer_mut(&pointer) {
            *field = json!([[[]]]);
        }
        if decode(&probe.to_string()).is_ok() {
            return Err(format!("its field {:?} is unknown", pointer.trim_start_matches('/')));
        }
    }
    Ok(value)
}

/// Lists the JSON pointers of the fields that are in `given` and not in `kept`.
fn find_missing(given: &Value, kept: &Value, pointer: &str, missing: &mut Vec<String>) {
    match given {
        Value::Object(fields) => {
            for (name, field) in fields {
                let pointer = format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1"));
                if kept.get(name).is_none() {
                    missing.push(pointer.clone());
                }
                find_missing(field, &kept[name], &pointer, missing);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                find_missing(item, &kept[index], &format!("{pointer}/{index}"), missing);
            }
        }
        _ => {}
    }
}
