//! Whose credential is used for a connection, and the cells in which it is kept.

use std::sync::Arc;

use capability_rail::{
    Caller, Connection, ConnectionId, Library, MemberId, OrgId, Principal, View, internal,
};

use super::credential::Secret;

/// The connection with this id, if the caller has access to it and the kill switch is on.
pub(crate) fn usable_connection<'a>(view: &'a View, id: &ConnectionId) -> Option<&'a Connection> {
    let catalog = view.catalog();
    catalog.access(view.principal(), &id.into())?;
    catalog.connection(id).filter(|_| catalog.is_switched_on())
}

/// A connection as one member uses it, or as everyone does where the credential is shared.
#[derive(Debug, Clone)]
pub(crate) struct Account {
    pub(crate) org: OrgId,
    pub(crate) connection: Arc<Connection>,
    pub(crate) member: Option<MemberId>,
    /// The decrypted URL, where the connection's own has its secrets masked.
    pub(crate) secret_url: Option<Secret>,
}

impl Account {
    pub(crate) fn of(who: &Principal, connection: &Connection) -> Self {
        Self {
            org: who.org.clone(),
            connection: Arc::new(connection.clone()),
            member: who.member.clone().filter(|_| connection.settings.per_member),
            secret_url: None,
        }
    }

    pub(crate) fn with_member(&self, member: Option<&MemberId>) -> Self {
        Self { member: member.cloned(), ..self.clone() }
    }

    /// True for the operator on a per-member connection: only members have credentials there.
    pub(super) fn lacks_member(&self) -> bool {
        self.connection.settings.per_member && self.member.is_none()
    }

    /// Where requests go. It may hold a secret.
    pub(crate) fn url(&self) -> &str {
        self.secret_url.as_ref().map_or(&self.connection.settings.url, |url| &url.0)
    }

    /// The key includes the epoch, so a credential that is written while the connection's URL
    /// changes is never sent to the new URL.
    pub(crate) fn cell(&self, name: &str) -> String {
        let prefix = internal::holder_prefix(&self.connection.id, self.member.as_ref());
        format!("{prefix}{}/{name}", self.connection.epoch)
    }

    pub(crate) fn credential_cell(&self) -> String {
        self.cell("secret")
    }

    pub(crate) fn tools_cell(&self) -> String {
        self.cell("tools")
    }

    pub(super) fn url_cell(&self) -> String {
        format!("{}secret", internal::url_prefix(&self.connection))
    }

    /// Whether the kill switch is still on, and the connection enabled and in the same epoch.
    pub(crate) async fn is_active(&self, library: &Library) -> bool {
        let view = library.view(&Caller::operator(&self.org)).await;
        view.is_ok_and(|view| self.is_active_in(&view))
    }

    pub(crate) fn is_active_in(&self, view: &View) -> bool {
        let current = view.catalog().connection(&self.connection.id);
        view.catalog().is_switched_on()
            && current.is_some_and(|now| now.enabled && now.epoch == self.connection.epoch)
    }
}
