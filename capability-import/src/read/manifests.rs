//! What a folder's manifests and its marketplace entry say that it is.

use capability_core::MAX_ID_BYTES;
use capability_core::import::{Code, PackagedPlugin, Severity, Unreadable};
use serde_json::Value;

use super::claude;
use super::paths::{join, resolve, shown};
use super::reading::{Document, Fault, Reading};

const MAX_KEYWORDS: usize = 100;

/// A folder that may be a plugin.
#[derive(Debug, Default)]
pub(super) struct Candidate {
    pub(super) root: String,
    /// What it is called if nothing in it says.
    pub(super) fallback_name: String,
    /// Its entry in a marketplace.
    pub(super) entry: Option<Document>,
    /// Its entry lists its skills out of a folder that other entries share.
    pub(super) picks_skills: bool,
    pub(super) is_agent_plugin: bool,
}

/// A plugin whose manifests are read, and whose components are not yet.
pub(super) struct Identified {
    pub(super) root: String,
    pub(super) packaged: PackagedPlugin,
    /// The schema version, if it is an Agent Plugins package.
    pub(super) agent_version: Option<&'static str>,
    /// If it is a Claude plugin, its manifest and its entry, of which it has one or both.
    pub(super) claude: Option<Vec<Document>>,
    pub(super) scans_skills: bool,
}

impl Candidate {
    /// The folders that its entry names under `skills`.
    pub(super) fn picked(&self) -> impl Iterator<Item = String> {
        let paths = match self.entry.as_ref().and_then(|entry| entry.json.get("skills")) {
            Some(Value::Array(paths)) => paths.as_slice(),
            other => other.map(std::slice::from_ref).unwrap_or_default(),
        };
        paths.iter().filter_map(|it| Some(join(&self.root, &resolve("", it.as_str()?)?)))
    }

    pub(super) fn name(&self) -> &str {
        self.entry.as_ref().and_then(|entry| entry.string("name")).unwrap_or(&self.fallback_name)
    }
}

impl Reading<'_> {
    /// `None` if the plugin is rejected. Where one of two manifests is invalid, the other serves.
    pub(super) fn identify(&mut self, candidate: &Candidate) -> Option<Identified> {
        let root = &candidate.root;
        let mut faults = Vec::new();
        let (agent_path, claude_path) = (join(root, "plugin.json"), join(root, claude::MANIFEST));
        let agent = candidate.is_agent_plugin.then(|| self.agent_manifest(&agent_path));
        let agent = agent.and_then(|it| it.map_err(|fault| faults.push((&agent_path, fault))).ok());
        let has_manifest = self.listing.exists(&claude_path);
        let manifest = has_manifest.then(|| self.document(&claude_path, Code::InvalidManifest));
        let manifest =
            manifest.and_then(|it| it.map_err(|fault| faults.push((&claude_path, fault))).ok());
        let is_claude = manifest.is_some() || (candidate.entry.is_some() && !has_manifest);

        let mut packaged = PackagedPlugin::default();
        let is_rejected = !faults.is_empty() && agent.is_none() && !is_claude;
        for (path, fault) in faults {
            packaged.unreadable.insert(Unreadable::Path(".".into()));
            self.note(
                if is_rejected { Severity::Rejected } else { Severity::Skipped },
                path,
                fault,
            );
        }
        if is_rejected {
            return None;
        }
        if let Some(unnamed) = manifest.as_ref().filter(|it| it.string("name").is_none()) {
            self.warn(Code::InvalidManifest, &unnamed.path, "it has no `name`");
        }

        let own = || agent.iter().map(|(manifest, _)| manifest).chain(&manifest);
        let field =
            |key| own().chain(&candidate.entry).find_map(|it| it.string(key)).map(str::to_owned);
        let name = candidate
            .entry
            .iter()
            .chain(own())
            .find_map(|it| it.string("name"))
            .unwrap_or(candidate.name());
        if !is_usable_name(name) {
            let message = format!(
                "a plugin's name must have 1 to {MAX_ID_BYTES} bytes and no control character"
            );
            self.note(Severity::Rejected, root, Fault::new(Code::InvalidManifest, message));
            return None;
        }
        packaged.origin.name = name.to_owned();
        packaged.origin.path = shown(root);
        packaged.origin.version = field("version");
        packaged.origin.schema_version = agent.as_ref().map(|(_, version)| (*version).to_owned());
        packaged.origin.format = match (&agent, is_claude) {
            (Some(_), _) => "agent-plugin",
            (None, true) => "claude-plugin",
            (None, false) => "skills",
        }
        .into();
        // Entries that share a folder share its manifest, which describes none of them.
        let picked = candidate.entry.as_ref().filter(|_| candidate.picks_skills);
        let description = picked.and_then(|it| it.string("description")).map(str::to_owned);
        packaged.description = description.or_else(|| field("description")).unwrap_or_default();
        packaged.keywords = keywords(own().chain(&candidate.entry));
        Some(Identified {
            root: root.clone(),
            packaged,
            agent_version: agent.map(|(_, version)| version),
            claude: is_claude
                .then(|| manifest.into_iter().chain(candidate.entry.clone()).collect()),
            scans_skills: !candidate.picks_skills,
        })
    }
}

pub(super) fn is_usable_name(name: &str) -> bool {
    !name.trim().is_empty() && name.len() <= MAX_ID_BYTES && !name.chars().any(char::is_control)
}

fn keywords<'a>(documents: impl Iterator<Item = &'a Document>) -> Vec<String> {
    let lists =
        documents.flat_map(|it| ["keywords", "tags"].map(|key| it.json.get(key)?.as_array()));
    let words = lists.flatten().flatten().filter_map(Value::as_str).filter(|it| is_usable_name(it));
    let mut words: Vec<_> = words.take(MAX_KEYWORDS).map(str::to_owned).collect();
    words.sort();
    words.dedup();
    words
}
