//! The files that belong with a skill, command or agent.

use std::collections::BTreeSet;

use capability_core::import::Code;
use capability_core::{Draft, Kind};
use percent_encoding::percent_decode_str;

use super::paths::{SKILL_FILE, file_name, folders_above, inside, join, parent, resolve};
use super::plugin::Building;
use super::reading::{Fault, Reading, some_of};
use crate::limits::size;

/// They may hold a server's headers or environment.
const MANIFESTS: [&str; 4] = ["plugin.json", "marketplace.json", "mcp.json", ".mcp.json"];

impl Reading<'_> {
    /// Adds the files in a skill's folder and those that the text links to: their bytes if the
    /// import is with files, else their names.
    pub(super) fn attach(
        &mut self,
        plugin: &Building,
        path: &str,
        mut draft: Draft,
    ) -> Result<Draft, Fault> {
        let limits = self.importer.limits;
        let mut files = self.linked(plugin, path, draft.text());
        if draft.kind() == Kind::Skill {
            let is_data = |file: &&str| {
                let folder = parent(inside(&plugin.root, file));
                let name = file_name(file);
                let is_manifest = MANIFESTS.contains(&name)
                    && (folder.is_empty()
                        || file_name(folder).starts_with('.')
                        || name.starts_with('.'));
                // What another plugin holds has grants of its own.
                let is_foreign = is_walled_off(file, &plugin.root, &self.roots)
                    || is_walled_off(file, parent(path), &self.picked);
                !plugin.entries.contains(*file) && !is_manifest && !is_foreign
            };
            let own = self.listing.files(parent(path)).filter(is_data);
            files.extend(own.take(limits.skill_files).map(str::to_owned));
        }
        if files.len() >= limits.skill_files {
            let message =
                format!("it has more than the limit of {} files a skill", limits.skill_files);
            return Err(Fault::new(Code::LimitExceeded, message));
        }

        if self.importer.options.with_files {
            let sizes = files
                .iter()
                .map(String::as_str)
                .chain([path])
                .filter_map(|it| self.listing.size(it));
            let total = sizes.fold(0, u64::saturating_add);
            if total > limits.skill_bytes {
                let message = format!(
                    "with its files it has {total} bytes; the limit is {} a skill",
                    size(limits.skill_bytes)
                );
                return Err(Fault::new(Code::LimitExceeded, message));
            }
            for file in &files {
                let bytes = self.bytes(file, Code::InvalidSkill);
                let bytes =
                    bytes.map_err(|it| Fault::new(it.code, format!("{file}: {}", it.message)))?;
                draft = draft.with_file(inside(&plugin.root, file), bytes);
            }
        } else if !files.is_empty() {
            let own = join(parent(path), "/").replace("//", "/");
            let names: Vec<_> =
                files.iter().map(|it| it.strip_prefix(&own).unwrap_or(it)).collect();
            let message =
                format!("its files are not stored without --with-files: {}", some_of(&names));
            self.skip(Code::AssetsOmitted, path, message);
            for file in &files {
                self.spend(file.len() as u64);
                draft = draft.omitting(inside(&plugin.root, file));
            }
        }
        Ok(draft)
    }

    /// The files of the plugin that a text mentions, in a Markdown link or as a bare path.
    fn linked(&mut self, plugin: &Building, path: &str, text: &str) -> BTreeSet<String> {
        let folder = parent(inside(&plugin.root, path));
        let escaping = markdown_links(text)
            .filter(|it| it.starts_with("../") && resolve(folder, it).is_none());
        let escaping: Vec<_> = escaping.collect::<BTreeSet<_>>().into_iter().collect();
        if !escaping.is_empty() {
            let message = format!(
                "it links out of the plugin, and that is not followed: {}",
                some_of(&escaping)
            );
            self.warn(Code::PathEscapes, path, message);
        }

        let is_separator = |c: char| c.is_whitespace() || "()[]<>\"'`*|,;=".contains(c);
        let words = text
            .split(is_separator)
            .map(|it| it.trim_start_matches('@').trim_end_matches(['.', ':', '!', '?']));
        let mentions = words.filter(|it| it.contains(['.', '/'])).chain(markdown_links(text));
        let mut found = BTreeSet::new();
        for mention in mentions.filter(|it| !it.contains("://")) {
            let mention = percent_decode_str(mention.split('#').next().unwrap_or_default())
                .decode_utf8_lossy();
            let places =
                places(folder, &mention).into_iter().flatten().map(|it| join(&plugin.root, &it));
            found.extend(places.filter(|it| self.listing.is_file(it)).take(1));
        }
        found.retain(|file| {
            let name = file_name(file);
            !plugin.entries.contains(file)
                && name != SKILL_FILE
                && !MANIFESTS.contains(&name)
                && !is_walled_off(file, &plugin.root, &self.roots)
        });
        found
    }
}

/// Whether one of some folders lies between a file and a folder above it.
fn is_walled_off(file: &str, above: &str, walls: &BTreeSet<String>) -> bool {
    folders_above(file).any(|folder| folder.len() > above.len() && walls.contains(folder))
}

/// Where in the plugin a mention may point, the likelier place first.
fn places(folder: &str, mention: &str) -> [Option<String>; 2] {
    let after = |variable: &str| {
        let rest = mention.strip_prefix('$')?.trim_start_matches('{').strip_prefix(variable)?;
        rest.trim_start_matches('}').strip_prefix('/')
    };
    if let Some(rest) = after("CLAUDE_PLUGIN_ROOT") {
        return [resolve("", rest), None];
    }
    let from_root = mention.contains('/').then(|| resolve("", mention)).flatten();
    [resolve(folder, after("CLAUDE_SKILL_DIR").unwrap_or(mention)), from_root]
}

/// The targets of `[text](target)` and `[text](<a target> "title")`.
fn markdown_links(text: &str) -> impl Iterator<Item = &str> {
    text.split("](").skip(1).filter_map(|rest| match rest.strip_prefix('<') {
        Some(rest) => rest.split(['>', '\n']).next(),
        None => rest.split([')', '"', '\n']).next().map(str::trim),
    })
}
