//! Encodes request bodies, and turns responses into results for the agent.

use base64::Engine;
use capability_rail::{Digest, Execution};
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response};
use serde_json::{Value, json};

use super::media::Media;
use super::openapi::RequestBody;
use super::target::{form, text};

pub(super) fn encode(declared: &RequestBody, value: &Value) -> (HeaderValue, String) {
    let content_type = declared.content_type.clone();
    match declared.media {
        Media::Json => (content_type, value.to_string()),
        Media::Form => (content_type, form(value)),
        Media::Text => (content_type, text(value)),
        Media::Multipart => {
            // No field can contain the digest of all the fields, so none can forge a boundary.
            let boundary = Digest::of_json(value).hex();
            let with_boundary = format!("multipart/form-data; boundary={boundary}").parse();
            (with_boundary.unwrap_or(content_type), multipart(value, &boundary))
        }
    }
}

fn multipart(fields: &Value, boundary: &str) -> String {
    let mut body = String::new();
    for (name, value) in fields.as_object().into_iter().flatten() {
        let name = name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
        for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            let kind = if item.is_object() { "Content-Type: application/json\r\n" } else { "" };
            let disposition = format!("Content-Disposition: form-data; name=\"{name}\"");
            body += &format!("--{boundary}\r\n{disposition}\r\n{kind}\r\n{}\r\n", text(item));
        }
    }
    body + &format!("--{boundary}--\r\n")
}

/// `{status, contentType, body}`, with `encoding` where the body is not text.
pub(super) fn present(response: Response<Vec<u8>>) -> Execution {
    let (head, bytes) = response.into_parts();
    let content_type = head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let mut result = json!({"status": head.status.as_u16(), "contentType": content_type});
    result["body"] = match String::from_utf8(bytes) {
        Ok(text) if text.is_empty() => Value::Null,
        Ok(text) if content_type.map(Media::of) == Some(Media::Json) => {
            let (json, _) = encoding_rs::UTF_8.decode_with_bom_removal(text.as_bytes());
            serde_json::from_str(&json).unwrap_or_else(|_| text.as_str().into())
        }
        Ok(text) => text.into(),
        Err(binary) => {
            result["encoding"] = "base64".into();
            base64::prelude::BASE64_STANDARD.encode(binary.as_bytes()).into()
        }
    };
    if head.status.as_u16() >= 400 { Execution::JsonError(result) } else { Execution::Json(result) }
}
