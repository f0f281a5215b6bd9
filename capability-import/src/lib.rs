//! Reads Agent Plugins, Claude Code plugins and skills repositories.

mod tree;

pub use tree::{Entry, EntryKind, FileTree, Folder, Upload};
