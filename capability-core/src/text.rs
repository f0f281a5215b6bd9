//! Rules for the names and paths that people type.

use std::borrow::Cow;

use unicode_segmentation::UnicodeSegmentation;

pub(crate) use crate::likeness::same_name;
use crate::web_url::{WebUrl, has_user, is_http};
use crate::{Error, MAX_ID_BYTES};

const MAX_PATH_BYTES: usize = 4096;

/// The text after its byte order mark, for a parser. Content is stored and served with the mark.
pub fn without_bom(mut text: &str) -> &str {
    // A tool that does not know of the mark may add a second one.
    while let Some((_, length)) = encoding_rs::Encoding::for_bom(text.as_bytes()) {
        text = &text[length..];
    }
    text
}

pub(crate) fn check_name(field: &'static str, name: &str) -> Result<(), Error> {
    if name.trim().is_empty() {
        Err(Error::invalid(field, "it is blank"))
    } else if name.len() > MAX_ID_BYTES {
        Err(Error::invalid(field, format!("it is longer than {MAX_ID_BYTES} bytes")))
    } else if name.chars().any(char::is_control) {
        Err(Error::invalid(field, "it holds a control character"))
    } else {
        Ok(())
    }
}

/// Checks a URL that is stored and shown in clear. The message never repeats it.
pub(crate) fn check_open_url(field: &'static str, text: &str) -> Result<(), Error> {
    let problem = match WebUrl::parse(text) {
        _ if !is_http(text) => "it must start with https:// or http://",
        None => "write it as https://HOST:PORT/PATH, and percent-encode special characters",
        Some(_) if has_user(text) => "it holds a user name or password; store a credential instead",
        Some(_) => return Ok(()),
    };
    Err(Error::invalid(field, problem))
}

pub(crate) fn check_path(path: &str) -> Result<(), Error> {
    if path.len() > MAX_PATH_BYTES {
        Err(Error::invalid("path", format!("it is longer than {MAX_PATH_BYTES} bytes")))
    } else if path.split('/').any(|part| matches!(part, "" | "." | "..")) {
        let rule = "is not a path inside the plugin, such as skills/review/SKILL.md";
        Err(Error::invalid("path", format!("{path:?} {rule}")))
    } else {
        Ok(())
    }
}

/// With single spaces between its words, at least as far as `bytes`.
pub(crate) fn one_line(text: &str, bytes: usize) -> Cow<'_, str> {
    let is_printable = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    if is_printable && !text.contains("  ") {
        return text.trim().into();
    }
    let mut line = String::new();
    for word in text.split_whitespace() {
        if line.len() > bytes {
            break;
        }
        line.extend([if line.is_empty() { "" } else { " " }, word]);
    }
    line.into()
}

/// At most `limit` characters and an ellipsis, cut between graphemes.
pub(crate) fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    let cut = if text.len() > limit { text.char_indices().nth(limit) } else { None };
    let Some((cut, _)) = cut else { return text.into() };
    let end = if text.as_bytes()[..=cut].is_ascii() {
        cut
    } else {
        let starts = text.grapheme_indices(true).map(|(start, _)| start);
        starts.take_while(|start| *start <= cut).last().unwrap_or(0)
    };
    format!("{}…", text[..end].trim_end()).into()
}

/// A digest that a rename or a change of white space leaves as it is; `None` for blank bytes.
pub(crate) fn fingerprint(bytes: &[u8]) -> Option<crate::Digest> {
    let lines = bytes.split(|byte| *byte == b'\n').filter(|line| !line.starts_with(b"name:"));
    let kept: Vec<u8> =
        lines.flatten().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
    (!kept.is_empty()).then(|| crate::Digest::of_parts([kept]))
}

/// How many characters a text has once they are decomposed, or `None` as soon as that passes a
/// limit. One character can become 18.
pub fn normalized_chars(text: &str, limit: usize) -> Option<usize> {
    if text.is_ascii() {
        return (text.len() <= limit).then_some(text.len());
    }
    text.chars().try_fold(0, |mut count, letter| {
        unicode_normalization::char::decompose_compatible(letter, |_| count += 1);
        (count <= limit).then_some(count)
    })
}
