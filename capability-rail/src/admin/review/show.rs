//! One change that waits, in full.

use capability_core::{
    Catalog, Entity, Error, Paging, Proposal, Target, ToolDefinition, ToolPins, internal,
};
use schemars::JsonSchema;
use serde::Serialize;

use super::changes;
use super::list::ProposalEntry;
use super::waiting::{self, Waiting, is_tool_id};
use crate::admin::{Admin, Admitted, WhoCan};
use crate::diff::{Diff, DiffScope};

/// The result of [`Admin::proposal`].
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ProposalDetail {
    /// What it is, and its findings.
    #[serde(flatten)]
    pub entry: ProposalEntry,
    /// Its changed lines, against what agents get now. What is in no file is under `(details)`,
    /// `(plugin)` or `(definition)`.
    pub diff: Diff,
    /// The first 100 of those who would get it, and how many they are.
    pub audience: Admitted,
}

impl Admin {
    /// A change that waits, with its changed lines. For admins.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if it was decided or replaced, or does not change the scope's file.
    pub async fn proposal(&self, id: &str, scope: &DiffScope) -> Result<ProposalDetail, Error> {
        let view = self.admin_view().await?;
        let catalog = view.catalog();
        let tools = if is_tool_id(id) { waiting::tools(&view).await? } else { Vec::new() };
        let has_id = |tool: &Waiting<'_>| tool.id().is_ok_and(|own| own.as_str() == id);
        let tool = tools.iter().map(Waiting::Tool).find(has_id);
        let unknown = || Error::not_found(Entity::Proposal, id);
        let waiting = catalog.proposal(id).map(Waiting::Stored).or(tool).ok_or_else(unknown)?;

        let changes = changes::of(&view, &[waiting]).await?.pop().ok_or_else(unknown)?;
        let entry = ProposalEntry::new(catalog, waiting, &changes)?;
        let mut texts = changes.texts;
        texts.extend(changes.details);
        let is_unchanged = |file: &&str| texts.iter().all(|text| text.path != *file);
        if let Some(file) = scope.file.as_deref().filter(is_unchanged) {
            return Err(Error::not_found(Entity::File, file));
        }
        let diff = self.diff(texts, scope).await?;

        // An archived capability keeps its own grants, and they count again once it is back.
        let object = catalog.proposal(id).and_then(Proposal::object);
        let mut after =
            object.map_or_else(|| catalog.clone(), |object| catalog.with_object(object));
        if let Waiting::Tool(tool) = waiting
            && let Some(connection) = catalog.connection(&tool.connection)
        {
            let approved = ToolPins::of(connection, std::slice::from_ref(&tool.definition));
            internal::assume_pins(&mut after, approved, &[]);
        }
        let request = WhoCan::new(granted_as(catalog, waiting));
        let audience = self.who_in(view, after, &request, &Paging::first(100)).await?;
        Ok(ProposalDetail { entry, diff, audience })
    }
}

/// The name of the nearest thing that exists now, and whose grants would reach the change.
fn granted_as(catalog: &Catalog, waiting: Waiting<'_>) -> String {
    match waiting {
        Waiting::Stored(proposal) => match proposal.object() {
            Some(object) if catalog.object(object.id()).is_some() => object.name().to_string(),
            _ => Target::from(proposal.change.plugin()).to_string(),
        },
        Waiting::Tool(tool) if tool.definition.name == ToolDefinition::INSTRUCTIONS => {
            Target::from(&tool.connection).to_string()
        }
        Waiting::Tool(tool) => Target::tool(&tool.connection, &tool.definition.name).to_string(),
    }
}
