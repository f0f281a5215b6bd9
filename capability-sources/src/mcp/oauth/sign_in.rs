//! The authorization code flow, in two halves that may run on different replicas.

use std::collections::HashMap;
use std::time::Duration;

use capability_rail::store::CellWrite;
use capability_rail::{ConnectionId, Digest, MemberId};
use rmcp::transport::auth::{InMemoryStateStore, OAuthClientConfig, StateStore};
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use super::discovery::AuthorizationServer;
use super::{ClientSecret, token};
use crate::mcp::Shared;
use crate::mcp::sealed_url::public_url;
use crate::mcp::secrets::{Client, Grant, Holder, Secret, now};
use crate::{ConnectError, NetworkError};

/// A server may forget a dynamic client without a word, so new sign-ins do not use one for long.
const REGISTRATION_REUSE: Duration = Duration::from_hours(1);

/// A sign-in in progress. It is kept among the cells of the member who began it, where nobody
/// else's callback looks, and each member has one for each connection.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pending {
    state: Digest,
    verifier: Secret,
    redirect_uri: String,
    issuer: Option<String>,
    issuer_required: bool,
    client: Client,
}

fn pending_cell(holder: &Holder, by: Option<&MemberId>) -> String {
    holder.with_member(by).cell("sign-in")
}

fn parameters(query: &str) -> HashMap<String, String> {
    url::form_urlencoded::parse(query.as_bytes()).into_owned().collect()
}

impl Shared {
    /// The connection that a callback's `state` claims to be for.
    pub(in crate::mcp) fn connection_of_callback(query: &str) -> Option<ConnectionId> {
        parameters(query).get("state")?.split_once('.')?.0.parse().ok()
    }

    /// Records a sign-in, and returns where to send the browser.
    pub(in crate::mcp) async fn begin_sign_in(
        &self,
        holder: &Holder,
        by: Option<&MemberId>,
        redirect_uri: &str,
    ) -> Result<String, ConnectError> {
        self.vault.keys.current.as_ref().ok_or(ConnectError::NoKey)?;
        let settings = &holder.connection.settings;
        let resource = public_url(&settings.url);
        let mut server = AuthorizationServer::discover(&self.network, &resource).await?;
        let mut scopes = settings.scopes.clone();
        if scopes.is_empty() {
            scopes = server.manager.select_initial_scopes(&[]).await;
        }
        let mut offered = server.metadata.scopes_supported.iter().flatten();
        let offline = offered.find(|scope| *scope == "offline_access");
        scopes.extend(offline.filter(|it| !scopes.is_empty() && !scopes.contains(it)).cloned());
        let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();

        let (id, secret) = match &settings.client_id {
            Some(id) => {
                (id.clone(), self.client_secret(holder, &server.metadata.token_endpoint).await?)
            }
            None => self.register(holder, &mut server, redirect_uri, &scopes).await?,
        };
        let states = InMemoryStateStore::new();
        server.manager.set_state_store(states.clone());
        let configured = server.manager.configure_client(OAuthClientConfig::new(&id, redirect_uri));
        configured.map_err(|error| server.explain(&error))?;
        let url = server.manager.get_authorization_url(&scopes).await;
        let url = url.map_err(|error| server.explain(&error))?;
        let mut url: Url = url.parse().map_err(|_| NetworkError::InvalidUrl)?;

        let mut sent = parameters(url.query().unwrap_or_default());
        let nonce = sent.remove("state").unwrap_or_default();
        let made = states.load(&nonce).await.ok().flatten().ok_or(ConnectError::UnknownSignIn)?;
        let state = format!("{}.{nonce}", holder.connection.id);
        // OpenID Connect ignores `offline_access` unless consent is asked for.
        let consent = scopes.contains(&"offline_access").then_some(("prompt", "consent"));
        url.query_pairs_mut().clear().extend_pairs(&sent).extend_pairs(consent);
        url.query_pairs_mut().append_pair("state", &state);

        let pending = Pending {
            state: Digest::of(state),
            verifier: Secret(made.pkce_verifier),
            redirect_uri: redirect_uri.into(),
            issuer_required: server.names_issuer(),
            client: Client {
                id,
                secret,
                secret_in_form: server.wants_secret_in_form(),
                token_endpoint: server.metadata.token_endpoint,
                resource: sent.remove("resource").unwrap_or(resource),
            },
            issuer: server.metadata.issuer,
        };
        let write = self.vault.seal(&holder.org, pending_cell(holder, by), &pending)?;
        let expires = now().plus(self.limits.sign_in_timeout);
        self.vault.write(&holder.org, &[write.expiring(expires)]).await?;
        Ok(url.into())
    }

    /// Checks a callback against the sign-in that `by` began, and redeems its code, once.
    pub(in crate::mcp) async fn finish_sign_in(
        &self,
        holder: &Holder,
        by: Option<&MemberId>,
        query: &str,
    ) -> Result<Grant, ConnectError> {
        let (answer, cell) = (parameters(query), pending_cell(holder, by));
        let stored = self.vault.get::<Pending>(&holder.org, &cell).await?;
        let stored =
            stored.filter(|it| answer.get("state").map(Digest::of) == Some(it.value.state));
        let stored = stored.ok_or(ConnectError::UnknownSignIn)?;
        let pending = stored.value;
        let issuer = answer.get("iss");
        if (issuer.is_some() || pending.issuer_required) && issuer != pending.issuer.as_ref() {
            return Err(ConnectError::WrongIssuer);
        }
        let spend = CellWrite::delete(cell).expecting(stored.unchanged);
        if !self.vault.write(&holder.org, &[spend]).await? {
            return Err(ConnectError::UnknownSignIn);
        }
        let Some(code) = answer.get("code") else {
            let code = answer.get("error").map_or("no code was given", String::as_str);
            return Err(ConnectError::Denied(super::error_code(code)));
        };
        let fields = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", &pending.verifier.0),
            ("redirect_uri", &pending.redirect_uri),
        ];
        token::request(&self.network, pending.client, &fields).await
    }

    /// The registered client's secret, if it has one and it belongs to this endpoint.
    pub(super) async fn client_secret(
        &self,
        holder: &Holder,
        token_endpoint: &str,
    ) -> Result<Option<Secret>, ConnectError> {
        let cell = ClientSecret::cell(holder);
        let Some(mut stored) = self.vault.get::<ClientSecret>(&holder.org, &cell).await? else {
            return Ok(None);
        };
        match stored.value.token_endpoint.replace(token_endpoint.into()) {
            Some(fixed) if fixed == token_endpoint => {}
            Some(_) => {
                let cause = "the authorization server has changed; store the client secret again";
                return Err(ConnectError::OAuth(cause.into()));
            }
            None => {
                let write = self.vault.seal(&holder.org, cell, &stored.value)?;
                self.vault.write(&holder.org, &[write.expecting(stored.unchanged)]).await?;
            }
        }
        Ok(Some(stored.value.secret))
    }

    async fn register(
        &self,
        holder: &Holder,
        server: &mut AuthorizationServer,
        redirect_uri: &str,
        scopes: &[&str],
    ) -> Result<(String, Option<Secret>), ConnectError> {
        let terms = [&[server.metadata.token_endpoint.as_str(), redirect_uri], scopes].concat();
        let cell = holder.with_member(None).cell(&Digest::of_parts(terms).hex());
        if let Ok(Some(stored)) = self.vault.get(&holder.org, &cell).await {
            return Ok(stored.value);
        }
        let redirect = Url::parse(redirect_uri).map_err(|_| NetworkError::InvalidUrl)?;
        let local = match redirect.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => true,
        };
        // Configuring a client is rmcp's only way to set the type that it registers.
        let kind = OAuthClientConfig::new("", redirect_uri).with_application_type(if local {
            "native"
        } else {
            "web"
        });
        server.manager.configure_client(kind).map_err(|error| server.explain(&error))?;
        let made = server.manager.register_client(&self.client_name, redirect_uri, scopes).await;
        let made = made.map_err(|error| server.explain(&error))?;
        let client = (made.client_id, made.client_secret.map(Secret));
        let write = self.vault.seal(&holder.org, cell, &client)?;
        self.vault.write(&holder.org, &[write.expiring(now().plus(REGISTRATION_REUSE))]).await?;
        Ok(client)
    }
}
