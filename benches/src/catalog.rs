//! The capabilities that every engine is given.

use capability_rail::{Caller, Draft, Error, Kind, Object, PluginId, Transaction};
use serde::Deserialize;
use serde_json::json;

/// The organization that the benchmarks load.
pub const ORG: &str = "benchmark";

/// A caller who sees everything.
pub fn admin() -> Caller {
    Caller::operator(ORG)
}

/// One capability, as three fields of text.
#[derive(Debug, Clone, Deserialize)]
pub struct Row {
    /// What it is called.
    #[serde(default)]
    pub title: String,
    /// What it is for.
    #[serde(rename = "text")]
    pub description: String,
    /// Its instructions or parameters.
    #[serde(default)]
    pub body: String,
}

impl Row {
    /// A row from its fields.
    pub fn new(title: &str, description: &str, body: &str) -> Self {
        Self { title: title.into(), description: description.into(), body: body.into() }
    }

    /// The row as a `SKILL.md`.
    pub fn skill_file(&self) -> String {
        // A JSON string is also a YAML string.
        let (name, description) = (json!(self.title), json!(self.description));
        format!("---\nname: {name}\ndescription: {description}\n---\n{}", self.body)
    }
}

/// Publishes a row as the skill with that number.
pub fn publish(
    tx: &mut Transaction,
    plugin: &PluginId,
    number: usize,
    row: &Row,
) -> Result<Object, Error> {
    let draft = Draft::new(Kind::Skill, format!("skills/{number}/SKILL.md"), &row.skill_file());
    tx.publish(plugin, &draft)
}
