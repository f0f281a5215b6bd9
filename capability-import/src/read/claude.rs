//! The components of a Claude Code plugin, at their usual places or where its manifests say.

use std::collections::BTreeSet;

use capability_core::import::{Code, Severity, Unreadable};
use capability_core::{Draft, Kind};
use serde_json::{Value, json};

use super::paths::{SKILL_FILE, has_extension, inside, is_ignored, join, resolve};
use super::plugin::Building;
use super::reading::{Document, Fault, Reading};
use super::skill::Rules;

pub(super) const MANIFEST: &str = ".claude-plugin/plugin.json";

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

impl Reading<'_> {
    /// `declaring` holds the manifest and the marketplace entry, where there are such.
    pub(super) fn claude_components(
        &mut self,
        plugin: &mut Building,
        declaring: &[&Document],
        scans_skills: bool,
    ) {
        self.claude_skills(plugin, declaring, scans_skills);
        self.prompts(plugin, declaring, Kind::Command, "commands");
        self.prompts(plugin, declaring, Kind::Agent, "agents");
        self.hooks(plugin, declaring);
        self.claude_servers(plugin, declaring);
        for (field, usual, what) in UNSUPPORTED {
            let usual = Some(join(&plugin.root, usual)).filter(|path| self.listing.exists(path));
            let declared =
                declaring.iter().find(|it| it.json.contains_key(field)).map(|it| it.path.clone());
            if let Some(path) = declared.or(usual) {
                let message =
                    format!("{what} work only in a member's own agent, and are not imported");
                self.skip(Code::UnsupportedComponent, &path, message);
            }
        }
    }

    fn declared<'a>(
        &mut self,
        plugin: &Building,
        declaring: &[&'a Document],
        field: &str,
    ) -> Declared<'a> {
        let mut declared = Declared { any: false, paths: Vec::new(), inline: Vec::new() };
        for (document, value) in declaring.iter().filter_map(|it| Some((*it, it.json.get(field)?)))
        {
            declared.any |= !value.is_null();
            let line = document.line_of(field);
            for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
                let fault = match item {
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
                            Fault::new(code, format!("`{field}` names {path:?}, which {why}"))
                        }
                    },
                    _ => Fault::new(
                        Code::InvalidManifest,
                        format!("`{field}` must be a path or a list of paths"),
                    ),
                };
                self.note(Severity::Skipped, &document.path, fault.at(line));
            }
        }
        declared.paths.sort();
        declared.paths.dedup();
        declared
    }

    fn declared_path(&self, plugin: &Building, path: &str) -> Result<String, (Code, &'static str)> {
        let path = resolve("", path.strip_prefix("${CLAUDE_PLUGIN_ROOT}/").unwrap_or(path));
        let path = join(&plugin.root, &path.ok_or((Code::PathEscapes, "is outside the plugin"))?);
        if self.listing.exists(&path) { Ok(path) } else { Err((Code::MissingPath, "is not there")) }
    }

    fn claude_skills(&mut self, plugin: &mut Building, declaring: &[&Document], scans: bool) {
        let listing = self.listing;
        let mut found = BTreeSet::new();
        if scans {
            found.extend(
                listing
                    .in_children(&join(&plugin.root, "skills"), SKILL_FILE)
                    .into_iter()
                    .map(str::to_owned),
            );
        }
        for path in self.declared(plugin, declaring, "skills").paths {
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

    fn prompts(&mut self, plugin: &mut Building, declaring: &[&Document], kind: Kind, field: &str) {
        let listing = self.listing;
        let declared = self.declared(plugin, declaring, field);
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

    /// The declared files, after the usual one if it is there.
    fn with_usual(&self, plugin: &Building, usual: &str, mut declared: Vec<String>) -> Vec<String> {
        let usual = join(&plugin.root, usual);
        declared.retain(|path| *path != usual);
        self.listing.is_file(&usual).then_some(usual).into_iter().chain(declared).collect()
    }

    fn hooks(&mut self, plugin: &mut Building, declaring: &[&Document]) {
        let Declared { paths, inline, .. } = self.declared(plugin, declaring, "hooks");
        for path in self.with_usual(plugin, "hooks/hooks.json", paths) {
            match self.document(&path, Code::InvalidComponent) {
                Ok(file) => plugin.add_hooks(&path, &file.text),
                Err(fault) => {
                    plugin.packaged.unreadable.insert(Unreadable::Path(plugin.place_of(&path)));
                    self.note(Severity::Skipped, &path, fault);
                }
            }
            plugin.entries.insert(path);
        }
        for document in declaring {
            let own = inline.iter().filter(|(it, _)| it.path == document.path);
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

    fn claude_servers(&mut self, plugin: &mut Building, declaring: &[&Document]) {
        let Declared { paths, inline, .. } = self.declared(plugin, declaring, "mcpServers");
        for path in self.with_usual(plugin, ".mcp.json", paths) {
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
                    Err(fault) => self.drop_servers(plugin, &path, fault),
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

impl Building {
    fn add_hooks(&mut self, path: &str, text: &str) {
        let draft = Draft::new(Kind::Hook, self.place_of(path), text).titled("hooks");
        let description = match draft.description() {
            "" => format!("Lifecycle hooks of {}", self.packaged.origin.name),
            own => own.to_owned(),
        };
        self.packaged.drafts.push(draft.described(description));
    }
}
