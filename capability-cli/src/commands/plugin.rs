//! `plugin`.

use anyhow::Result;
use capability_rail::{Conflict, Entity, Error, Origin, Paging, Plugin, PluginId, View};
use serde::Serialize;
use serde_json::json;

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

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    id: PluginId,
    name: String,
    description: String,
    marketplaces: Vec<String>,
    capabilities: usize,
    archived: bool,
    format: Option<String>,
    schema_version: Option<String>,
    version: Option<String>,
    origin: Option<Origin>,
}

impl Entry {
    fn new(view: &View, plugin: Plugin) -> Self {
        let Plugin { id, name, description, marketplaces, archived, origin, .. } = plugin;
        let marketplaces = marketplaces.iter().filter_map(|id| view.catalog().marketplace(id));
        Self {
            marketplaces: marketplaces.map(|it| it.name.clone()).collect(),
            capabilities: view.catalog().objects_of(&id).filter(|it| !it.is_archived()).count(),
            format: origin.as_ref().map(|it| it.format.clone()),
            schema_version: origin.as_ref().and_then(|it| it.schema_version.clone()),
            version: origin.as_ref().and_then(|it| it.version.clone()),
            id,
            name,
            description,
            archived,
            origin,
        }
    }
}

pub(crate) async fn run(command: Command, context: &Context) -> Result<()> {
    match command {
        Command::Add { name, description } => {
            let writing = context.add(|tx| match tx.read().find_plugin(&name) {
                Err(Error::NotFound { .. }) => tx.add_plugin(&name, &description),
                _ => {
                    Err(Conflict::AlreadyExists { what: Entity::Plugin, name: name.clone() }.into())
                }
            });
            let id = writing.await?;
            context.show(&json!({"id": id, "name": name}), format!("Added plugin {name}."))
        }
        Command::List => {
            let view = context.view().await?;
            let plugins = view.read().plugins(&Paging::all()).items.into_iter();
            let mut entries: Vec<_> = plugins.map(|plugin| Entry::new(&view, plugin)).collect();
            entries.sort_by(|a, b| (&a.marketplaces, &a.name).cmp(&(&b.marketplaces, &b.name)));
            let rows = entries.iter().map(|it| {
                let format: Vec<_> = it.format.iter().chain(&it.schema_version).cloned().collect();
                let count =
                    if it.archived { "archived".into() } else { it.capabilities.to_string() };
                let version = it.version.clone().unwrap_or_default();
                [
                    it.name.clone(),
                    it.marketplaces.join(", "),
                    count,
                    version,
                    format.join(" "),
                    it.id.to_string(),
                ]
            });
            let headings = ["plugin", "marketplaces", "capabilities", "version", "format", "id"];
            context.show(&entries, Table::new(headings, rows, "No plugins."))
        }
    }
}
