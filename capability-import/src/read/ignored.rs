//! What git would ignore in a tree that is not a commit.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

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
}

impl IgnoreRules {
    /// A file of rules that cannot be read is an error, since it may be all that hides a secret.
    pub(super) fn read(
        tree: &dyn FileTree,
        under: &str,
        entries: &[Entry],
        max_bytes: u64,
    ) -> io::Result<Self> {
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
            rules.outer = around(root)?;
        }
        Ok(rules)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.inner.values().all(Gitignore::is_empty)
            && self.outer.iter().all(|(_, rules)| rules.is_empty())
    }

    /// Whether the rules name this very path. The nearest rule decides.
    pub(super) fn ignores(&self, path: &str, is_folder: bool) -> bool {
        let inner = folders_above(path).filter_map(|folder| {
            Some(self.inner.get(folder)?.matched(inside(folder, path), is_folder))
        });
        let outer = self.outer.iter().map(|(to, rules)| rules.matched(join(to, path), is_folder));
        inner.chain(outer).find(|found| !found.is_none()).as_ref().is_some_and(Match::is_ignore)
    }
}

/// The rules of the folders above a tree, up to the root of its repository if it is in one.
fn around(root: &Path) -> io::Result<Vec<(String, Gitignore)>> {
    let Some(repository) = root.ancestors().find(|folder| folder.join(".git").exists()) else {
        return Ok(Vec::new());
    };
    let above = root.ancestors().skip(1).take_while(|folder| folder.starts_with(repository));
    let files = above.map(|folder| (folder, GITIGNORE)).chain([(repository, ".git/info/exclude")]);
    let rules = files.map(|(folder, name)| {
        let parts = root.strip_prefix(folder).unwrap_or(root).iter();
        let to_root = parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        let file = folder.join(name);
        Ok((to_root, parse(&file.to_string_lossy(), fs::read(&file))?))
    });
    rules.collect()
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
