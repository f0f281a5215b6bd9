//! Secrets in a URL, such as `?api_key=…`. Records hold `***` in their place.
//!
//! A parameter is a secret if its name says so, or if its value looks like a generated key. So
//! is a path segment that looks like one, unless the segment before it names an identifier.
//!
//! ```
//! use capability_core::url_secrets;
//!
//! let url = "https://search.example/mcp?region=eu&apiKey=hunter2";
//! assert_eq!(url_secrets::mask(url), "https://search.example/mcp?region=eu&apiKey=***");
//! ```

use std::ops::Range;

const MASK: &str = "***";
const SECRET_NAMES: [&str; 6] = ["code", "config", "k", "pass", "pat", "sig"];
const SECRET_ENDINGS: [&str; 15] = [
    "auth",
    "authorization",
    "bearer",
    "credential",
    "credentials",
    "jwt",
    "key",
    "passwd",
    "password",
    "pwd",
    "secret",
    "session",
    "sessionid",
    "signature",
    "token",
];
/// Names that end so identify something, however random their values look.
const IDENTIFIER_ENDINGS: [&str; 6] = ["id", "org", "project", "ref", "tenant", "workspace"];
/// What follows one of these in a path, or its plural, is an identifier.
const IDENTIFIER_SEGMENTS: [&str; 9] = [
    "account",
    "environment",
    "id",
    "org",
    "organization",
    "project",
    "team",
    "tenant",
    "workspace",
];
const MIN_GENERATED_BYTES: usize = 20;

/// The URL with `***` in place of each secret.
pub fn mask(url: &str) -> String {
    let mut masked = String::new();
    let mut copied = 0;
    for place in places(url) {
        masked.extend([&url[copied..place.start], MASK]);
        copied = place.end;
    }
    masked + &url[copied..]
}

/// The secrets that the URL holds in clear, as they are written.
pub fn in_clear(url: &str) -> Vec<&str> {
    places(url).map(|place| &url[place]).filter(|value| *value != MASK).collect()
}

/// Whether a secret has been taken out of the URL.
pub fn is_masked(url: &str) -> bool {
    places(url).any(|place| url[place] == *MASK)
}

/// Whether the URL has a secret, masked or not.
pub(crate) fn has_any(url: &str) -> bool {
    places(url).next().is_some()
}

/// Works on the text, so that the rest of the URL stays as its author wrote it.
fn places(url: &str) -> impl Iterator<Item = Range<usize>> {
    let before_fragment = url.split('#').next().unwrap_or_default();
    let (base, query) = before_fragment.split_once('?').unwrap_or((before_fragment, ""));
    let mut start = base.len() + 1;
    let in_query = query.split('&').filter_map(move |pair| {
        let end = start + pair.len();
        start = end + 1;
        let (name, value) = pair.split_once('=').unwrap_or(("", pair));
        is_secret(name, value).then(|| end - value.len()..end)
    });
    places_in_path(base).chain(in_query)
}

fn places_in_path(base: &str) -> impl Iterator<Item = Range<usize>> {
    let after_scheme = base.split_once("://").map_or(base, |(_, rest)| rest);
    let (_, path) = after_scheme.split_once('/').unwrap_or_default();
    let mut start = base.len() - path.len();
    let mut previous = "";
    path.split('/').filter_map(move |segment| {
        let place = start..start + segment.len();
        start = place.end + 1;
        let name = std::mem::replace(&mut previous, segment).trim_end_matches('s');
        let is_identifier = IDENTIFIER_SEGMENTS.iter().any(|word| name.eq_ignore_ascii_case(word));
        let decoded = percent_encoding::percent_decode_str(segment).decode_utf8_lossy();
        let is_key = looks_generated(&decoded) && !is_words(&decoded) && !is_identifier;
        (segment == MASK || is_key).then_some(place)
    })
}

/// Whether it is a name such as `sales-reports-2024-v2`, whose parts hardly mix letters and digits.
pub(crate) fn is_words(segment: &str) -> bool {
    const SHORT_WORD: usize = 5;
    let is_word = |word: &str| {
        let runs = word.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        word.len() <= SHORT_WORD || (word.len() < MIN_GENERATED_BYTES && runs.count() <= 2)
    };
    let is_hex = segment.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    !is_hex && segment.split(['-', '_', '.']).all(is_word)
}

fn is_secret(name: &str, value: &str) -> bool {
    if matches!(value, "" | "true" | "false") {
        return false;
    }
    let decoded = percent_encoding::percent_decode_str(name).decode_utf8_lossy();
    let mut name = decoded.to_ascii_lowercase();
    name.retain(|letter| letter.is_ascii_alphabetic());
    let ends_with_any = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    value == MASK
        || SECRET_NAMES.contains(&name.as_str())
        || ends_with_any(&SECRET_ENDINGS)
        || (looks_generated(value) && !ends_with_any(&IDENTIFIER_ENDINGS))
}

pub(crate) fn looks_generated(value: &str) -> bool {
    value.len() >= MIN_GENERATED_BYTES
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~%+/=".contains(&byte))
        && value.bytes().filter(u8::is_ascii_digit).count() >= 3
        && value.bytes().any(|byte| byte.is_ascii_alphabetic())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_in_the_path_is_masked_and_a_name_is_not() {
        const UUID: &str = "123e4567-e89b-42d3-a456-426614174000";
        for key in ["SEKRET3a8f7d6c5b4a39281706f5e4", "fc-9f8e7d6c5b4a3928170%3D", UUID] {
            for (rest, masked) in [("", ""), ("/mcp?key=a#b", "/mcp?key=***#b")] {
                let url = format!("https://a.example/s/{key}{rest}");
                assert_eq!(in_clear(&url)[0], key);
                let url = mask(&url);
                assert_eq!(url, format!("https://a.example/s/***{masked}"));
                assert!(is_masked(&url) && in_clear(&url).is_empty(), "{url}");
            }
        }
        for url in [
            &format!("https://a.example/tenants/{UUID}/mcp"),
            &format!("https://{UUID}.example"),
            "https://a.example/k8s-sales-reports-2024-v2/mcp",
            "https://a.example/%E6%97%A5%E6%9C%AC%E8%AA%9E/mcp",
        ] {
            assert!(!has_any(url), "{url}");
        }
    }

    #[test]
    fn secrets_are_masked_and_nothing_else_changes() {
        for (query, masked) in [
            ("api_key=a", "api_key=***"),
            ("é=ü&tavilyApiKey=a=b&x=1#top", "é=ü&tavilyApiKey=***&x=1#top"),
            ("Access-Token=a&&sig=b%2F", "Access-Token=***&&sig=***"),
            ("api%5Fke%79=a", "api%5Fke%79=***"),
            ("x=9f8e7d6c5b4a39281706f5e4", "x=***"),
            ("9f8e7d6c5b4a39281706f5e4", "***"),
        ] {
            let url = mask(&format!("https://a.example/mcp?{query}"));
            assert_eq!(url, format!("https://a.example/mcp?{masked}"));
            assert!(is_masked(&url) && in_clear(&url).is_empty(), "{url}");
        }
        for rest in [
            "",
            "?",
            "?login",
            "?key=",
            "?keyword=a&author=b&auth=true",
            "#a?key=b",
            "?toolsets=repos,issues,s3,ec2,route53",
            "?project_id=9f8e7d6c5b4a39281706f5e4",
        ] {
            assert!(!has_any(&format!("https://a.example/mcp{rest}")), "{rest}");
        }
    }
}
