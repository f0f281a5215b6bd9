//! `connection add`, `edit` and `enable`.

use std::collections::BTreeSet;

use anyhow::{Context as _, Result, ensure};
use capability_rail::{
    Auth, Catalog, Conflict, Connection, ConnectionId, ConnectionSettings, Error, Object, Status,
    Transaction, Transport, url_secrets,
};
use capability_sources::Network;
use clap::ValueEnum;
use serde::Serialize;

use super::{explained, find, open};
use crate::Context;
use crate::connections::{Reach, require_key};
use crate::output::{confirm, counted, note};

#[derive(Debug, clap::Args)]
pub(crate) struct AddArgs {
    /// What to call it
    name: String,
    /// The server's MCP endpoint; a secret in its query is sealed under CAPABILITY_SECRET_KEY
    url: String,
    #[command(flatten)]
    options: Options,
}

#[derive(Debug, clap::Args)]
pub(crate) struct ChangeArgs {
    /// The connection's name or id
    name: String,
    /// A new endpoint, which ends its bindings and credentials, or the same one with a new secret
    #[arg(long)]
    url: Option<String>,
    /// Do not ask before deleting stored credentials
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(Debug, clap::Args)]
struct Options {
    /// The server's protocol [default: http]
    #[arg(long, ignore_case = true)]
    transport: Option<TransportName>,
    /// The credential that the server wants [default: none]
    #[arg(long, ignore_case = true)]
    auth: Option<AuthName>,
    /// Each member brings their own credential
    #[arg(long)]
    per_member: bool,
    /// An admin stores one credential for all (the default)
    #[arg(long, conflicts_with = "per_member")]
    shared: bool,
    /// The header for an API key, in place of Authorization: Bearer
    #[arg(long, value_name = "NAME")]
    key_header: Option<axum::http::HeaderName>,
    /// A registered OAuth client, in place of a dynamic one
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// An OAuth scope to ask for; may be repeated
    #[arg(long = "scope", value_name = "SCOPE")]
    scopes: Vec<String>,
    /// What it is for, which search matches
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    #[command(flatten)]
    reach: Reach,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum TransportName {
    #[value(alias = "streamable-http")]
    Http,
    Sse,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum AuthName {
    None,
    ApiKey,
    Oauth,
}

impl Options {
    /// What is not given stays as it is.
    fn apply(&self, mut settings: ConnectionSettings) -> ConnectionSettings {
        settings.transport = self.transport.map_or(settings.transport, |name| match name {
            TransportName::Http => Transport::StreamableHttp,
            TransportName::Sse => Transport::Sse,
        });
        settings.auth = self.auth.map_or(settings.auth, |name| match name {
            AuthName::None => Auth::None,
            AuthName::ApiKey => Auth::ApiKey,
            AuthName::Oauth => Auth::OAuth,
        });
        settings.per_member &= !self.shared && settings.auth != Auth::None;
        settings.per_member |= self.per_member;
        settings.key_header =
            self.key_header.as_ref().map(ToString::to_string).or(settings.key_header);
        settings.client_id = self.client_id.clone().or(settings.client_id);
        settings.description = self.description.clone().unwrap_or(settings.description);
        if !self.scopes.is_empty() {
            settings.scopes =
                self.scopes.iter().flat_map(|it| it.split_whitespace()).map(Into::into).collect();
        }
        settings
    }
}

impl ChangeArgs {
    fn apply(&self, mut settings: ConnectionSettings) -> ConnectionSettings {
        if let Some(url) = &self.url {
            settings.url = url_secrets::mask(url.trim());
        }
        self.options.apply(settings)
    }

    /// Asks before stored credentials are deleted, and counts them.
    async fn confirm(&self, context: &Context) -> Result<usize> {
        let (source, connection) = open(&self.name, Network::public(), context).await?;
        let settings = self.apply(connection.settings);
        let lost = source.secrets_lost(&context.caller(), &connection.id, Some(&settings)).await;
        let lost = lost.map_err(explained)?;
        let question = format!("This change deletes {}.", counted(lost, "stored credential"));
        confirm(&question, self.yes || lost == 0)?;
        Ok(lost)
    }
}

pub(super) async fn add(args: AddArgs, context: &Context) -> Result<()> {
    let secret_url = url_to_seal(Some(&args.url))?;
    let settings = args.options.apply(ConnectionSettings::new(url_secrets::mask(args.url.trim())));
    let adding = context.add(|tx| {
        let id = tx.add_connection(&args.name, settings.clone())?;
        find(tx.read(), id.as_str())
    });
    let connection = adding.await?;
    let Connection { id, name, .. } = &connection;
    seal(secret_url, id, context).await?;
    let text = format!("Added connection {name} ({id}). Only admins reach it until it is granted.");
    context.show(&connection, text)?;
    advise(&connection, &args.options.reach.network(), context).await
}

/// A connection after a change, and whom that lets in.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Changed {
    #[serde(flatten)]
    connection: Connection,
    /// The plugins whose viewers reach it.
    plugins: BTreeSet<String>,
    /// The plugins that are bound to it, or were, and whose viewers need a grant on it.
    need_grant: BTreeSet<String>,
    deleted_credentials: usize,
}

pub(super) async fn edit(args: ChangeArgs, context: &Context) -> Result<()> {
    change(&args, "Saved", context, |tx, before| {
        tx.configure_connection(&before.id, args.apply(before.settings.clone()))?;
        Ok(Vec::new())
    })
    .await
}

pub(super) async fn enable(args: ChangeArgs, context: &Context) -> Result<()> {
    change(&args, "Enabled", context, |tx, before| {
        let settings = args.apply(before.settings.clone());
        let is_edit = before.enabled && (settings != before.settings || args.url.is_some());
        tx.configure_connection(&before.id, settings)?;
        let admitted = admitting_plugins(tx.catalog(), &before.id);
        let bound = tx.enable_connection(&before.id)?;
        // Who only means to change a setting must not let new viewers in on the way.
        let newly = &admitting_plugins(tx.catalog(), &before.id) - &admitted;
        if is_edit && !newly.is_empty() {
            return Err(Conflict::WouldAdmit {
                name: before.name.clone(),
                plugins: Vec::from_iter(newly),
            }
            .into());
        }
        Ok(bound)
    })
    .await
}

/// `write` returns the `mcp` objects that it bound.
async fn change(
    args: &ChangeArgs,
    verb: &str,
    context: &Context,
    write: impl Fn(&mut Transaction, &Connection) -> Result<Vec<Object>, Error>,
) -> Result<()> {
    let secret_url = url_to_seal(args.url.as_deref())?;
    let deleted_credentials = args.confirm(context).await?;
    let changing = context.write(|tx| {
        let before = find(tx.read(), &args.name)?;
        let mut concerned = admitting_plugins(tx.catalog(), &before.id);
        let bound = write(tx, &before)?;
        concerned.extend(plugin_names(tx.catalog(), bound.iter()));
        let plugins = admitting_plugins(tx.catalog(), &before.id);
        let need_grant = &concerned - &plugins;
        let connection = find(tx.read(), before.id.as_str())?;
        Ok(Changed { connection, plugins, need_grant, deleted_credentials })
    });
    let changed = changing.await?;
    seal(secret_url, &changed.connection.id, context).await?;
    context.show(&changed, changed.describe(verb))?;
    advise(&changed.connection, &args.options.reach.network(), context).await
}

impl Changed {
    fn describe(&self, verb: &str) -> String {
        let Connection { name, enabled, settings, .. } = &self.connection;
        let mut sentences = vec![format!("{verb} connection {name}.")];
        if !enabled {
            sentences.push("It is still disabled.".into());
        } else if !self.plugins.is_empty() {
            sentences
                .push(format!("The viewers of these plugins reach it: {}.", joined(&self.plugins)));
        } else if settings.shares_credential() {
            sentences.push(format!(
                "Its credential is shared, so only admins and those granted connection:{name} reach it."
            ));
        } else {
            sentences.push("No plugin is bound to it.".into());
        }
        if !self.need_grant.is_empty() {
            let plugins = joined(&self.need_grant);
            sentences.push(format!("The viewers of these plugins need a grant on it: {plugins}."));
        }
        if self.deleted_credentials > 0 {
            let credentials = counted(self.deleted_credentials, "stored credential");
            sentences.push(format!("Deleted {credentials}."));
        }
        sentences.join(" ")
    }
}

fn admitting_plugins(catalog: &Catalog, id: &ConnectionId) -> BTreeSet<String> {
    plugin_names(catalog, catalog.servers_admitting_to(id))
}

fn plugin_names<'a>(
    catalog: &Catalog,
    servers: impl Iterator<Item = &'a Object>,
) -> BTreeSet<String> {
    let plugins = servers.filter_map(|server| catalog.plugin(server.plugin()));
    plugins.map(|plugin| plugin.name.clone()).collect()
}

fn joined(names: &BTreeSet<String>) -> String {
    Vec::from_iter(names.clone()).join(", ")
}

/// The URL, if it holds a secret.
fn url_to_seal(url: Option<&str>) -> Result<Option<&str>> {
    let url = url.map(str::trim).filter(|url| !url_secrets::in_clear(url).is_empty());
    if let Some(url) = url {
        ensure!(
            !url_secrets::is_masked(url),
            "the URL has *** in place of a secret; write out each"
        );
        require_key()?;
    }
    Ok(url)
}

async fn seal(url: Option<&str>, id: &ConnectionId, context: &Context) -> Result<()> {
    let Some(url) = url else { return Ok(()) };
    let (source, _) = open(id.as_str(), Network::public(), context).await?;
    let stored = source.store_url(&context.caller(), id, url).await;
    stored.context(
        "the settings are saved, but not the URL's secret; repeat it with `connection edit --url`",
    )
}

async fn advise(connection: &Connection, network: &Network, context: &Context) -> Result<()> {
    let Connection { id, settings, .. } = connection;
    if let Err(refusal) = network.check(&settings.url) {
        note(format!("warning: {refusal}"));
    }
    let (source, _) = open(id.as_str(), Network::public(), context).await?;
    let states = source.connections(&context.caller()).await?;
    let Some(state) = states.iter().find(|state| state.id == *id) else { return Ok(()) };
    if state.readiness.status.is_usable() || !connection.enabled {
        return Ok(());
    }
    if state.readiness.status == Status::NeedsAdminSetup && url_secrets::is_masked(&settings.url) {
        note(format!("To store the secret in its URL: capability connection edit {id} --url URL"));
    }
    if settings.auth != Auth::None {
        let member = if settings.per_member { " --as MEMBER" } else { "" };
        note(format!("To store a credential: capability connection login {id}{member}"));
    }
    Ok(())
}
