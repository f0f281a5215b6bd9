//! One pass over a source: its marketplace, its plugins, and what is left over.

use std::collections::{BTreeMap, BTreeSet};

use capability_core::import::{Code, ExternalPlugin, Package, Severity};

use super::candidate::Candidate;
use super::format::{self, FORMATS};
use super::listing::Listing;
use super::marketplace;
use super::paths::{SKILL_FILE, file_name, folders_above, inside, is_ignored, join, shown};
use super::problem::Problem;
use super::reading::{Document, Reading};
use crate::{ImportError, NearMiss};

pub(super) struct Walk<'a> {
    reading: Reading<'a>,
    root: String,
    package: &'a mut Package,
    /// Every plugin name in the source, chosen or not.
    names: BTreeSet<String>,
    /// The name of the chosen plugin in each folder.
    folders: BTreeMap<String, String>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(reading: Reading<'a>, root: String, package: &'a mut Package) -> Self {
        Self { reading, root, package, names: BTreeSet::new(), folders: BTreeMap::new() }
    }

    pub(super) fn all(mut self) -> Result<(), ImportError> {
        let marketplace = self.reading.marketplace(&self.root);
        let is_broken = marketplace.is_none();
        let marketplace = marketplace.unwrap_or_default();
        if is_broken {
            self.package.unreadable.insert(shown(&self.root));
        }
        self.package.renames = marketplace.renames;
        let chosen =
            self.package.scope.plugins.iter().map(|name| self.package.renamed(name).to_owned());
        self.package.scope.plugins = chosen.collect();

        let has_entries =
            is_broken || !marketplace.external.is_empty() || !marketplace.problems.is_empty();
        let candidates = self.candidates(marketplace.local, has_entries)?;
        self.reading.roots = candidates.iter().map(|candidate| candidate.root.clone()).collect();
        self.reading.picked = candidates.iter().flat_map(Candidate::picked).collect();
        let mut name = marketplace.name;
        for candidate in &candidates {
            let found = self.plugin(candidate)?;
            name = name
                .or(found.filter(|_| candidate.root == self.root && !candidate.formats.is_empty()));
        }
        for (external, entry) in marketplace.external {
            self.external(external, entry)?;
        }
        for (name, problem) in marketplace.problems {
            self.unusable_entry(name, problem);
        }
        self.report_leftovers();
        self.warn_of_duplicate_names();
        self.reject_if_all_ignored();
        // A name that is in use again is no longer a former one.
        self.package.renames.retain(|former, _| !self.names.contains(former));

        let unknown = self.package.scope.plugins.iter().find(|name| !self.names.contains(*name));
        if let Some(name) = unknown.filter(|_| self.package.replays.is_none() && !is_broken) {
            return Err(ImportError::UnknownPlugin {
                name: name.clone(),
                choices: self.names.into_iter().collect(),
            });
        }
        self.package.name = name.unwrap_or(self.package.name.clone());
        self.package.diagnostics = self.reading.diagnostics;
        Ok(())
    }

    fn is_chosen(&self, name: &str) -> bool {
        self.package.scope.plugins.is_empty() || self.package.scope.plugins.contains(name)
    }

    /// The marketplace's entries, then other folders with a manifest, else the root as bare skills.
    fn candidates(
        &mut self,
        mut all: Vec<Candidate>,
        has_entries: bool,
    ) -> Result<Vec<Candidate>, ImportError> {
        let listing = self.reading.listing;
        let listed: BTreeSet<_> = all.iter().map(|candidate| candidate.root.clone()).collect();
        let mut formats = BTreeMap::<_, Vec<_>>::new();
        let everything = || listing.files(&self.root).chain(listing.links(&self.root));
        for path in everything() {
            if let Some((format, folder)) = format::of_manifest(&self.root, path)
                && (!is_ignored(inside(&self.root, path)) || listed.contains(folder))
                && format.owns_manifest(&mut self.reading, path)
            {
                formats.entry(folder).or_default().push(format.name());
            }
        }
        let unlisted = formats.keys().copied().filter(|folder| !listed.contains(*folder));
        all.extend(
            unlisted.map(|folder| Candidate { root: folder.to_owned(), ..Candidate::default() }),
        );

        if all.is_empty() && !has_entries {
            let is_skill =
                |path: &str| file_name(path) == SKILL_FILE && !is_ignored(inside(&self.root, path));
            if !listing.files(&self.root).any(is_skill) {
                let near =
                    everything().find(|path| file_name(path).eq_ignore_ascii_case(SKILL_FILE));
                let ignored = Vec::from_iter(listing.ignored_roots.iter().cloned());
                let near_miss = match near {
                    Some(path) => Some(NearMiss::UnusableSkill(path.to_owned())),
                    None => (!ignored.is_empty()).then_some(NearMiss::GitIgnored(ignored)),
                };
                let path = join(&self.package.name, &self.root);
                return Err(ImportError::Empty { path, near_miss });
            }
            all.push(Candidate { root: self.root.clone(), ..Candidate::default() });
        }
        for candidate in &mut all {
            let folder = Some(file_name(&candidate.root)).filter(|name| !name.is_empty());
            candidate.fallback_name = folder.unwrap_or(&self.package.name).to_owned();
            candidate.formats = formats.get(candidate.root.as_str()).cloned().unwrap_or_default();
        }
        Ok(all)
    }

    /// Reads a plugin if it is chosen, and returns its name unless it is rejected.
    fn plugin(&mut self, candidate: &Candidate) -> Result<Option<String>, ImportError> {
        let start = self.reading.diagnostics.len();
        let found = self.reading.identify(candidate);
        let own_name = found.as_ref().map(|plugin| plugin.packaged.origin.name.clone());
        let name = own_name.clone().unwrap_or_else(|| candidate.name().to_owned());
        if found.is_none() {
            self.package.unreadable.insert(shown(&candidate.root));
        }
        if self.is_chosen(&name) {
            self.folders.insert(candidate.root.clone(), name.clone());
            self.package.plugins.extend(found.map(|found| self.reading.plugin(candidate, found)));
        } else {
            self.reading.diagnostics.truncate(start);
        }
        self.attribute(start, &name);
        self.reading.check_budget().map(|()| own_name)
    }

    fn attribute(&mut self, start: usize, name: &str) {
        for diagnostic in self.reading.diagnostics.iter_mut().skip(start) {
            diagnostic.plugin = Some(name.to_owned());
        }
        self.names.insert(name.to_owned());
    }

    fn external(&mut self, external: ExternalPlugin, entry: Document) -> Result<(), ImportError> {
        let start = self.reading.diagnostics.len();
        let name = external.name.clone();
        let path = entry.path.clone();
        if self.package.scope.plugins.is_empty() {
            let message =
                format!("{name:?} lives in {}; choose it by name to fetch it", external.repository);
            self.reading.skip(Code::ExternalPlugin, &path, message);
            self.package.external.push(external);
        } else if self.is_chosen(&name)
            && let Err(cause) = self.fetch(&external, entry)
        {
            let problem =
                Problem::new(Code::FetchFailed, format!("{name:?} was not fetched: {cause}"));
            self.reading.note(Severity::Rejected, &path, problem);
            self.package.rejected.insert(name.clone());
        }
        self.attribute(start, &name);
        self.reading.check_budget()
    }

    /// Reads the one plugin that an entry names in another repository.
    fn fetch(&mut self, external: &ExternalPlugin, entry: Document) -> Result<(), ImportError> {
        let settings = self.reading.settings;
        let fetched = (settings.fetch_external)(external)?;
        let root = join(&fetched.folder, &external.path);
        let listing = Listing::new(&*fetched.tree, &root, settings)?;
        if !listing.is_folder(&root) {
            return Err(ImportError::Empty { path: join(&fetched.name, &root), near_miss: None });
        }
        let mut package = Package::default();
        let mut reading = Reading::new(settings, &*fetched.tree, &listing);
        reading.stored = self.reading.stored;
        let mut walk = Walk::new(reading, root.clone(), &mut package);
        let present = FORMATS.iter().filter(|format| {
            let manifest = join(&root, format.manifest());
            listing.exists(&manifest) && format.owns_manifest(&mut walk.reading, &manifest)
        });
        let formats = present.map(|format| format.name()).collect();
        let picks_skills = root.is_empty() && entry.json.contains_key("skills");
        walk.plugin(&Candidate {
            root,
            entry: Some(entry),
            formats,
            picks_skills,
            ..Candidate::default()
        })?;
        walk.report_leftovers();
        self.reading.count_bytes(walk.reading.bytes_read);
        self.reading.stored = walk.reading.stored;
        self.reading.diagnostics.extend(walk.reading.diagnostics);
        if package.plugins.is_empty() {
            self.package.rejected.insert(external.name.clone());
        }
        for mut plugin in package.plugins {
            plugin.origin.repository = fetched.repository.clone();
            plugin.origin.commit = fetched.commit.clone();
            self.package.plugins.push(plugin);
        }
        Ok(())
    }

    fn unusable_entry(&mut self, name: Option<String>, problem: Problem) {
        let start = self.reading.diagnostics.len();
        // A folder that is gone has left the source. Any other problem may be fixed later.
        let has_left = problem.code == Code::MissingPath;
        if self.is_chosen(name.as_deref().unwrap_or_default()) {
            self.reading.note(
                Severity::Rejected,
                &join(&self.root, marketplace::MANIFEST),
                problem,
            );
        }
        match name {
            Some(name) => {
                self.attribute(start, &name);
                self.package.rejected.extend((!has_left).then_some(name));
            }
            None => drop(self.package.unreadable.insert(shown(&self.root))),
        }
    }

    /// Reports links, unclaimed skills and what git ignores: all, or those in the chosen plugins.
    fn report_leftovers(&mut self) {
        let listing = self.reading.listing;
        let skills = listing
            .files(&self.root)
            .filter(|path| file_name(path).eq_ignore_ascii_case(SKILL_FILE));
        let links = listing.links(&self.root).filter(|path| !is_ignored(inside(&self.root, path)));
        for path in skills.chain(links).chain(listing.ignored_roots.iter().map(String::as_str)) {
            let owner = folders_above(path).find_map(|folder| self.folders.get(folder));
            if self.reading.claimed.contains(path)
                || (owner.is_none() && !self.package.scope.plugins.is_empty())
            {
                continue;
            }
            if listing.ignored_roots.contains(path) {
                self.reading.note_ignored(path);
            } else if listing.is_link(path) {
                self.package.unreadable.insert(path.to_owned());
                self.reading.note_link(path);
            } else {
                let why = match file_name(path) {
                    SKILL_FILE if is_ignored(inside(&self.root, path)) => {
                        "it is in a folder of tests or fixtures"
                    }
                    SKILL_FILE => {
                        "it is not where any imported plugin keeps its skills; choose its folder to import it"
                    }
                    _ => "a skill's file must be named exactly SKILL.md",
                };
                self.reading.skip(
                    Code::UnclaimedSkill,
                    path,
                    format!("this skill is unclaimed: {why}"),
                );
            }
            if let Some(diagnostic) = self.reading.diagnostics.last_mut() {
                diagnostic.plugin = owner.cloned();
            }
        }
        for path in &listing.unusable {
            self.reading.skip(Code::PathEscapes, path, "it is not a plain path inside the source");
        }
    }

    /// Where git ignores every skill, there is nothing to import, not an empty plugin. A replay goes
    /// on, since it must archive them.
    fn reject_if_all_ignored(&mut self) {
        let is_empty = self.package.plugins.iter().all(|plugin| plugin.drafts.is_empty());
        if is_empty && self.reading.listing.hides_skill() && self.package.replays.is_none() {
            let names = self.package.plugins.drain(..).map(|plugin| plugin.origin.name);
            self.package.rejected.extend(names);
            self.reading.diagnostics.retain(|diagnostic| diagnostic.code != Code::EmptyPlugin);
        }
    }

    fn warn_of_duplicate_names(&mut self) {
        let mut first = BTreeMap::new();
        for origin in self.package.plugins.iter().map(|plugin| &plugin.origin) {
            if let Some(other) = first.insert(&origin.name, &origin.path) {
                let message = format!(
                    "the plugin in {other} is also named {:?}; both are imported, and a grant names one by its id",
                    origin.name
                );
                self.reading.warn(Code::DuplicateName, &origin.path, message);
            }
        }
    }
}

impl Reading<'_> {
    pub(super) fn note_ignored(&mut self, path: &str) {
        self.skip(Code::GitIgnored, path, "git ignores it, so it is left out");
    }

    pub(super) fn note_link(&mut self, path: &str) {
        self.skip(Code::PathEscapes, path, "it is a link or submodule, which is not followed");
    }
}
