//! `connection add` and `connection enable`.

use anyhow::Result;
use capability_rail::{Auth, Connection, ConnectionSettings, Transport};
use capability_sources::Network;
use clap::ValueEnum;
use serde::Serialize;

use super::find;
use crate::Context;
use crate::connections::Reach;
use crate::output::note;

#[derive(Debug, clap::Args)]
pub(crate) struct AddArgs {
    /// What to call it
    name: String,
    /// The server's MCP endpoint
    url: String,
    #[command(flatten)]
    options: Options,
}

#[derive(Debug, clap::Args)]
pub(crate) struct EnableArgs {
    /// The connection's name or id
    name: String,
    /// A new endpoint; its bindings and credentials end
    #[arg(long)]
    url: Option<String>,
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

pub(super) async fn add(args: AddArgs, context: &Context) -> Result<()> {
    let settings = args.options.apply(ConnectionSettings::new(args.url.trim()));
    let adding = context.add(|tx| {
        let id = tx.add_connection(&args.name, settings.clone())?;
        find(tx.read(), id.as_str())
    });
    let connection = adding.await?;
    let Connection { id, name, .. } = &connection;
    let text = format!("Added connection {name} ({id}). Only admins reach it until it is granted.");
    context.show(&connection, text)?;
    advise(&connection, &args.options.reach.network());
    Ok(())
}

#[derive(Serialize)]
struct Enabled {
    #[serde(flatten)]
    connection: Connection,
    /// The plugins whose viewers now reach it.
    plugins: Vec<String>,
}

pub(super) async fn enable(args: EnableArgs, context: &Context) -> Result<()> {
    let enabling = context.write(|tx| {
        let Connection { id, mut settings, .. } = find(tx.read(), &args.name)?;
        settings.url = args.url.as_ref().map_or(settings.url, |url| url.trim().into());
        tx.configure_connection(&id, args.options.apply(settings))?;
        let bound = tx.enable_connection(&id)?;
        let plugins = bound.iter().filter_map(|server| tx.catalog().plugin(&server.plugin));
        let mut plugins: Vec<_> = plugins.map(|plugin| plugin.name.clone()).collect();
        plugins.sort();
        plugins.dedup();
        Ok(Enabled { connection: find(tx.read(), id.as_str())?, plugins })
    });
    let enabled = enabling.await?;
    let bound = match enabled.plugins.join(", ") {
        none if none.is_empty() => "No plugin declares it.".into(),
        plugins => format!("The viewers of these plugins now reach it: {plugins}."),
    };
    context.show(&enabled, format!("Enabled connection {}. {bound}", enabled.connection.name))?;
    advise(&enabled.connection, &args.options.reach.network());
    Ok(())
}

fn advise(connection: &Connection, network: &Network) {
    if let Err(refusal) = network.check(&connection.settings.url) {
        note(format!("warning: {refusal}"));
    }
    if connection.settings.auth != Auth::None {
        let member = if connection.settings.per_member { " --as MEMBER" } else { "" };
        note(format!(
            "To store a credential: capability connection login {}{member}",
            connection.id
        ));
    }
}
