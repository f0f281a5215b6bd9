//! Why a REST catalog could not be set up.

/// Why a document or base URL was refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RestError {
    /// The document is larger than [`RestLimits::max_document_bytes`](crate::RestLimits).
    #[error("the OpenAPI document is larger than the limit of {limit} bytes (max_document_bytes)")]
    #[non_exhaustive]
    TooLarge {
        /// The limit, in bytes.
        limit: usize,
    },
    /// The document is not JSON or YAML, or is nested too deeply.
    #[error("the OpenAPI document is not valid {format}: {cause}")]
    #[non_exhaustive]
    Syntax {
        /// `JSON` or `YAML`.
        format: &'static str,
        /// What the parser found, and where.
        cause: String,
    },
    /// The document has no `openapi` field.
    #[error("this is not an OpenAPI document: it has no `openapi` field, such as \"3.1.0\"")]
    NotOpenApi,
    /// The document is of another version.
    #[error("OpenAPI {found} is not supported; convert the document to 3.0 or 3.1")]
    #[non_exhaustive]
    UnsupportedVersion {
        /// The version that it states.
        found: String,
    },
    /// The base URL is not one.
    #[error("the API's base URL must start with https:// or http:// and name a host")]
    InvalidBaseUrl,
}
