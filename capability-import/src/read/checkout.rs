//! What a repository on disk says beside its ignore files. No `git` program is run.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub(super) struct Checkout {
    /// The paths in its index, from its root.
    pub(super) tracked: Vec<String>,
    /// The `core.excludesFile` of its own configuration, as written.
    pub(super) excludes_file: Option<PathBuf>,
    /// Where `info/exclude` is, if the repository can be opened. Worktrees share it.
    pub(super) common_folder: Option<PathBuf>,
}

impl Checkout {
    #[cfg(feature = "git")]
    pub(super) fn read(root: &Path) -> io::Result<Self> {
        let Ok(repository) = gix::open_opts(root, gix::open::Options::isolated()) else {
            return Ok(Self::default());
        };
        let index = repository.index_or_empty().map_err(|cause| {
            io::Error::other(format!("{}: {cause}", repository.index_path().display()))
        })?;
        let excludes_file = repository.config_snapshot().string("core.excludesFile");
        Ok(Self {
            tracked: index.entries().iter().map(|entry| entry.path(&index).to_string()).collect(),
            excludes_file: excludes_file.map(|file| file.to_string().into()),
            common_folder: Some(repository.common_dir().to_owned()),
        })
    }

    #[cfg(not(feature = "git"))]
    pub(super) fn read(_: &Path) -> io::Result<Self> {
        Ok(Self::default())
    }
}
