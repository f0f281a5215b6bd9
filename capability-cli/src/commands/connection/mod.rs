//! `connection`.

mod list;
mod login;
mod setup;
mod tools;

use anyhow::Result;
use capability_rail::{Connection, Error, Paging, Reader, Target};
use serde_json::json;

use self::tools::List;
use crate::Context;
use crate::connections::with_keys;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Add an enabled connection to an MCP server, without contacting it
    Add(setup::AddArgs),
    /// Set up and enable a connection, and bind the plugins that declare its URL
    Enable(setup::EnableArgs),
    /// Stop all traffic to a connection; its grants and credentials stay
    Disable(Named),
    /// Store an API key, or sign in with OAuth
    ///
    /// A key is read from CAPABILITY_API_KEY, a prompt or standard input. Credentials are encrypted
    /// under CAPABILITY_SECRET_KEY. With --as MEMBER, a per-member connection's is that member's.
    Login(login::Args),
    /// Delete the credential that `login` stored
    Logout(Named),
    /// Store a registered OAuth client's secret, from CAPABILITY_CLIENT_SECRET or a prompt
    ClientSecret(Named),
    /// List the connections and their status, without contacting them
    List,
    /// Let only the allowed tools exist
    Allow(tools::Args),
    /// Hide tools, even if they are allowed
    Block(tools::Args),
    /// Let callers without the mcp:write scope run tools
    ReadOnly(tools::Args),
    /// Move secrets from CAPABILITY_OLD_SECRET_KEY to CAPABILITY_SECRET_KEY
    Reseal,
    /// Remove a connection with its grants, bindings and credentials
    Remove(Named),
}

#[derive(Debug, clap::Args)]
pub(crate) struct Named {
    /// The connection's name or id
    name: String,
}

pub(crate) async fn run(command: Command, context: &Context) -> Result<()> {
    match command {
        Command::Add(args) => setup::add(args, context).await,
        Command::Enable(args) => setup::enable(args, context).await,
        Command::Login(args) => login::run(args, context).await,
        Command::Logout(Named { name }) => login::log_out(&name, context).await,
        Command::ClientSecret(Named { name }) => login::client_secret(&name, context).await,
        Command::List => list::run(context).await,
        Command::Allow(args) => tools::run(List::Allowed, args, context).await,
        Command::Block(args) => tools::run(List::Blocked, args, context).await,
        Command::ReadOnly(args) => tools::run(List::ReadOnly, args, context).await,
        Command::Disable(Named { name }) => {
            context.write(|tx| tx.disable_connection(&find(tx.read(), &name)?.id)).await?;
            context.show(&json!({"disabled": name}), format!("Disabled connection {name}."))
        }
        Command::Remove(Named { name }) => {
            context.write(|tx| tx.remove_connection(&find(tx.read(), &name)?.id)).await?;
            let text = format!("Removed connection {name} with its grants and credentials.");
            context.show(&json!({"removed": name}), text)
        }
        Command::Reseal => {
            let source = with_keys(context.library().await?)?.build();
            let count = source.reseal(&context.caller()).await?;
            context.show(&json!({"resealed": count}), format!("Secrets encrypted again: {count}."))
        }
    }
}

fn find(read: Reader<'_>, name: &str) -> Result<Connection, Error> {
    let name = name.strip_prefix("connection:").unwrap_or(name);
    let target = read.find(&format!("connection:{name}"))?;
    let mut all = read.connections(&Paging::all()).items.into_iter();
    all.find(|it| Target::from(&it.id) == target)
        .ok_or_else(|| Error::not_found("connection", name))
}
