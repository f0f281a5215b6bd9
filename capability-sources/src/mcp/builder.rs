//! Configures an [`McpSource`].

use std::fmt;
use std::sync::Arc;

use capability_rail::{ConnectionId, Library, OrgId};

use super::secrets::{Keyring, Vault};
use super::{ConnectionLimits, McpSource, SecretKey, Shared};
use crate::Network;

pub(super) type ConnectPage = Box<dyn Fn(&OrgId, &ConnectionId) -> String + Send + Sync>;

/// Configures an [`McpSource`].
#[must_use]
pub struct McpSourceBuilder(Shared);

impl McpSourceBuilder {
    pub(super) fn new(library: Library) -> Self {
        Self(Shared {
            vault: Vault { library, keys: Keyring::default() },
            network: Network::public(),
            limits: ConnectionLimits::default(),
            client_name: "capability".into(),
            connect_page: None,
            cache: Default::default(),
            refreshes: Arc::default(),
        })
    }

    /// The key that encrypts credentials. Without one, only connections that need none work.
    pub fn secret_key(mut self, key: SecretKey) -> Self {
        self.0.vault.keys.current = Some(key);
        self
    }

    /// A former key, which still decrypts. [`McpSource::reseal`] moves secrets off it.
    pub fn old_secret_key(mut self, key: SecretKey) -> Self {
        self.0.vault.keys.older.push(key);
        self
    }

    /// Where requests may go, those of OAuth included.
    pub fn network(mut self, network: Network) -> Self {
        self.0.network = network;
        self
    }

    /// Replaces the deadlines and sizes.
    pub fn limits(mut self, limits: ConnectionLimits) -> Self {
        self.0.limits = limits;
        self
    }

    /// The URL of the host's page where a member connects, for the `action` that agents show.
    /// The page must find out for itself who is visiting.
    pub fn connect_page(
        mut self,
        url: impl Fn(&OrgId, &ConnectionId) -> String + Send + Sync + 'static,
    ) -> Self {
        self.0.connect_page = Some(Box::new(url));
        self
    }

    /// The name that servers and consent screens are given; `capability` by default.
    pub fn client_name(mut self, name: impl Into<String>) -> Self {
        self.0.client_name = name.into();
        self
    }

    /// The source. Nothing is contacted yet.
    pub fn build(self) -> McpSource {
        McpSource(Arc::new(self.0))
    }
}

impl fmt::Debug for McpSourceBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpSourceBuilder").finish_non_exhaustive()
    }
}
