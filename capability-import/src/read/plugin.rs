//! Reading one plugin, in any format.

use std::collections::{BTreeMap, BTreeSet};

use capability_core::import::{Code, PackagedPlugin, Severity, Unreadable};
use capability_core::{Draft, FrontMatter, Kind};

use super::manifests::Identified;
use super::paths::{SKILL_FILE, file_name, folders_above, inside, is_ignored, join, parent};
use super::reading::{Fault, Reading};
use super::skill::Rules;

/// A plugin while it is read. Paths are from the tree's root.
pub(super) struct Building {
    pub(super) root: String,
    pub(super) packaged: PackagedPlugin,
    /// The skills, commands and agents that were found.
    pub(super) texts: BTreeSet<(Kind, String)>,
    /// Every file that declares an object, and so is nobody's data.
    pub(super) entries: BTreeSet<String>,
    /// The URL of each installed server, by name.
    pub(super) servers: BTreeMap<String, String>,
}

impl Building {
    /// The path in the plugin of a file that declares an object. A marketplace is above the plugin.
    pub(super) fn place_of(&self, path: &str) -> String {
        let is_entry = path.ends_with(super::marketplace::MANIFEST);
        if is_entry { super::marketplace::MANIFEST } else { inside(&self.root, path) }.to_owned()
    }
}

impl Reading<'_> {
    pub(super) fn plugin(&mut self, found: Identified) -> PackagedPlugin {
        let Identified { root, packaged, agent_version, claude, scans_skills } = found;
        let (texts, entries, servers) = Default::default();
        let mut plugin = Building { root, packaged, texts, entries, servers };
        if let Some(version) = agent_version {
            self.agent_components(&mut plugin, version, scans_skills, claude.is_some());
        }
        match &claude {
            Some(declaring) => self.claude_components(
                &mut plugin,
                &declaring.iter().collect::<Vec<_>>(),
                scans_skills,
            ),
            None if agent_version.is_none() => self.bare_skills(&mut plugin),
            None => {}
        }
        let rules = if agent_version.is_some() && claude.is_none() {
            Rules::AgentPlugins
        } else {
            Rules::Lenient
        };

        let texts = std::mem::take(&mut plugin.texts);
        plugin.entries.extend(texts.iter().map(|(_, path)| path.clone()));
        for (kind, path) in texts {
            match self.draft(&plugin, kind, &path, rules) {
                Ok(draft) => plugin.packaged.drafts.push(draft),
                Err(fault) => {
                    plugin.packaged.unreadable.insert(Unreadable::Path(plugin.place_of(&path)));
                    self.note(Severity::Skipped, &path, fault);
                }
            }
            self.claimed.insert(path);
        }
        for link in self.listing.links(&plugin.root) {
            self.spend(link.len() as u64);
            plugin.packaged.unreadable.insert(Unreadable::Path(plugin.place_of(link)));
        }
        if plugin.packaged.drafts.is_empty() {
            let message = "this plugin has nothing in it that can be imported; if that is a surprise, check the branch";
            self.warn(Code::EmptyPlugin, &plugin.root, message);
        }
        plugin.packaged.drafts.sort_by(|a, b| (a.kind(), a.path()).cmp(&(b.kind(), b.path())));
        plugin.packaged
    }

    fn draft(
        &mut self,
        plugin: &Building,
        kind: Kind,
        path: &str,
        rules: Rules,
    ) -> Result<Draft, Fault> {
        // A checkout may give the plugin's own folder any name.
        let folder = (parent(path) != plugin.root).then(|| file_name(parent(path)));
        let text = match kind {
            Kind::Skill => self.skill_text(path, folder, rules)?,
            _ => self.prompt_text(path)?,
        };
        let mut draft = Draft::new(kind, plugin.place_of(path), &text);
        if kind == Kind::Skill && folder.is_none() {
            let own = FrontMatter::parse(&text).name().unwrap_or_default();
            draft = draft.titled(&plugin.packaged.origin.name).titled(own);
        }
        Ok(self.attach(plugin, path, draft))
    }

    fn agent_components(
        &mut self,
        plugin: &mut Building,
        version: &str,
        scans_skills: bool,
        is_claude: bool,
    ) {
        let listing = self.listing;
        let skills = join(&plugin.root, "skills");
        if listing.is_file(&skills) {
            plugin.packaged.unreadable.insert(Unreadable::Path("skills".into()));
            self.skip(Code::InvalidSkill, &skills, "it must be a folder, so no skill is imported");
        } else if scans_skills {
            let found = listing.in_children(&skills, SKILL_FILE).into_iter();
            plugin.texts.extend(found.map(|path| (Kind::Skill, path.to_owned())));
        }

        let path = join(&plugin.root, "mcp.json");
        if listing.exists(&path) && !listing.is_link(&path) {
            match self.agent_servers(&path, version) {
                Ok(file) => {
                    let all = file.json["mcpServers"].as_object().cloned().unwrap_or_default();
                    self.servers(plugin, &file, &all, Rules::AgentPlugins);
                }
                Err(fault) => self.drop_servers(plugin, &path, fault),
            }
        }
        let foreign =
            ["agents", "commands", "hooks", ".mcp.json"].map(|name| join(&plugin.root, name));
        for path in foreign.iter().filter(|path| !is_claude && listing.exists(path)) {
            self.skip(
                Code::UnsupportedComponent,
                path,
                "Agent Plugins defines only skills/ and mcp.json, so this is not imported",
            );
        }
    }

    /// Every `SKILL.md` that has no other above it.
    fn bare_skills(&mut self, plugin: &mut Building) {
        let listing = self.listing;
        let is_outermost = |path: &&str| {
            !folders_above(parent(path)).any(|it| listing.is_file(&join(it, SKILL_FILE)))
        };
        let all = listing.files(&plugin.root).filter(|path| file_name(path) == SKILL_FILE);
        let found = all.filter(|path| !is_ignored(inside(&plugin.root, path))).filter(is_outermost);
        plugin.texts.extend(found.map(|path| (Kind::Skill, path.to_owned())).collect::<Vec<_>>());
    }
}
