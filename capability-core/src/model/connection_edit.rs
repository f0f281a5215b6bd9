//! A change to some of a connection's settings.

use std::fmt;

use serde::Deserialize;

use super::connection::{Auth, ConnectionSettings, Transport};
use crate::{Error, url_secrets};

/// A change to some of a connection's [settings](ConnectionSettings). A field that is `None` stays
/// as it is.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct ConnectionEdit {
    /// The server's endpoint, with any secrets written out.
    pub url: Option<String>,
    /// What it is for.
    pub description: Option<String>,
    /// The protocol that it speaks.
    pub transport: Option<Transport>,
    /// The credential that it wants. [`Auth::None`] also turns `per_member` off.
    pub auth: Option<Auth>,
    /// Whether each member brings a credential.
    pub per_member: Option<bool>,
    /// The header that carries an API key.
    pub key_header: Option<String>,
    /// A registered OAuth client.
    pub client_id: Option<String>,
    /// The OAuth scopes to ask for. One item may hold several, separated by spaces.
    pub scopes: Option<Vec<String>>,
}

impl ConnectionEdit {
    /// The settings after this edit, with the URL's secrets masked.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a header name that cannot be sent, or a URL that has some of its
    /// secrets written out and others masked.
    pub fn apply(&self, old: ConnectionSettings) -> Result<ConnectionSettings, Error> {
        if self.url_with_secret().is_some_and(url_secrets::is_masked) {
            return Err(Error::invalid("url", "it has *** in place of a secret; write out each"));
        }
        if self.key_header.as_deref().is_some_and(|name| !is_header_name(name)) {
            return Err(Error::invalid("key header", "it is not the name of an HTTP header"));
        }
        let auth = self.auth.unwrap_or(old.auth);
        let scopes = self.scopes.as_ref().map(|scopes| {
            scopes.iter().flat_map(|scope| scope.split_whitespace()).map(Into::into).collect()
        });
        Ok(ConnectionSettings {
            url: self.url.as_ref().map_or(old.url, |url| url_secrets::mask(url.trim())),
            description: self.description.clone().unwrap_or(old.description),
            transport: self.transport.unwrap_or(old.transport),
            auth,
            per_member: self.per_member.unwrap_or(old.per_member && auth != Auth::None),
            key_header: self.key_header.clone().or(old.key_header),
            client_id: self.client_id.clone().or(old.client_id),
            scopes: scopes.unwrap_or(old.scopes),
        })
    }

    /// The URL, if it holds a secret that must be stored encrypted.
    pub fn url_with_secret(&self) -> Option<&str> {
        self.url.as_deref().map(str::trim).filter(|url| !url_secrets::in_clear(url).is_empty())
    }
}

/// A token, in the grammar of RFC 9110, 5.6.2.
fn is_header_name(name: &str) -> bool {
    !name.is_empty()
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c))
}

// The URL may hold a secret.
impl fmt::Debug for ConnectionEdit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectionEdit").finish_non_exhaustive()
    }
}
