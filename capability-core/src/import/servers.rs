//! The connections that imported MCP servers wait behind.

use serde_json::Value;

use super::apply::Run;
use super::offers::Offers;
use super::{Code, PackagedPlugin};
use crate::{ConnectionSettings, Draft, Transport, url_secrets};

impl Run<'_> {
    /// Adds a disabled connection for a server's URL, unless one has that URL.
    pub(super) fn offer_connection(&mut self, read: &PackagedPlugin, draft: &Draft) {
        let Some(url) = draft.url() else { return };
        let offers = self.offers.get_or_insert_with(|| Offers::new(&self.tx.catalog));
        if !offers.take_url(url) {
            return;
        }
        let name = offers.free_name(&draft.title);
        if url_secrets::is_masked(url) {
            let message = format!(
                "server {:?} has a secret in its URL, which is not imported; give its connection the whole URL",
                draft.title
            );
            self.warn(Code::InvalidServer, &read.origin, &read.locate(&draft.path), message);
        }
        let spec: Value = serde_json::from_str(draft.text()).unwrap_or_default();
        let transport =
            if spec["type"] == "sse" { Transport::Sse } else { Transport::StreamableHttp };
        // Not the plugin's description: those who reach the connection may not see this plugin.
        let settings = ConnectionSettings { transport, ..ConnectionSettings::new(url) };
        match self.tx.insert_connection(&name, settings, false) {
            Ok(_) => self.plan.connections.push(name),
            Err(cause) => {
                let message = format!("server {:?} has no connection: {cause}", draft.title);
                self.warn(Code::InvalidServer, &read.origin, &read.locate(&draft.path), message);
            }
        }
    }
}
