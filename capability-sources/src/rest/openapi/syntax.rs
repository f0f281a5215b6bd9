//! Text to a JSON value, and the version check.

use serde_json::Value;

use crate::rest::error::RestError;

/// What aliases may add to a YAML document, in nodes and in bytes of text.
const ALIAS_ALLOWANCE: usize = 1_000_000;

pub(super) fn parse(text: &str) -> Result<Value, RestError> {
    let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(text.as_bytes());
    if text.trim_start().starts_with('{') {
        return serde_json::from_str(&text).map_err(|error| RestError::InvalidJson(error.into()));
    }
    let budget = text.len() + ALIAS_ALLOWANCE;
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_events: budget,
            max_nodes: budget,
            max_total_scalar_bytes: budget * 4,
            enforce_alias_anchor_ratio: false,
        },
        // OpenAPI is YAML 1.2, where `on`, `no` and `y` are text.
        strict_booleans: true,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(&text, options)
        .map_err(|error| RestError::InvalidYaml(error.into()))
}

pub(super) fn check_version(root: &Value) -> Result<(), RestError> {
    let found = match root.get("openapi").or_else(|| root.get("swagger")) {
        Some(Value::String(version)) => version.clone(),
        Some(Value::Number(unquoted)) => unquoted.to_string(),
        _ => return Err(RestError::NotOpenApi),
    };
    let mut parts = found.trim().split('.');
    match (parts.next(), parts.next()) {
        (Some("3"), None | Some("0" | "1")) => Ok(()),
        _ => Err(RestError::UnsupportedVersion { found: found.escape_debug().take(20).collect() }),
    }
}

/// Many published documents write the string `"true"` where they mean `true`.
pub(super) fn is_true(value: &Value) -> bool {
    *value == true || *value == "true"
}
