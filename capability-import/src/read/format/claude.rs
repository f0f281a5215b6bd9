//! The Claude Code plugin format. Components are at their default paths, or where the manifest or
//! the marketplace entry says.

use std::collections::BTreeSet;

use capability_core::import::{Code, Severity};
use capability_core::{Draft, Kind};
use serde_json::{Value, json};

use super::{Declaration, Format};
use crate::read::builder::PluginBuilder;
use crate::read::candidate::Candidate;
use crate::read::paths::{SKILL_FILE, has_extension, inside, is_ignored, join, resolve};
use crate::read::problem::Problem;
use crate::read::reading::{Document, Reading};
use crate::read::skill::Rules;

/// The field, default path and description of each component that is not imported.
const UNSUPPORTED: [(&str, &str, &str); 2] = [
    ("lspServers", ".lsp.json", "language servers"),
    ("outputStyles", "output-styles", "output styles"),
];

/// What the manifest and the marketplace entry give for one kind of component.
struct Declared<'a> {
    /// Whether either has the field at all.
    any: bool,
    paths: Vec<String>,
    inline: Vec<(&'a Document, &'a Value)>,
}

pub(super) struct Claude;

impl Format for Claude {
    fn name(&self) -> &'static str {
        "claude-plugin"
    }

    fn manifest(&self) -> &'static str {
        ".claude-plugin/plugin.json"
    }

    /// A marketplace entry is enough to declare a plugin.
    fn declaration(
        &self,
        reading: &mut Reading,
        candidate: &Candidate,
    ) -> Result<Option<Declaration>, Problem> {
        let path = join(&candidate.root, self.manifest());
        let manifest = if reading.listing.exists(&path) {
            Some(reading.document(&path, Code::InvalidManifest)?)
        } else if candidate.entry.is_some() {
            None
        } else {
            return Ok(None);
        };
        Ok(Some(Declaration { manifest, entry: candidate.entry.clone(), schema_version: None }))
    }

    fn add_components(
        &self,
        reading: &mut Reading,
        plugin: &mut PluginBuilder,
        declaration: &Declaration,
    ) {
        let documents = &Vec::from_iter(declaration.manifest.iter().chain(&declaration.entry));
        reading.claude_skills(plugin, documents);
        reading.prompts(plugin, documents, Kind::Command, "commands");
        reading.prompts(plugin, documents, Kind::Agent, "agents");
        reading.hooks(plugin, documents);
        reading.claude_servers(plugin, documents);
        for (field, default_path, what) in UNSUPPORTED {
            let default_path =
                Some(join(&plugin.root, default_path)).filter(|path| reading.listing.exists(path));
            let declared = documents
                .iter()
                .find(|file| file.json.contains_key(field))
                .map(|file| file.path.clone());
            if let Some(path) = declared.or(default_path) {
                let message =
                    format!("{what} work only in a member's own agent, and are not imported");
                reading.skip(Code::UnsupportedComponent, &path, message);
            }
        }
    }
}

impl Reading<'_> {
    fn declared<'a>(
        &mut self,
        plugin: &PluginBuilder,
        documents: &[&'a Document],
        field: &str,
    ) -> Declared<'a> {
        let mut declared = Declared { any: false, paths: Vec::new(), inline: Vec::new() };
        for &document in documents {
            let Some(value) = document.json.get(field) else { continue };
            declared.any |= !value.is_null();
            let line = document.line_of(field);
            for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
                let problem = match item {
                    Value::Null => continue,
                    Value::Object(_) if matches!(field, "hooks" | "mcpServers") => {
                        declared.inline.push((document, item));
                        continue;
                    }
                    Value::String(path) => match self.declared_path(plugin, path) {
                        Ok(path) => {
                            declared.paths.push(path);
                            continue;
                        }
                        Err((code, why)) => {
                            Problem::new(code, format!("`{field}` names {path:?}, which {why}"))
                        }
                    },
                    _ => Problem::new(
                        Code::InvalidManifest,
                        format!("`{field}` must be a path or a list of paths"),
                    ),
                };
                self.note(Severity::Skipped, &document.path, problem.at(line));
            }
        }
        declared.paths.sort();
        declared.paths.dedup();
        declared
    }

    fn declared_path(
        &self,
        plugin: &PluginBuilder,
        path: &str,
    ) -> Result<String, (Code, &'static str)> {
        let path = resolve("", path.strip_prefix("${CLAUDE_PLUGIN_ROOT}/").unwrap_or(path));
        let path = join(&plugin.root, &path.ok_or((Code::PathEscapes, "is outside the plugin"))?);
        if self.listing.exists(&path) { Ok(path) } else { Err((Code::MissingPath, "is not there")) }
    }

    fn claude_skills(&mut self, plugin: &mut PluginBuilder, documents: &[&Document]) {
        let listing = self.listing;
        let mut found = BTreeSet::new();
        if !plugin.picks_skills {
            let skills = listing.in_children(&join(&plugin.root, "skills"), SKILL_FILE);
            found.extend(skills.into_iter().map(str::to_owned));
        }
        for path in self.declared(plugin, documents, "skills").paths {
            let own =
                if path.ends_with(SKILL_FILE) { path.clone() } else { join(&path, SKILL_FILE) };
            if listing.is_file(&own) {
                found.insert(own);
            } else {
                found.extend(listing.in_children(&path, SKILL_FILE).into_iter().map(str::to_owned));
            }
        }
        let at_root = join(&plugin.root, SKILL_FILE);
        if found.is_empty() && listing.is_file(&at_root) {
            found.insert(at_root);
        }
        plugin.texts.extend(found.into_iter().map(|path| (Kind::Skill, path)));
    }

    fn prompts(
        &mut self,
        plugin: &mut PluginBuilder,
        documents: &[&Document],
        kind: Kind,
        field: &str,
    ) {
        let listing = self.listing;
        let declared = self.declared(plugin, documents, field);
        for place in if declared.any { declared.paths } else { vec![join(&plugin.root, field)] } {
            let files = listing.files(&place).chain(listing.is_file(&place).then_some(&*place));
            for path in files {
                if is_ignored(inside(&place, path)) {
                    self.skip(
                        Code::UnsupportedComponent,
                        path,
                        "it is in a folder of tests or fixtures",
                    );
                } else if has_extension(path, "md") {
                    plugin.texts.insert((kind, path.to_owned()));
                } else if path == place || has_extension(path, "toml") {
                    self.skip(
                        Code::UnsupportedComponent,
                        path,
                        format!("only Markdown {field} are imported"),
                    );
                }
            }
        }
    }

    /// The declared files, after the default one if it is there.
    fn with_default(
        &self,
        plugin: &PluginBuilder,
        default_path: &str,
        mut declared: Vec<String>,
    ) -> Vec<String> {
        let default_path = join(&plugin.root, default_path);
        declared.retain(|path| *path != default_path);
        self.listing
            .is_file(&default_path)
            .then_some(default_path)
            .into_iter()
            .chain(declared)
            .collect()
    }

    fn hooks(&mut self, plugin: &mut PluginBuilder, documents: &[&Document]) {
        let Declared { paths, inline, .. } = self.declared(plugin, documents, "hooks");
        for path in self.with_default(plugin, "hooks/hooks.json", paths) {
            match self.document(&path, Code::InvalidComponent) {
                Ok(file) => plugin.add_hooks(&path, &file.text),
                Err(problem) => {
                    plugin.mark_unreadable(&path);
                    self.note(Severity::Skipped, &path, problem);
                }
            }
            plugin.entries.insert(path);
        }
        for document in documents {
            let own = inline.iter().filter(|(file, _)| file.path == document.path);
            let own: Vec<_> = own.map(|(_, hooks)| hooks.get("hooks").unwrap_or(hooks)).collect();
            let mut definition = match own.as_slice() {
                [] => continue,
                [hooks] => json!({ "hooks": hooks }),
                several => json!({ "hooks": several }),
            };
            definition.sort_all_objects();
            plugin.add_hooks(&document.path, &format!("{definition:#}"));
        }
    }

    fn claude_servers(&mut self, plugin: &mut PluginBuilder, documents: &[&Document]) {
        let Declared { paths, inline, .. } = self.declared(plugin, documents, "mcpServers");
        for path in self.with_default(plugin, ".mcp.json", paths) {
            if has_extension(&path, "mcpb") || has_extension(&path, "dxt") {
                self.skip(
                    Code::StdioUnsupported,
                    &path,
                    "a bundle is a local program, and nothing from a plugin runs here",
                );
            } else if !plugin.entries.contains(&path) {
                match self.document(&path, Code::InvalidManifest) {
                    Ok(file) => {
                        let mut all = file
                            .json
                            .get("mcpServers")
                            .and_then(Value::as_object)
                            .unwrap_or(&file.json)
                            .clone();
                        all.remove("$schema");
                        self.servers(plugin, &file, &all, Rules::Lenient);
                    }
                    Err(problem) => self.drop_servers(plugin, &path, problem),
                }
            }
        }
        for (document, servers) in inline {
            if let Some(all) = servers.get("mcpServers").unwrap_or(servers).as_object() {
                self.servers(plugin, document, all, Rules::Lenient);
            }
        }
    }
}

impl PluginBuilder {
    fn add_hooks(&mut self, path: &str, text: &str) {
        let draft = Draft::new(Kind::Hook, self.relative_path(path), text).titled("hooks");
        let description = match draft.description() {
            "" => format!("Lifecycle hooks of {}", self.packaged.origin.name),
            own => own.to_owned(),
        };
        self.packaged.drafts.push(draft.described(description));
    }
}
