//! Reads an OpenAPI document into operations.

mod naming;
mod operation;
mod reference;
mod schema;
mod syntax;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use http::Method;
use serde_json::Value;

pub use operation::{Audience, RestOperation};
pub(super) use operation::{Parameter, RequestBody, Style};

use super::error::RestError;
use super::limits::RestLimits;

const METHODS: [(&str, Method); 8] = [
    ("get", Method::GET),
    ("put", Method::PUT),
    ("post", Method::POST),
    ("delete", Method::DELETE),
    ("options", Method::OPTIONS),
    ("head", Method::HEAD),
    ("patch", Method::PATCH),
    ("trace", Method::TRACE),
];

/// An OpenAPI 3.0 or 3.1 document. Nothing that it refers to is fetched.
#[derive(Clone)]
pub struct OpenApi {
    root: Arc<Value>,
    operations: Vec<RestOperation>,
    warnings: Vec<String>,
}

impl OpenApi {
    /// Keeps for admins each operation whose audience the document does not state.
    #[cfg(feature = "rest")]
    pub(super) fn closed_by_default(mut self) -> Self {
        for operation in &mut self.operations {
            operation.default_audience = Audience::Admins;
        }
        self
    }

    /// Reads a document in JSON or YAML, within the default limits.
    ///
    /// # Errors
    ///
    /// If it is too large, malformed or of another version. A faulty operation is not an error: it
    /// is left out and named in [`warnings`](Self::warnings).
    pub fn parse(text: &str) -> Result<Self, RestError> {
        Self::parse_within(text, &RestLimits::default())
    }

    /// Reads a document in JSON or YAML.
    ///
    /// # Errors
    ///
    /// As for [`parse`](Self::parse).
    pub fn parse_within(text: &str, limits: &RestLimits) -> Result<Self, RestError> {
        if text.len() > limits.max_document_bytes {
            return Err(RestError::TooLarge { limit: limits.max_document_bytes });
        }
        let root = syntax::parse(text)?;
        syntax::check_version(&root)?;
        let mut warnings: BTreeSet<String> = reference::unresolved(&root)
            .map(|target| format!("$ref {target:?} is not in this document, and is not followed"))
            .collect();
        let mut operations = Vec::new();
        let paths = root["paths"].as_object().into_iter().flatten();
        for (path, item) in paths.filter(|(path, _)| !path.starts_with("x-")) {
            let Some(item) = reference::follow(&root, item) else { continue };
            for (key, method) in METHODS {
                let Some(fields) = item.get(key) else { continue };
                let place = format!("{method} {path}");
                let mut warn = |text: String| _ = warnings.insert(format!("{place}: {text}"));
                match RestOperation::read(&root, method, path, item, fields, &mut warn) {
                    Ok(operation) => operations.push(operation),
                    Err(reason) => warn(format!("left out, because {reason}")),
                }
            }
        }
        naming::make_unique(&mut operations, &mut warnings);
        if operations.is_empty() {
            warnings.insert("the document has no operations under `paths`".into());
        }
        Ok(Self { root: root.into(), operations, warnings: warnings.into_iter().collect() })
    }

    /// The API's title.
    pub(super) fn title(&self) -> &str {
        self.root["info"]["title"].as_str().unwrap_or_default()
    }

    /// Its operations, by name.
    pub fn operations(&self) -> &[RestOperation] {
        &self.operations
    }

    /// What was left out, renamed or cannot be sent, for the admin to read.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.operations.binary_search_by(|operation| operation.name().cmp(name)).ok()
    }

    /// The path of the first server, with its variables at their defaults.
    pub(super) fn base_path(&self) -> String {
        let server = &self.root["servers"][0];
        let variables = server["variables"].as_object().into_iter().flatten();
        let mut url = server["url"].as_str().unwrap_or_default().to_owned();
        for (name, variable) in variables {
            let default = variable["default"].as_str().unwrap_or_default();
            url = url.replacen(&format!("{{{name}}}"), default, 1);
        }
        let joined = url::Url::parse("http://localhost/").and_then(|root| root.join(&url));
        joined.map(|url| url.path().trim_end_matches('/').to_owned()).unwrap_or_default()
    }

    /// A schema from this document as JSON Schema with no outside references. `None` if that takes
    /// more than about `bytes`.
    pub(super) fn standalone(&self, schema: &Value, bytes: usize) -> Option<Value> {
        schema::standalone(&self.root, schema, bytes)
    }
}

impl fmt::Debug for OpenApi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OpenApi")
            .field("title", &self.title())
            .field("operations", &self.operations.len())
            .finish_non_exhaustive()
    }
}
