//! What git would ignore in a tree that is not a commit.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::Settings;
use super::checkout::Checkout;
use super::paths::{file_name, folders_above, inside, join, parent};
use crate::{Entry, EntryKind, FileTree};

const GITIGNORE: &str = ".gitignore";

/// Every rule that bears on the entries below one folder.
#[derive(Default)]
pub(super) struct IgnoreRules {
    /// By their folder in the tree.
    inner: BTreeMap<String, Gitignore>,
    /// Those of the repository around the tree, nearest first, each with the tree's path from it.
    outer: Vec<(String, Gitignore)>,
    /// The excludes of each repository inside the tree, by its folder.
    nested: BTreeMap<String, Vec<Gitignore>>,
    /// The files in an index, and the folders above them. No rule applies to them.
    tracked: BTreeSet<String>,
}

impl IgnoreRules {
    /// A file of rules that cannot be read is an error, since it may be all that hides a secret.
    pub(super) fn read(
        tree: &dyn FileTree,
        under: &str,
        entries: &[Entry],
        settings: &Settings,
    ) -> io::Result<Self> {
        let max_bytes = settings.limits.entry_bytes;
        let mut rules = Self::default();
        if tree.is_committed() {
            return Ok(rules);
        }
        for entry in entries.iter().filter(|entry| file_name(&entry.path) == GITIGNORE) {
            let EntryKind::File(size) = entry.kind else { continue };
            let bytes = match size > max_bytes {
                true => Err(io::Error::other(format!("it has more than {max_bytes} bytes"))),
                false => tree.read(&entry.path),
            };
            rules.inner.insert(parent(&entry.path).to_owned(), parse(&entry.path, bytes)?);
        }
        for folder in folders_above(under) {
            let path = join(folder, GITIGNORE);
            rules.inner.insert(folder.to_owned(), parse(&path, tree.read(&path))?);
        }
        if let Some(root) = tree.on_disk() {
            rules.read_around(root, settings)?;
            let folders = entries.iter().filter(|entry| entry.kind == EntryKind::Folder);
            let folders = folders.map(|entry| entry.path.as_str());
            for folder in folders.chain([under]).chain(folders_above(under)) {
                let repository = root.join(folder);
                if !folder.is_empty() && repository.join(".git").exists() {
                    let checkout = Checkout::read(&repository)?;
                    rules.nested.insert(folder.into(), excludes(&repository, &checkout, settings)?);
                    checkout.tracked.iter().for_each(|path| rules.track(&join(folder, path)));
                }
            }
        }
        Ok(rules)
    }

    /// Reads the folders above a tree, up to the root of its repository if it is in one.
    fn read_around(&mut self, root: &Path, settings: &Settings) -> io::Result<()> {
        let Some(repository) = root.ancestors().find(|folder| folder.join(".git").exists()) else {
            return Ok(());
        };
        let path_from = |folder: &Path| {
            let parts = root.strip_prefix(folder).unwrap_or(root).iter();
            parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
        };
        for folder in root.ancestors().skip(1).take_while(|folder| folder.starts_with(repository)) {
            self.outer.push((path_from(folder), parse_file(&folder.join(GITIGNORE))?));
        }
        let checkout = Checkout::read(repository)?;
        let to_root = path_from(repository);
        for rules in excludes(repository, &checkout, settings)? {
            self.outer.push((to_root.clone(), rules));
        }
        for path in checkout.tracked.iter().filter(|path| Path::new(path).starts_with(&to_root)) {
            self.track(inside(&to_root, path));
        }
        Ok(())
    }

    fn track(&mut self, path: &str) {
        for path in [path].into_iter().chain(folders_above(path)) {
            if !self.tracked.insert(path.to_owned()) {
                break;
            }
        }
    }

    /// Whether git tracks this file, or any file in this folder.
    pub(super) fn is_tracked(&self, path: &str) -> bool {
        self.tracked.contains(path)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.inner.values().chain(self.nested.values().flatten()).all(Gitignore::is_empty)
            && self.outer.iter().all(|(_, rules)| rules.is_empty())
    }

    /// Whether the rules name this very path. The nearest rule decides.
    pub(super) fn ignores(&self, path: &str, is_folder: bool) -> bool {
        let inner = folders_above(path).flat_map(|folder| {
            let excludes = self.nested.get(folder).into_iter().flatten();
            let all = self.inner.get(folder).into_iter().chain(excludes);
            all.map(move |rules| rules.matched(inside(folder, path), is_folder))
        });
        let outer = self.outer.iter().map(|(to, rules)| rules.matched(join(to, path), is_folder));
        inner.chain(outer).find(|found| !found.is_none()).as_ref().is_some_and(Match::is_ignore)
    }
}

/// A repository's `info/exclude`, and then its `core.excludesFile` or else the user's.
fn excludes(root: &Path, checkout: &Checkout, settings: &Settings) -> io::Result<Vec<Gitignore>> {
    let common_folder = checkout.common_folder.clone().unwrap_or_else(|| root.join(".git"));
    let named = checkout.excludes_file.as_deref().or(settings.global_excludes);
    let named = named.map(|file| match (file.strip_prefix("~"), settings.home) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => root.join(file),
    });
    let files = [common_folder.join("info/exclude")].into_iter().chain(named);
    files.map(|file| parse_file(&file)).collect()
}

fn parse_file(file: &Path) -> io::Result<Gitignore> {
    // A device or pipe may never end.
    let read = |found: fs::Metadata| if found.is_file() { fs::read(file) } else { Ok(Vec::new()) };
    parse(&file.to_string_lossy(), file.metadata().and_then(read))
}

fn parse(path: &str, bytes: io::Result<Vec<u8>>) -> io::Result<Gitignore> {
    use io::ErrorKind::{IsADirectory, NotADirectory, NotFound};
    let bytes = match bytes {
        Ok(bytes) => bytes,
        Err(cause) if matches!(cause.kind(), NotFound | NotADirectory | IsADirectory) => Vec::new(),
        Err(cause) => return Err(io::Error::new(cause.kind(), format!("{path}: {cause}"))),
    };
    let mut builder = GitignoreBuilder::new(".");
    for line in encoding_rs::UTF_8.decode_with_bom_removal(&bytes).0.lines() {
        // As in git, a malformed pattern matches nothing.
        builder.add_line(None, line).ok();
    }
    builder.build().map_err(|cause| io::Error::other(format!("{path}: {cause}")))
}
