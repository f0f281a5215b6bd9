//! `marketplace`.

use anyhow::Result;
use capability_rail::{Marketplace, Paging};
use serde::Serialize;
use serde_json::json;

use crate::Context;
use crate::output::Table;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Put plugins into a marketplace, which is created if need be
    Add(Args),
    /// Take plugins out of a marketplace; with none named, remove it and its grants
    Remove(Args),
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
                let id = tx.add_marketplace(&name)?;
                plugins
                    .iter()
                    .try_for_each(|it| tx.put_in_marketplace(&id, &tx.read().find_plugin(it)?))
            });
            writing.await?;
            let text = match plugins.as_slice() {
                [] => format!("Added marketplace {name}."),
                _ => format!("Marketplace {name} now houses {}.", plugins.join(", ")),
            };
            context.show(&json!({"marketplace": name, "added": plugins}), text)
        }
        Command::Remove(Args { name, plugins }) if plugins.is_empty() => {
            context.write(|tx| tx.remove_marketplace(&tx.read().find_marketplace(&name)?)).await?;
            context.show(
                &json!({"removed": name}),
                format!("Removed marketplace {name} and its grants. Its plugins stay."),
            )
        }
        Command::Remove(Args { name, plugins }) => {
            let writing = context.write(|tx| {
                let id = tx.read().find_marketplace(&name)?;
                plugins.iter().try_for_each(|it| {
                    let housed = tx.read().find_plugin(&format!("{name}/{it}"));
                    tx.take_from_marketplace(&id, &housed.or_else(|_| tx.read().find_plugin(it))?)
                })
            });
            writing.await?;
            let text = format!("Took {} out of marketplace {name}.", plugins.join(", "));
            context.show(&json!({"marketplace": name, "removed": plugins}), text)
        }
        Command::List => list(context).await,
    }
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
