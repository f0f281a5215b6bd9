//! The formats in which a plugin can be written.
//!
//! To add one, implement [`Format`] in a file here and list it in [`FORMATS`]. A folder may be a
//! plugin in several formats at once, and then it gets the components of each.

mod agent_plugins;
mod claude;

use super::builder::PluginBuilder;
use super::candidate::Candidate;
use super::paths::join;
use super::problem::Problem;
use super::reading::{Document, Reading};
use super::skill::Rules;

/// In order of precedence: where two manifests give a field, the first one counts.
pub(super) const FORMATS: &[&dyn Format] = &[&agent_plugins::AgentPlugins, &claude::Claude];

pub(super) trait Format {
    /// What a plugin's origin records as its format.
    fn name(&self) -> &'static str;

    /// The path of the manifest in a plugin's folder.
    fn manifest(&self) -> &'static str;

    /// Whether the file at a manifest's path is meant for this format, and not for another tool.
    fn owns_manifest(&self, _reading: &mut Reading, _path: &str) -> bool {
        true
    }

    /// Reads the candidate's manifest. `None` if it is not a plugin of this format.
    fn declaration(
        &self,
        reading: &mut Reading,
        candidate: &Candidate,
    ) -> Result<Option<Declaration>, Problem>;

    /// Adds the plugin's skills, commands, agents, hooks and servers.
    fn add_components(
        &self,
        reading: &mut Reading,
        plugin: &mut PluginBuilder,
        declaration: &Declaration,
    );

    /// How strictly skills are checked in a plugin that has this format alone.
    fn skill_rules(&self) -> Rules {
        Rules::Lenient
    }
}

/// What declares a plugin in one format: its manifest, its marketplace entry or both.
pub(super) struct Declaration {
    pub(super) manifest: Option<Document>,
    pub(super) entry: Option<Document>,
    pub(super) schema_version: Option<&'static str>,
}

/// If a file under `root` is at a manifest's path, the format and the plugin's folder. The longest
/// path wins, so `.claude-plugin/plugin.json` is not taken for a `plugin.json`.
pub(super) fn of_manifest<'a>(root: &str, path: &'a str) -> Option<(&'static dyn Format, &'a str)> {
    let matches = FORMATS.iter().filter_map(|format| {
        let folder = path.strip_suffix(format.manifest())?.trim_end_matches('/');
        let is_manifest = folder.len() >= root.len() && join(folder, format.manifest()) == path;
        is_manifest.then_some((*format, folder))
    });
    matches.max_by_key(|(format, _)| format.manifest().len())
}
