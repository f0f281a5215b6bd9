//! Reading a server's URL, as far as the core must. Whoever connects to it parses it again.
//!
//! The `url` crate would bring some 25 others, for host names that the core never looks up.

use fluent_uri::Iri;
use percent_encoding::{AsciiSet, utf8_percent_encode};

use crate::likeness::is_invisible;

/// What HTTP clients accept in a path, and RFC 3987 does not.
const TOLERATED: &AsciiSet = &AsciiSet::EMPTY
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// A URL that has a host, in its normal form and without its query.
pub(crate) struct WebUrl {
    /// The scheme and the host, with the port unless it is the default.
    pub(crate) origin: String,
    pub(crate) path: String,
}

impl WebUrl {
    /// It refuses what clients would first repair, such as `https:host` or a backslash, so that it
    /// never finds another host than they do.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let base = text.trim_ascii().split(['?', '#']).next()?;
        let encoded = utf8_percent_encode(base, TOLERATED).to_string();
        let url = Iri::parse(encoded.as_str()).ok()?.normalize();
        let authority = url.authority()?;
        let host = authority.host();
        if host.is_empty() || host.contains(|letter| letter == '%' || is_invisible(letter)) {
            return None;
        }
        let mut origin = format!("{}://{host}", url.scheme().as_str());
        if let Some(port) = authority.port_to_u16().ok()? {
            origin = format!("{origin}:{port}");
        }
        let path = if url.path().is_empty() { "/" } else { url.path().as_str() };
        // Normalizing has decoded what is not ASCII, which may be invisible.
        let path = utf8_percent_encode(path, &AsciiSet::EMPTY).to_string();
        Some(Self { origin, path })
    }
}

/// Whether the scheme is `http` or `https`.
pub(crate) fn is_http(text: &str) -> bool {
    let (scheme, _) = text.trim_ascii().split_once(':').unwrap_or_default();
    ["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known))
}

/// Whether a client finds a user name or a password in an HTTP URL, even one that it must repair.
pub(crate) fn has_user(text: &str) -> bool {
    let (_, rest) = text.split_once(':').unwrap_or_default();
    let rest = rest.trim_start_matches(['/', '\\', '\t', '\r', '\n']);
    let authority = rest.split(['/', '\\', '?', '#']).next().unwrap_or_default();
    authority.rsplit_once('@').is_some_and(|(user, _)| !matches!(user, "" | ":"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_url_as_a_client_does() {
        for text in [
            "https://rooms.example",
            " HTTPS://Rooms.Example:443/a/../mcp?key=[1]&off=5%#top ",
            "https://@rooms.example/%E2%80%AE/räume?owner=ada@acme.example",
            "http://[::1]:8080/a b/{id}",
            "https://ada:secret@rooms.example:8443/mcp",
        ] {
            let ours = WebUrl::parse(text).unwrap();
            let theirs = url::Url::parse(text).unwrap();
            assert_eq!(ours.origin, theirs.origin().ascii_serialization());
            assert_eq!(ours.path, theirs.path());
            assert_eq!(has_user(text), theirs.password().is_some());
        }
        assert_eq!(WebUrl::parse("https://räume.example").unwrap().origin, "https://räume.example");
        let hosts = ["", "a b", "a<b", "a%2Fb", "a\u{202e}b", "a:70000", "a:b"];
        for text in hosts.map(|host| format!("https://{host}/")).iter().chain([&"a.example".into()])
        {
            assert!(WebUrl::parse(text).is_none(), "{text}");
        }
    }

    #[test]
    fn no_spelling_hides_a_password() {
        let pieces = ["", "/", "\\", "\t", "\n", " ", "%2F", "@", ":", "?", "#", "a"];
        let mut starts = vec!["https:".to_owned()];
        for _ in 0..4 {
            let longer = |start: &String| pieces.map(|piece| format!("{start}{piece}"));
            starts = starts.iter().flat_map(longer).collect();
        }
        for text in starts.iter().map(|start| format!("{start}ada:secret@rooms.example/mcp")) {
            if url::Url::parse(&text).is_ok_and(|url| url.password().is_some()) {
                assert!(has_user(&text), "{text:?}");
            }
        }
    }
}
