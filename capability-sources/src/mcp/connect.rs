//! What a host's connect page calls: store a key, or begin and finish an OAuth sign-in.

use capability_rail::internal;
use capability_rail::store::CellWrite;
use capability_rail::{
    Auth, Caller, Connection, ConnectionId, ConnectionSettings, Error, Readiness, View, url_secrets,
};
use serde::Serialize;

use super::oauth::ClientSecret;
use super::secrets::{Credential, Holder, Proof, Secret};
use super::standing::reached;
use super::{ConnectError, McpSource, Shared};

/// A connection that a caller reaches, and whether they are connected to it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ConnectionState {
    /// Its id.
    pub id: ConnectionId,
    /// Its name.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// The credential that it wants.
    pub auth: Auth,
    /// Each member brings a credential; otherwise an admin stores one for all.
    pub per_member: bool,
    /// The status, with the step that this caller can take.
    #[serde(flatten)]
    pub readiness: Readiness,
}

/// A member stores their own credential for a per-member connection that they reach, and an admin
/// stores the shared one of any other. Read-only callers store nothing.
impl McpSource {
    /// The connections that the caller reaches, by name. No server is contacted.
    pub async fn connections(&self, caller: &Caller) -> Result<Vec<ConnectionState>, ConnectError> {
        let view = self.0.vault.library.view(caller).await?;
        let reached = view.catalog().visible_connections(view.principal()).collect();
        let mut states = Vec::new();
        for standing in self.0.standings(&view, reached).await? {
            let connection = &standing.holder.connection;
            states.push(ConnectionState {
                id: connection.id.clone(),
                name: connection.name.clone(),
                description: connection.settings.description.clone(),
                auth: connection.settings.auth,
                per_member: connection.settings.per_member,
                readiness: self.0.readiness(view.principal(), &standing),
            });
        }
        states.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(states)
    }

    /// Stores an API key, in place of any earlier one. The server is not contacted.
    pub async fn store_key(
        &self,
        caller: &Caller,
        id: &ConnectionId,
        key: &str,
    ) -> Result<(), ConnectError> {
        let (_, holder) = self.holder(caller, id, Some(Auth::ApiKey)).await?;
        self.store(caller, &holder, Proof::Key(Secret::typed(key)?)).await
    }

    /// Stores the secret of a connection's registered OAuth client. For admins.
    pub async fn store_client_secret(
        &self,
        caller: &Caller,
        id: &ConnectionId,
        secret: &str,
    ) -> Result<(), ConnectError> {
        let (view, connection) = self.administered(caller, id).await?;
        let who = view.principal();
        if connection.settings.auth != Auth::OAuth || connection.settings.client_id.is_none() {
            return Err(ConnectError::WrongAuth("a registered OAuth client"));
        }
        let secret = ClientSecret { secret: Secret::typed(secret)?, token_endpoint: None };
        let cell = ClientSecret::cell(&Holder::of(who, &connection));
        self.0.vault.write(&who.org, &[self.0.vault.seal(&who.org, cell, &secret)?]).await?;
        Ok(())
    }

    /// Finds the authorization server, and returns the URL to send the caller's browser to. It comes
    /// back to `redirect_uri`, whose handler calls [`finish_sign_in`](Self::finish_sign_in).
    pub async fn begin_sign_in(
        &self,
        caller: &Caller,
        id: &ConnectionId,
        redirect_uri: &str,
    ) -> Result<String, ConnectError> {
        let (view, holder) = self.holder(caller, id, Some(Auth::OAuth)).await?;
        self.0.begin_sign_in(&holder, view.principal().member.as_ref(), redirect_uri).await
    }

    /// Redeems the callback's query string, on any replica, and returns the connection that it was
    /// for. `caller` is whoever the host's own session says is visiting.
    ///
    /// # Errors
    ///
    /// [`ConnectError::UnknownSignIn`] unless this same caller began it.
    pub async fn finish_sign_in(
        &self,
        caller: &Caller,
        query: &str,
    ) -> Result<ConnectionId, ConnectError> {
        let query = query.trim_start_matches('?');
        let id = Shared::connection_of_callback(query).ok_or(ConnectError::UnknownSignIn)?;
        let (view, holder) = self.holder(caller, &id, Some(Auth::OAuth)).await?;
        let grant = self.0.finish_sign_in(&holder, view.principal().member.as_ref(), query).await?;
        self.store(caller, &holder, Proof::Grant(grant.into())).await?;
        Ok(id)
    }

    /// Deletes the credential, and the tools that were listed with it. It is not revoked upstream.
    /// Where the only credential is a secret in the URL, it deletes that. Admins can do this while
    /// the kill switch is off.
    ///
    /// # Errors
    ///
    /// [`ConnectError::NothingStored`].
    pub async fn disconnect(&self, caller: &Caller, id: &ConnectionId) -> Result<(), ConnectError> {
        let (_, holder) = self.holder(caller, id, None).await?;
        let cell = match holder.connection.settings.auth {
            Auth::None => holder.url_cell(),
            _ => holder.credential_cell(),
        };
        if self.0.vault.read(&holder.org, &cell).await?.is_none() {
            return Err(ConnectError::NothingStored);
        }
        self.forget(&holder, cell).await
    }

    /// Counts the stored secrets that these settings would delete, or with `None` that removing the
    /// connection would, so that a person can be asked first. For admins.
    pub async fn secrets_lost(
        &self,
        caller: &Caller,
        id: &ConnectionId,
        settings: Option<&ConnectionSettings>,
    ) -> Result<usize, ConnectError> {
        let (_, connection) = self.administered(caller, id).await?;
        let mut lost = self.0.vault.lasting_secrets(caller.org(), &connection).await?;
        if let Some(settings) = settings {
            if settings.keeps_credentials_of(&connection.settings) {
                return Ok(0);
            }
            if url_secrets::mask(&settings.url) == url_secrets::mask(&connection.settings.url) {
                lost.retain(|cell| !cell.key.starts_with(&internal::url_prefix(&connection)));
            }
        }
        Ok(lost.len())
    }

    /// Encrypts under the current key each of an organization's secrets that is under an old one,
    /// or that format 1 kept in clear in a URL, and counts them. For admins.
    pub async fn reseal(&self, caller: &Caller) -> Result<usize, ConnectError> {
        let view = self.0.vault.library.view(caller).await?;
        let who = view.principal();
        who.require_admin().and_then(|()| who.require_write())?;
        let mut count = 0;
        for connection in view.catalog().connections() {
            count += self.0.vault.reseal(&who.org, connection).await?;
            if !url_secrets::in_clear(&connection.settings.url).is_empty() {
                self.store_url(caller, &connection.id, &connection.settings.url).await?;
                count += 1;
            }
        }
        Ok(count)
    }

    /// A connection, for an admin who may write. The kill switch does not apply to administration.
    pub(super) async fn administered(
        &self,
        caller: &Caller,
        id: &ConnectionId,
    ) -> Result<(View, Connection), ConnectError> {
        let view = self.0.vault.library.view(caller).await?;
        view.principal().require_admin()?;
        view.principal().require_write()?;
        let connection = view.catalog().connection(id).cloned();
        Ok((view, connection.ok_or(ConnectError::UnknownConnection)?))
    }

    /// Whose credential the caller may change. With `auth`, the connection must be ready for one.
    async fn holder(
        &self,
        caller: &Caller,
        id: &ConnectionId,
        auth: Option<Auth>,
    ) -> Result<(View, Holder), ConnectError> {
        let view = self.0.vault.library.view(caller).await?;
        let who = view.principal();
        who.require_write()?;
        let connection = match auth {
            None if who.admin => view.catalog().connection(id),
            _ => reached(&view, id),
        };
        let connection = connection.ok_or(ConnectError::UnknownConnection)?;
        if !connection.settings.per_member {
            who.require_admin()?;
        }
        let holder = Holder::of(who, connection);
        match auth {
            Some(_) if !connection.enabled => Err(ConnectError::NotEnabled),
            Some(auth) if auth != connection.settings.auth => {
                Err(ConnectError::WrongAuth(if auth == Auth::OAuth {
                    "OAuth"
                } else {
                    "an API key"
                }))
            }
            _ if holder.is_nobody() => Err(ConnectError::MemberRequired),
            _ => Ok((view, holder)),
        }
    }

    async fn store(
        &self,
        caller: &Caller,
        holder: &Holder,
        proof: Proof,
    ) -> Result<(), ConnectError> {
        let vault = &self.0.vault;
        let write = vault.seal(&holder.org, holder.credential_cell(), &Credential::new(proof)?)?;
        vault.write(&holder.org, &[write]).await?;
        // A removal of the member or the connection meanwhile has not seen this cell.
        let is_current = |view: &View| {
            let Connection { id, epoch, .. } = &*holder.connection;
            view.catalog().access(view.principal(), &id.into()).is_some()
                && view.catalog().connection(id).is_some_and(|now| now.epoch == *epoch)
        };
        let refusal = match vault.library.view(caller).await {
            Ok(view) if is_current(&view) => return Ok(()),
            Ok(_) => ConnectError::UnknownConnection,
            Err(error @ Error::Unauthenticated) => error.into(),
            // A store that does not answer is no sign of a removal, and the credential is stored.
            Err(error) => {
                tracing::warn!(%error, "a credential was stored, and not checked afterwards");
                return Ok(());
            }
        };
        self.forget(holder, holder.credential_cell()).await?;
        Err(refusal)
    }

    /// Deletes a secret, and the tools that were listed with it.
    pub(super) async fn forget(&self, holder: &Holder, cell: String) -> Result<(), ConnectError> {
        let cells = [cell, holder.tools_cell()].map(CellWrite::delete);
        self.0.vault.write(&holder.org, &cells).await?;
        self.0.cache.remove(holder);
        Ok(())
    }
}
