//! The families of media types that bodies are written in.

/// In order of preference, where an operation takes several.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Media {
    Json,
    Form,
    Multipart,
    /// Anything else, which the agent writes as a string.
    Text,
}

impl Media {
    pub(super) fn of(content_type: &str) -> Self {
        let essence = content_type.split(';').next().unwrap_or_default().trim().to_lowercase();
        match essence.as_str() {
            "application/x-www-form-urlencoded" => Self::Form,
            "multipart/form-data" => Self::Multipart,
            "*/*" | "application/*" => Self::Json,
            other if other.ends_with("/json") || other.ends_with("+json") => Self::Json,
            _ => Self::Text,
        }
    }
}
