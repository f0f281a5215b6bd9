//! What the store says of one caller and one connection, before any server is asked.

use std::sync::Arc;

use capability_rail::{
    Auth, Connection, ConnectionId, Entity, Error, Principal, View, url_secrets,
};

use super::Shared;
use super::secrets::{Credential, Holder, now};
use super::status::Trouble;

pub(super) struct Standing {
    pub(super) holder: Holder,
    /// The credential to use, which is `None` for a connection that takes none.
    pub(super) credential: Result<Option<Credential>, Trouble>,
}

impl Holder {
    pub(super) fn of(who: &Principal, connection: &Connection) -> Self {
        let member = who.member.clone().filter(|_| connection.settings.per_member);
        Self {
            org: who.org.clone(),
            connection: Arc::new(connection.clone()),
            member,
            sealed_url: None,
        }
    }

    /// The operator is no member, and so has no credential of their own.
    pub(super) fn is_nobody(&self) -> bool {
        self.connection.settings.per_member && self.member.is_none()
    }

    fn needs_sealed_url(&self) -> bool {
        self.connection.enabled && url_secrets::is_masked(&self.connection.settings.url)
    }

    fn may_have_credential(&self) -> bool {
        self.connection.enabled && self.connection.settings.auth != Auth::None && !self.is_nobody()
    }
}

/// The connection with this id, if the caller reaches it and the kill switch is on.
pub(super) fn reached<'a>(view: &'a View, id: &ConnectionId) -> Option<&'a Connection> {
    let catalog = view.catalog();
    catalog.access(view.principal(), &id.into())?;
    catalog.connection(id).filter(|_| catalog.is_switched_on())
}

impl Shared {
    pub(super) async fn standing(
        &self,
        view: &View,
        connection: &Connection,
    ) -> Result<Standing, Error> {
        let found = self.standings(view, vec![connection]).await?.pop();
        found.ok_or_else(|| Error::not_found(Entity::Connection, &connection.id))
    }

    /// Reads all the credentials at once, and afresh, so that a removed one stops working at once.
    pub(super) async fn standings(
        &self,
        view: &View,
        connections: Vec<&Connection>,
    ) -> Result<Vec<Standing>, Error> {
        let who = view.principal();
        let holders: Vec<_> = connections.into_iter().map(|it| Holder::of(who, it)).collect();
        let mut cells = Vec::new();
        for holder in &holders {
            cells.extend(holder.may_have_credential().then(|| holder.credential_cell()));
            cells.extend(holder.needs_sealed_url().then(|| holder.url_cell()));
        }
        let mut sealed = Vec::new().into_iter();
        if !cells.is_empty() {
            sealed = self.vault.library.store().cells(&who.org, &cells, now()).await?.into_iter();
        }
        let standing = |mut holder: Holder| {
            let found = if holder.may_have_credential() { sealed.next().flatten() } else { None };
            if holder.needs_sealed_url() {
                match self.open_url(&holder, sealed.next().flatten()) {
                    Ok(url) => holder.sealed_url = Some(url),
                    Err(trouble) => return Standing { holder, credential: Err(trouble) },
                }
            }
            let credential = match found {
                Some(sealed) => {
                    let opened = self.vault.open(&who.org, &holder.credential_cell(), &sealed);
                    opened.map(Some).map_err(|error| Trouble::Unreadable(error.to_string()))
                }
                None if !holder.connection.enabled => Err(Trouble::NotEnabled),
                None if holder.connection.settings.auth == Auth::None => Ok(None),
                None => Err(Trouble::NoCredential),
            };
            Standing { holder, credential }
        };
        Ok(holders.into_iter().map(standing).collect())
    }
}
