//! Turns a document's schema into JSON Schema 2020-12 that needs nothing outside itself.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::reference::{follow, target};
use super::syntax::is_true;

/// Writing references out in place can grow exponentially. Past these limits, each is written
/// once, under `$defs`.
const INLINE_BYTES: usize = 16 << 10;
const INLINE_REFERENCES: usize = 16;

/// References are written out in place, which agents read best. One that is part of a cycle, and
/// all of a large schema's, point into `$defs`.
pub(super) fn standalone(root: &Value, schema: &Value, bytes: usize) -> Option<Value> {
    let attempt = |inline, bytes_left| {
        Bundler {
            root,
            inline,
            bytes_left,
            open: Vec::new(),
            names: HashMap::new(),
            queue: Vec::new(),
        }
        .bundle(schema)
    };
    attempt(true, bytes.min(INLINE_BYTES)).or_else(|| attempt(false, bytes))
}

struct Bundler<'a> {
    root: &'a Value,
    inline: bool,
    /// Roughly how many more bytes may be written.
    bytes_left: usize,
    /// The references being written out in place.
    open: Vec<&'a str>,
    /// The name under `$defs` of each reference that has one.
    names: HashMap<&'a str, String>,
    queue: Vec<(&'a str, &'a Value)>,
}

impl<'a> Bundler<'a> {
    fn bundle(mut self, schema: &'a Value) -> Option<Value> {
        let mut bundled = self.convert(schema)?;
        let mut definitions = Map::new();
        while let Some((reference, schema)) = self.queue.pop() {
            self.open = vec![reference];
            definitions.insert(self.names.get(reference)?.clone(), self.convert(schema)?);
        }
        if let Some(fields) = bundled.as_object_mut().filter(|_| !definitions.is_empty()) {
            fields.insert("$defs".into(), definitions.into());
        }
        Some(bundled)
    }

    fn convert(&mut self, schema: &'a Value) -> Option<Value> {
        self.spend(2)?;
        let Some(fields) = schema.as_object() else {
            return Some((*schema != false && *schema != "false").into());
        };
        let mut out = Map::new();
        for (keyword, value) in fields {
            if let Some(converted) = self.keyword(schema, keyword, value)? {
                self.spend(keyword.len() + 4)?;
                out.insert(keyword.clone(), converted);
            }
        }
        modernize(schema, &mut out);
        let Some(reference) = schema["$ref"].as_str() else { return Some(out.into()) };
        Some(match self.reference(reference)? {
            Value::Object(mut referred)
                if out.keys().all(|key| {
                    key == "description" || key == "type" && referred.get(key) == out.get(key)
                }) =>
            {
                referred.extend(out);
                referred.into()
            }
            referred if out.is_empty() => referred,
            referred => json!({"allOf": [referred, out]}),
        })
    }

    /// The outer `None` is for running out of room, and the inner for a keyword that is dropped.
    fn keyword(
        &mut self,
        schema: &'a Value,
        keyword: &str,
        value: &'a Value,
    ) -> Option<Option<Value>> {
        Some(match keyword {
            "items"
            | "additionalProperties"
            | "not"
            | "if"
            | "then"
            | "else"
            | "contains"
            | "propertyNames"
            | "unevaluatedItems"
            | "unevaluatedProperties" => Some(self.convert(value)?),
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => {
                let each =
                    value.as_array().into_iter().flatten().map(|branch| self.convert(branch));
                let branches: Vec<_> = each.collect::<Option<_>>()?;
                (!branches.is_empty()).then(|| branches.into())
            }
            "properties" | "patternProperties" | "dependentSchemas" => {
                let each = value.as_object().into_iter().flatten().map(|(name, schema)| {
                    self.spend(name.len() + 4)?;
                    Some((name.clone(), self.convert(schema)?))
                });
                Some(Value::Object(each.collect::<Option<_>>()?))
            }
            "required" => {
                // A property that only the server writes is required only in responses.
                let is_sent = |name: &&str| {
                    !follow(self.root, &schema["properties"][*name])
                        .is_some_and(|property| is_true(&property["readOnly"]))
                };
                let names = value.as_array().into_iter().flatten().filter_map(Value::as_str);
                let names: Vec<_> = names.filter(is_sent).collect();
                self.spend(names.iter().map(|name| name.len() + 3).sum())?;
                (!names.is_empty()).then(|| names.into())
            }
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
            | "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
            | "maxProperties" | "minContains" | "maxContains" => number(value),
            "uniqueItems" | "readOnly" | "deprecated" => is_true(value).then_some(true.into()),
            "type" | "enum" | "const" | "pattern" | "format" | "default" | "description"
            | "dependentRequired" | "contentMediaType" | "contentEncoding" => {
                self.spend(value.to_string().len())?;
                Some(value.clone())
            }
            _ => None,
        })
    }

    /// A reference that leads nowhere admits anything; reading the document has warned of it.
    fn reference(&mut self, reference: &'a str) -> Option<Value> {
        let found =
            target(self.root, reference).filter(|schema| follow(self.root, schema).is_some());
        let Some(schema) = found else { return Some(json!({})) };
        let is_outermost = self.open.is_empty() && self.names.is_empty();
        if (self.inline || is_outermost) && !self.open.contains(&reference) {
            if self.open.len() == INLINE_REFERENCES {
                return None;
            }
            self.open.push(reference);
            let converted = self.convert(schema);
            self.open.pop();
            return converted;
        }
        let number = self.names.len() + 1;
        let name = self.names.entry(reference).or_insert_with(|| {
            self.queue.push((reference, schema));
            let last = reference.rsplit('/').next().unwrap_or_default();
            format!("{}_{number}", last.replace(|c: char| !c.is_ascii_alphanumeric(), ""))
        });
        let pointer = format!("#/$defs/{name}");
        self.spend(pointer.len() + 9)?;
        Some(json!({"$ref": pointer}))
    }

    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.bytes_left = self.bytes_left.checked_sub(bytes)?;
        Some(())
    }
}

/// Rewrites the two things that OpenAPI 3.0 says differently from JSON Schema.
fn modernize(schema: &Value, out: &mut Map<String, Value>) {
    if let Some(kind) = out.get_mut("type").filter(|kind| kind.is_string())
        && is_true(&schema["nullable"])
        && *kind != "null"
    {
        *kind = json!([kind, "null"]);
    }
    for (exclusive, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if is_true(&schema[exclusive])
            && let Some(limit) = out.remove(bound)
        {
            out.insert(exclusive.into(), limit);
        }
    }
}

fn number(value: &Value) -> Option<Value> {
    let quoted = || value.as_str()?.parse().ok();
    value.as_number().cloned().or_else(quoted).map(Value::Number)
}
