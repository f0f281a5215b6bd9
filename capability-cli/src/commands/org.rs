//! `org`.

use anyhow::{Context as _, Result, ensure};
use capability_rail::{Error, Paging, Permission};
use serde_json::{Value, json};

use crate::Context;
use crate::output::{Table, confirm, twins_left};

/// What the kill switch leaves running.
const STILL_ANSWERING: [&str; 3] =
    ["host skills (serve --skills)", "a host's in-process operations", "administration"];

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Show the organization and its metadata
    Show,
    /// Change a setting; `capabilities.mcpConnections false` throws the kill switch
    Set {
        /// capabilities.mcpConnections, or a key of your own under `custom.`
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
            let switch = if on { "not thrown" } else { "thrown" };
            let text = format!(
                "Organization {org}, revision {revision}\nKill switch: {switch}\nMetadata: {metadata:#}"
            );
            context.show(
                &json!({"id": org, "revision": revision, "switchedOn": on, "metadata": metadata}),
                text,
            )
        }
        Command::Set { key, value } => {
            let value: Value = serde_json::from_str(&value)
                .context("the value must be JSON, such as false or '\"text\"'")?;
            set(&key, &value, context).await
        }
        Command::List => {
            ensure!(context.member.is_none(), Error::forbidden(Permission::Operator));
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
            // No view is opened, since the records may be damaged.
            let library = context.database().await?;
            if let Err(missing) = library.require_organization(&context.org_id()).await {
                ensure!(library.store().awaits_compaction(&context.org_id()).await?, missing);
            } else {
                confirm(&format!("Erase organization {org} and everything in it?"), yes)?;
            }
            let deletion = library.delete_organization(&context.caller()).await;
            let deletion = deletion.map_err(|error| context.explained(error))?;
            let done = if deletion.already_deleted {
                format!("Organization {org} was already deleted.")
            } else {
                format!("Deleted organization {org}.")
            };
            let left = match (deletion.compacted, deletion.already_deleted) {
                (false, _) => {
                    " The database could not be rewritten, so fragments of it may still be on \
                     disk. Make room, and run this command again."
                }
                (true, true) => " Its last fragments are now off the disk.",
                (true, false) => "",
            };
            let twins = library.twin_organizations(&context.org_id()).await?;
            let text = format!("{done}{left}{}", twins_left("organization", org, &twins));
            let json = json!({"deleted": org, "compacted": deletion.compacted, "twins": twins});
            context.show(&json, text)
        }
    }
}

async fn set(key: &str, value: &Value, context: &Context) -> Result<()> {
    let writing = context.write(|tx| {
        let was_thrown = !tx.catalog().is_switched_on();
        tx.set_metadata(key, value.clone())?;
        Ok((was_thrown, !tx.catalog().is_switched_on()))
    });
    let (was_thrown, is_thrown) = writing.await?;
    let org = &context.org;
    let mut json = json!({"key": key, "value": value, "killSwitchThrown": is_thrown});
    let mut text = format!("Set {key} to {value}.");
    if is_thrown {
        json["stillAnswering"] = json!(STILL_ANSWERING);
        text += &format!(
            "\nThe kill switch of organization {org} is thrown: no plugin is served, and no call \
             goes out.\nStill answering: {}.",
            STILL_ANSWERING.join(", ")
        );
    } else if was_thrown {
        text += &format!("\nThe kill switch of organization {org} is no longer thrown.");
    }
    context.show(&json, text)
}
