//! A source that is ready to be read, and where it came from.

use crate::FileTree;
use crate::options::Location;

pub(crate) struct Opened {
    pub(crate) tree: Box<dyn FileTree>,
    pub(crate) key: String,
    pub(crate) name: String,
    /// The folder that a page's URL shows.
    pub(crate) folder: String,
    pub(crate) location: Option<Location>,
    pub(crate) repository: Option<String>,
    pub(crate) reference: Option<String>,
    pub(crate) commit: Option<String>,
}

impl Opened {
    pub(crate) fn new(key: &str, name: &str, tree: impl FileTree + 'static) -> Self {
        Self {
            tree: Box::new(tree),
            key: key.to_owned(),
            name: name.to_owned(),
            folder: String::new(),
            location: None,
            repository: None,
            reference: None,
            commit: None,
        }
    }
}
