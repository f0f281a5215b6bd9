//! The YAML block that opens a Markdown file.

use serde_json::{Map, Value};

/// The front matter of a Markdown file, and the text after it.
#[derive(Debug, Clone, Default)]
pub struct FrontMatter<'a> {
    fields: Map<String, Value>,
    body: &'a str,
}

impl<'a> FrontMatter<'a> {
    /// Reads a file. One without valid front matter has no fields.
    pub fn parse(text: &'a str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let block = text.strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
        let (yaml, body) = block.unwrap_or(("", text));
        Self { fields: serde_saphyr::from_str(yaml).unwrap_or_default(), body }
    }

    /// The `name` field.
    pub fn name(&self) -> Option<String> {
        self.text("name")
    }

    /// The `description` field.
    pub fn description(&self) -> Option<String> {
        self.text("description")
    }

    /// The `argument-hint` field.
    pub fn argument_hint(&self) -> Option<String> {
        self.text("argument-hint")
    }

    /// Whether `disable-model-invocation` is true.
    pub fn user_invoked_only(&self) -> bool {
        self.fields.get("disable-model-invocation") == Some(&Value::Bool(true))
    }

    /// The text after the front matter.
    pub fn body(&self) -> &'a str {
        self.body
    }

    fn text(&self, key: &str) -> Option<String> {
        self.fields.get(key)?.as_str().map(str::to_owned)
    }
}
