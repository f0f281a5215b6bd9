//! The names that the endpoint answers to, which keep a foreign page from reaching it by DNS
//! rebinding.

use http::Uri;
use http::header::{HOST, ORIGIN};
use http::request::Parts;
use http::uri::Authority;

type Predicate = dyn Fn(&str) -> bool + Send + Sync;

pub(super) struct Hosts {
    patterns: Vec<Pattern>,
    predicates: Vec<Box<Predicate>>,
    /// Origins with a wildcard, by scheme. rmcp checks the others.
    origins: Vec<(String, Pattern)>,
}

/// A name, `*.name` or `*`, on one port or on any.
struct Pattern {
    name: String,
    port: Option<u16>,
}

impl Hosts {
    pub(super) fn loopback() -> Self {
        let patterns = ["localhost", "127.0.0.1", "::1"].map(Pattern::new).into();
        Self { patterns, predicates: Vec::new(), origins: Vec::new() }
    }

    pub(super) fn allow(&mut self, pattern: &str) {
        self.patterns.push(Pattern::new(pattern));
    }

    pub(super) fn allow_if(&mut self, predicate: Box<Predicate>) {
        self.predicates.push(predicate);
    }

    pub(super) fn allow_origins(&mut self, scheme: &str, pattern: &str) {
        self.origins.push((scheme.to_ascii_lowercase(), Pattern::new(pattern)));
    }

    pub(super) fn has_host_of(&self, request: &Parts) -> bool {
        // HTTP/2 has the host in the URI.
        let authority = match request.headers.get(HOST) {
            Some(header) => Authority::try_from(header.as_bytes()).ok(),
            None => request.uri.authority().cloned(),
        };
        authority.is_some_and(|authority| {
            let name = normalized(authority.host());
            self.patterns.iter().any(|pattern| pattern.matches(&name, authority.port_u16()))
                || self.predicates.iter().any(|allows| allows(&name))
        })
    }

    pub(super) fn has_origin_of(&self, request: &Parts) -> bool {
        let header = request.headers.get(ORIGIN);
        let Some(origin) = header.and_then(|header| Uri::try_from(header.as_bytes()).ok()) else {
            return false;
        };
        let name = normalized(origin.host().unwrap_or_default());
        let port = origin.port_u16().or(default_port(&origin));
        self.origins.iter().any(|(scheme, pattern)| {
            origin.scheme_str() == Some(scheme.as_str()) && pattern.matches(&name, port)
        })
    }
}

impl Pattern {
    fn new(text: &str) -> Self {
        match text.trim().parse::<Authority>() {
            Ok(host) => Self { name: normalized(host.host()), port: host.port_u16() },
            // An IPv6 address without brackets.
            Err(_) => Self { name: normalized(text.trim()), port: None },
        }
    }

    fn matches(&self, name: &str, port: Option<u16>) -> bool {
        let has_name = match self.name.strip_prefix('*') {
            Some(end) if end.is_empty() || end.starts_with('.') => {
                name.len() > end.len() && name.ends_with(end)
            }
            _ => name == self.name,
        };
        has_name && (self.port.is_none() || self.port == port)
    }
}

pub(super) fn default_port(origin: &Uri) -> Option<u16> {
    match origin.scheme_str()? {
        "https" => Some(443),
        "http" => Some(80),
        _ => None,
    }
}

fn normalized(name: &str) -> String {
    name.trim_matches(['[', ']']).to_ascii_lowercase()
}
