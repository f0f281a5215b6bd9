//! `plugin`.

use anyhow::Result;
use capability_rail::admin::{AddPlugin, PluginEntry};

use crate::Context;
use crate::output::Table;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Add an empty plugin to publish into
    Add {
        /// Its name
        name: String,
        /// What it is for
        #[arg(long, value_name = "TEXT", default_value = "")]
        description: String,
    },
    /// List the plugins, with their formats and versions
    List,
}

pub(crate) async fn run(command: Command, context: &Context) -> Result<()> {
    match command {
        Command::Add { name, description } => {
            let request = AddPlugin::new(name, description);
            let added = context.adding(async |admin| admin.add_plugin(&request).await).await?;
            context.show(&added, format!("Added plugin {}.", added.name))
        }
        Command::List => {
            let plugins = context.admin().await?.plugins().await?;
            let headings = ["plugin", "marketplaces", "capabilities", "version", "format", "id"];
            context.show(&plugins, Table::new(headings, plugins.iter().map(row), "No plugins."))
        }
    }
}

fn row(plugin: &PluginEntry) -> [String; 6] {
    let format: Vec<_> = plugin.format.iter().chain(&plugin.schema_version).cloned().collect();
    [
        plugin.name.clone(),
        plugin.marketplaces.join(", "),
        if plugin.archived { "archived".into() } else { plugin.capabilities.to_string() },
        plugin.version.clone().unwrap_or_default(),
        format.join(" "),
        plugin.id.to_string(),
    ]
}
