//! `marketplace`.

use anyhow::Result;
use capability_rail::{Error, Marketplace, Paging, Subject, Target};
use serde::Serialize;
use serde_json::json;

use super::grant::Remaining;
use crate::Context;
use crate::output::{Table, confirm, twins_left};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Put plugins into a marketplace, which is created if need be
    Add(Args),
    /// Take plugins out of a marketplace
    Remove {
        /// The marketplace
        name: String,
        /// The plugins; `marketplace delete` deletes the marketplace itself
        #[arg(value_name = "PLUGIN", required = true)]
        plugins: Vec<String>,
    },
    /// Delete a marketplace and its grants; its plugins stay
    Delete {
        /// The marketplace
        name: String,
        /// Do not ask first
        #[arg(long)]
        yes: bool,
    },
    /// List the marketplaces and their plugins
    List,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The marketplace
    name: String,
    /// Plugins, as NAME or MARKETPLACE/NAME
    #[arg(value_name = "PLUGIN")]
    plugins: Vec<String>,
}

#[derive(Serialize)]
struct Entry {
    #[serde(flatten)]
    marketplace: Marketplace,
    plugins: Vec<String>,
}

pub(crate) async fn run(command: Command, context: &Context) -> Result<()> {
    match command {
        Command::Add(Args { name, plugins }) => {
            let writing = context.add(|tx| {
                let found = tx.read().find_marketplace(&name);
                let is_new = found.is_err();
                let id = match found {
                    Err(Error::NotFound { .. }) => tx.add_marketplace(&name)?,
                    found => found?,
                };
                tx.principal().require_admin()?;
                for plugin in &plugins {
                    tx.put_in_marketplace(&id, &tx.read().find_plugin(plugin)?)?;
                }
                Ok((is_new, tx.catalog().marketplace(&id).map(|stored| stored.name.clone())))
            });
            let (is_new, stored) = writing.await?;
            let name = stored.unwrap_or(name);
            let text = match (is_new, plugins.join(", ")) {
                (true, none) if none.is_empty() => format!("Added marketplace {name}."),
                (false, none) if none.is_empty() => format!("Marketplace {name} already exists."),
                (true, plugins) => format!("Added marketplace {name}, with {plugins}."),
                (false, plugins) => format!("Marketplace {name} now houses {plugins}."),
            };
            context.show(&json!({"marketplace": name, "added": plugins}), text)
        }
        Command::Remove { name, plugins } => remove(&name, &plugins, context).await,
        Command::Delete { name, yes } => delete(&name, yes, context).await,
        Command::List => list(context).await,
    }
}

async fn remove(name: &str, plugins: &[String], context: &Context) -> Result<()> {
    let writing = context.write(|tx| {
        let id = tx.read().find_marketplace(name)?;
        let mut taken = Vec::new();
        for plugin in plugins {
            let housed = tx.read().find_plugin(&format!("{name}/{plugin}"));
            let plugin = housed.or_else(|_| tx.read().find_plugin(plugin))?;
            tx.take_from_marketplace(&id, &plugin)?;
            taken.push(Target::from(&plugin));
        }
        Ok(Remaining::new(tx.read(), &[Subject::Org], &taken))
    });
    let remaining = writing.await?;
    let text = format!("Took {} out of marketplace {name}.{remaining}", plugins.join(", "));
    context.show(&remaining.beside(json!({"marketplace": name, "removed": plugins})), text)
}

async fn delete(name: &str, yes: bool, context: &Context) -> Result<()> {
    let view = context.view().await?;
    view.principal().require_admin()?;
    let id = view.read().find_marketplace(name)?;
    let name = view.catalog().marketplace(&id).map_or(name, |stored| &stored.name);
    confirm(&format!("Delete marketplace {name} and its grants?"), yes)?;

    let writing = context.write(|tx| {
        let plugins = tx.read().plugins_in(&id);
        tx.remove_marketplace(&id)?;
        Ok(Remaining::new(tx.read(), &[Subject::Org], &plugins))
    });
    let remaining = writing.await?;
    let twins = view.read().twins(&Target::from(&id));
    let left = twins_left("marketplace", name, &twins);
    let text =
        format!("Deleted marketplace {name} and its grants. Its plugins stay.{remaining}{left}");
    context.show(&remaining.beside(json!({"deleted": name, "twins": twins})), text)
}

async fn list(context: &Context) -> Result<()> {
    let view = context.view().await?;
    let plugins = view.read().plugins(&Paging::all()).items;
    let entry = |marketplace: Marketplace| {
        let housed =
            plugins.iter().filter(|it| !it.archived && it.marketplaces.contains(&marketplace.id));
        let mut plugins: Vec<_> = housed.map(|it| it.name.clone()).collect();
        plugins.sort();
        Entry { marketplace, plugins }
    };
    let mut entries: Vec<_> =
        view.read().marketplaces(&Paging::all()).items.into_iter().map(entry).collect();
    entries.sort_by(|a, b| a.marketplace.name.cmp(&b.marketplace.name));
    let rows = entries.iter().map(|Entry { marketplace, plugins }| {
        let state = if marketplace.archived { "archived" } else { "active" };
        [
            marketplace.name.clone(),
            plugins.len().to_string(),
            state.into(),
            marketplace.source.clone().unwrap_or_default(),
        ]
    });
    context.show(
        &entries,
        Table::new(["marketplace", "plugins", "state", "source"], rows, "No marketplaces."),
    )
}
