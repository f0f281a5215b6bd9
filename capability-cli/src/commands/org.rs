//! `org`.

use anyhow::{Context as _, Result, ensure};
use capability_rail::{Error, Paging};
use serde_json::{Value, json};

use crate::Context;
use crate::output::{Table, confirm};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Show the organization and its metadata
    Show,
    /// Set metadata; `capabilities.mcpConnections false` is the kill switch
    Set {
        /// A dotted key
        key: String,
        /// Its value
        #[arg(value_name = "JSON", allow_hyphen_values = true)]
        value: String,
    },
    /// List the organizations in the database
    List,
    /// Erase the organization: plugins, members, history and credentials
    Delete {
        /// The organization's name, which must be that of --org
        name: Option<String>,
        /// Do not ask first
        #[arg(long)]
        yes: bool,
    },
}

pub(crate) async fn run(command: Command, context: &Context) -> Result<()> {
    let org = &context.org;
    match command {
        Command::Show => {
            let view = context.view().await?;
            let metadata = Value::Object(view.read().metadata()?.clone());
            let (revision, on) = (view.revision(), view.catalog().is_switched_on());
            let switch = if on { "on" } else { "switched off" };
            let text = format!(
                "Organization {org}, revision {revision}\nMarketplace and connections: {switch}\nMetadata: {metadata:#}"
            );
            context.show(
                &json!({"id": org, "revision": revision, "switchedOn": on, "metadata": metadata}),
                text,
            )
        }
        Command::Set { key, value } => {
            let value: Value = serde_json::from_str(&value)
                .context("the value must be JSON, such as false or '\"text\"'")?;
            context.write(|tx| tx.set_metadata(&key, value.clone())).await?;
            context.show(&json!({"key": key, "value": value}), format!("Set {key} to {value}."))
        }
        Command::List => {
            ensure!(context.member.is_none(), Error::forbidden("the operator; leave out --as"));
            let all = context.database().await?.organizations(&Paging::all()).await?.items;
            context.show(
                &all,
                Table::new(
                    ["organization"],
                    all.iter().map(|it| [it.to_string()]),
                    "No organizations.",
                ),
            )
        }
        Command::Delete { name, yes } => {
            if let Some(name) = name.filter(|name| name != org) {
                anyhow::bail!(
                    "the organization in use is {org:?}; to delete {name:?}, pass --org {name}"
                );
            }
            let view = context.view().await?;
            view.principal().require_admin()?;
            ensure!(view.revision() > 0, Error::not_found("organization", org));
            confirm(&format!("Erase organization {org} and everything in it?"), yes)?;
            view.library().delete_organization(&context.caller()).await?;
            context.show(&json!({"deleted": org}), format!("Deleted organization {org}."))
        }
    }
}
