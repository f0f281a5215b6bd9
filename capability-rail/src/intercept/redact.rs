//! Taking text that fits a pattern out of results.

use std::borrow::Cow;

use async_trait::async_trait;
use capability_core::{Digest, Execution, Failure};
use regex_lite::{NoExpand, Regex};
use serde_json::Value;

use super::{Call, Interceptor, Next};

const MASK: &str = "[redacted]";

/// Replaces each match of some patterns with `[redacted]`: in the keys, strings and numbers of a
/// result, in a text and its text files, and in the message of a failure. Binary data is left as it is.
///
/// ```
/// let cards = capability_rail::Redact::new([r"\b\d{16}\b"])?;
/// # Ok::<(), capability_rail::InvalidPattern>(())
/// ```
#[derive(Debug, Clone)]
pub struct Redact {
    patterns: Vec<Regex>,
}

/// A pattern of [`Redact`] is not a regular expression.
#[derive(Debug, Clone, thiserror::Error)]
#[error("pattern {number} is not a regular expression: {problem}")]
pub struct InvalidPattern {
    number: usize,
    problem: String,
}

impl Redact {
    /// From regular expressions, in the syntax of the `regex-lite` crate.
    ///
    /// # Errors
    ///
    /// [`InvalidPattern`], which does not repeat the pattern, since it may be the secret itself.
    pub fn new(
        patterns: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, InvalidPattern> {
        let compiled = patterns.into_iter().zip(1..).map(|(pattern, number)| {
            Regex::new(pattern.as_ref())
                .map_err(|error| InvalidPattern { number, problem: error.to_string() })
        });
        Ok(Self { patterns: compiled.collect::<Result<_, _>>()? })
    }

    /// Says whether it changed the text.
    fn text(&self, text: &mut String) -> bool {
        let mut changed = false;
        for pattern in &self.patterns {
            if let Cow::Owned(redacted) = pattern.replace_all(text, NoExpand(MASK)) {
                *text = redacted;
                changed = true;
            }
        }
        changed
    }

    fn json(&self, value: &mut Value) {
        match value {
            Value::String(text) => _ = self.text(text),
            Value::Number(number) => {
                let mut text = number.to_string();
                if self.text(&mut text) {
                    *value = text.into();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(fields) => {
                for (mut key, mut field) in std::mem::take(fields) {
                    self.json(&mut field);
                    self.text(&mut key);
                    fields.insert(key, field);
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// An MCP result, but for the base64 of its images, sounds and binary resources.
    fn upstream(&self, result: &mut Value) {
        let blocks = result["content"].as_array().into_iter().flatten().enumerate();
        let places = blocks.filter_map(|(index, block)| match block["type"].as_str()? {
            "image" | "audio" => Some(format!("/content/{index}/data")),
            "resource" => Some(format!("/content/{index}/resource/blob")),
            _ => None,
        });
        let places: Vec<_> = places.collect();
        let binary: Vec<_> =
            places.iter().map(|place| result.pointer_mut(place).map(Value::take)).collect();
        self.json(result);
        for (place, data) in places.iter().zip(binary) {
            if let Some((slot, data)) = result.pointer_mut(place).zip(data) {
                *slot = data;
            }
        }
    }

    /// A client may check a text against its digest.
    fn content(&self, content: &mut Option<String>, digest: &mut Option<Digest>) {
        if let Some(text) = content
            && self.text(text)
        {
            *digest = Some(Digest::of(text));
        }
    }

    fn execution(&self, execution: &mut Execution) {
        match execution {
            Execution::Payload(payload) => {
                self.content(&mut payload.content, &mut payload.digest);
                self.content(&mut payload.source, &mut payload.digest);
                self.text(&mut payload.description);
                payload
                    .definition
                    .iter_mut()
                    .chain(&mut payload.server_spec)
                    .for_each(|json| self.json(json));
            }
            Execution::File(file) if file.encoding == Some("utf-8") => {
                self.content(&mut file.content, &mut file.digest)
            }
            Execution::Json(json) | Execution::JsonError(json) => self.json(json),
            Execution::Upstream(result) => self.upstream(result),
            _ => {}
        }
    }
}

#[async_trait]
impl Interceptor for Redact {
    async fn intercept(&self, call: Call, next: Next) -> Result<Execution, Failure> {
        let mut outcome = next.run(call).await;
        match &mut outcome {
            Ok(execution) => self.execution(execution),
            Err(failure) => _ = [&mut failure.message, &mut failure.hint].map(|it| self.text(it)),
        }
        outcome
    }
}
