//! Reads one plugin, in whichever formats it has.

use capability_core::import::{Code, PackagedPlugin, Severity};
use capability_core::{Draft, FrontMatter, Kind};

use super::builder::PluginBuilder;
use super::candidate::Candidate;
use super::identity::Identified;
use super::paths::{SKILL_FILE, file_name, folders_above, inside, is_ignored, join, parent};
use super::problem::Problem;
use super::reading::Reading;
use super::skill::Rules;

impl Reading<'_> {
    pub(super) fn plugin(&mut self, candidate: &Candidate, found: Identified) -> PackagedPlugin {
        let mut plugin = PluginBuilder {
            root: candidate.root.clone(),
            packaged: found.packaged,
            picks_skills: candidate.picks_skills,
            has_several_formats: found.formats.len() > 1,
            ..PluginBuilder::default()
        };
        for (format, declaration) in &found.formats {
            format.add_components(self, &mut plugin, declaration);
        }
        if found.formats.is_empty() {
            self.bare_skills(&mut plugin);
        }
        let rules = match &found.formats[..] {
            [(only, _)] => only.skill_rules(),
            _ => Rules::Lenient,
        };

        let texts = std::mem::take(&mut plugin.texts);
        plugin.entries.extend(texts.iter().map(|(_, path)| path.clone()));
        for (kind, path) in texts {
            match self.draft(&plugin, kind, &path, rules) {
                Ok(draft) => plugin.packaged.drafts.push(draft),
                Err(problem) => {
                    plugin.mark_unreadable(&path);
                    self.note(Severity::Skipped, &path, problem);
                }
            }
            self.claimed.insert(path);
        }
        for link in self.listing.links(&plugin.root) {
            self.count_bytes(link.len() as u64);
            plugin.mark_unreadable(link);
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
        plugin: &PluginBuilder,
        kind: Kind,
        path: &str,
        rules: Rules,
    ) -> Result<Draft, Problem> {
        // A checkout may give the plugin's own folder any name.
        let folder = (parent(path) != plugin.root).then(|| file_name(parent(path)));
        let text = match kind {
            Kind::Skill => self.skill_text(path, folder, rules)?,
            _ => self.prompt_text(path)?,
        };
        let mut draft = Draft::new(kind, plugin.relative_path(path), &text);
        if kind == Kind::Skill && folder.is_none() {
            let own = FrontMatter::parse(&text).name().unwrap_or_default();
            draft = draft.titled(&plugin.packaged.origin.name).titled(own);
        }
        Ok(self.attach(plugin, path, draft))
    }

    /// Every `SKILL.md` that has no other above it.
    fn bare_skills(&mut self, plugin: &mut PluginBuilder) {
        let listing = self.listing;
        let is_outermost = |path: &&str| {
            !folders_above(parent(path)).any(|folder| listing.is_file(&join(folder, SKILL_FILE)))
        };
        let all = listing.files(&plugin.root).filter(|path| file_name(path) == SKILL_FILE);
        let found = all.filter(|path| !is_ignored(inside(&plugin.root, path))).filter(is_outermost);
        plugin.texts.extend(found.map(|path| (Kind::Skill, path.to_owned())).collect::<Vec<_>>());
    }
}
