//! Writes parameters into a path and query, in OpenAPI's styles. A value is always percent-encoded,
//! so it cannot add a path segment or a parameter.

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::arguments::Arguments;
use super::openapi::{Parameter, RestOperation, Style};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const NOT_IN_PATH: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'\\').add(b'{').add(b'}');

/// The path and query of a call, or why they cannot be written.
pub(super) fn of(operation: &RestOperation, arguments: &Arguments) -> Result<String, String> {
    // Some documents tell two operations on one path apart by a fragment or a fixed query.
    let template = operation.path.split('#').next().unwrap_or_default();
    let (template, fixed_query) = template.split_once('?').unwrap_or((template, ""));
    let mut segments = Vec::new();
    for segment in template.split('/') {
        let written = fill(segment, operation, &arguments.path);
        if segment.contains('{') && escapes_its_segment(&written) {
            return Err(format!(
                "The value for {segment} cannot be empty, or be or hold . or .. as a path segment."
            ));
        }
        segments.push(written);
    }
    let mut pairs = vec![fill(fixed_query, operation, &arguments.path)];
    for parameter in &operation.query_parameters {
        if let Some(value) = arguments.query.get(&parameter.name) {
            query_pairs(&parameter.name, value, parameter.style, parameter.explode, &mut pairs);
        }
    }
    pairs.retain(|pair| !pair.is_empty());
    let separator = if pairs.is_empty() { "" } else { "?" };
    Ok(format!("{}{separator}{}", segments.join("/"), pairs.join("&")))
}

/// An object as `application/x-www-form-urlencoded`.
pub(super) fn form(fields: &Value) -> String {
    let mut pairs = Vec::new();
    for (name, value) in fields.as_object().into_iter().flatten() {
        let style = if value.is_object() { Style::DeepObject } else { Style::Plain };
        query_pairs(name, value, style, true, &mut pairs);
    }
    pairs.join("&")
}

/// Whether a value could change the path: `.` and `..` act even when encoded, and some proxies
/// decode a slash before they route.
fn escapes_its_segment(segment: &str) -> bool {
    let mut parts = segment.split("%2F").flat_map(|part| part.split("%5C"));
    segment.is_empty() || parts.any(|part| matches!(part, "." | ".."))
}

fn fill(mut template: &str, operation: &RestOperation, values: &Value) -> String {
    let mut written = String::new();
    while let Some((before, rest)) = template.split_once('{')
        && let Some((name, after)) = rest.split_once('}')
    {
        written.extend(utf8_percent_encode(before, NOT_IN_PATH));
        let parameter = operation.path_parameters.iter().find(|known| known.name == name);
        written.extend(parameter.map(|parameter| in_path(parameter, &values[name])));
        template = after;
    }
    written.extend(utf8_percent_encode(template, NOT_IN_PATH));
    written
}

fn in_path(parameter: &Parameter, value: &Value) -> String {
    let Parameter { name, style, explode, .. } = parameter;
    let parts = parts(value, if *explode { "=" } else { "," });
    match style {
        Style::Json => escape(&value.to_string()),
        Style::Label => format!(".{}", parts.join(if *explode { "." } else { "," })),
        Style::Matrix => {
            let mut pairs = Vec::new();
            query_pairs(name, value, Style::Plain, *explode, &mut pairs);
            format!(";{}", pairs.join(";"))
        }
        _ => parts.join(","),
    }
}

fn query_pairs(name: &str, value: &Value, style: Style, explode: bool, pairs: &mut Vec<String>) {
    let key = escape(name);
    match (value, style) {
        (Value::Null, _) => {}
        (_, Style::Json) => pairs.push(format!("{key}={}", escape(&value.to_string()))),
        (Value::Object(fields), Style::DeepObject) => {
            for (field, value) in fields {
                query_pairs(&format!("{name}[{field}]"), value, style, true, pairs);
            }
        }
        (Value::Object(_), _) if explode => pairs.extend(parts(value, "=")),
        _ if explode => pairs.extend(parts(value, ",").iter().map(|part| format!("{key}={part}"))),
        (_, Style::SpaceDelimited) => {
            pairs.push(format!("{key}={}", parts(value, "%20").join("%20")))
        }
        (_, Style::PipeDelimited) => {
            pairs.push(format!("{key}={}", parts(value, "%7C").join("%7C")))
        }
        _ => pairs.push(format!("{key}={}", parts(value, ",").join(","))),
    }
}

/// The encoded items of a list, the fields of an object, or one scalar.
fn parts(value: &Value, between_key_and_value: &str) -> Vec<String> {
    let scalar = |value: &Value| escape(&text(value));
    match value {
        Value::Array(items) => items.iter().map(scalar).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| [escape(key), scalar(value)].join(between_key_and_value))
            .collect(),
        other => vec![scalar(other)],
    }
}

/// A string as it is, and anything else as JSON.
pub(super) fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn escape(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}
