//! Finding the plugins in a file tree, and accounting for what belongs to none.

mod agent_plugin;
mod beside;
mod citations;
mod claude;
mod ignored;
mod listing;
mod manifests;
mod marketplace;
pub(crate) mod paths;
mod plugin;
mod reading;
mod servers;
mod skill;
mod walk;
mod withheld;

use capability_core::import::{Diagnostic, Package, Severity};
use capability_core::{Draft, Kind};

use self::listing::Listing;
use self::paths::{SKILL_FILE, file_name, parent};
use self::reading::Reading;
use self::skill::Rules;
use self::walk::Walk;
use crate::{FileTree, ImportError, Importer};

/// Fills a package whose source, name and scope are set.
pub(crate) fn fill(
    importer: &Importer,
    tree: &dyn FileTree,
    package: &mut Package,
) -> Result<(), ImportError> {
    let listing = Listing::new(tree, &package.scope.path, &importer.limits)?;
    let root = package.scope.path.clone();
    Walk::new(Reading::new(importer, tree, &listing), root, package).all()
}

/// The skills at `<name>/SKILL.md`, as the plugin that holds them in `skills/` would have them.
pub(crate) fn skills(
    importer: &Importer,
    tree: &dyn FileTree,
) -> Result<(Vec<Draft>, Vec<Diagnostic>), ImportError> {
    let listing = Listing::new(tree, "", &importer.limits)?;
    let mut reading = Reading::new(importer, tree, &listing);
    let mut drafts = Vec::new();
    let paths = listing.in_children("", SKILL_FILE);
    let folder = plugin::Building {
        root: String::new(),
        packaged: Default::default(),
        texts: Default::default(),
        entries: paths.iter().map(|path| (*path).to_owned()).collect(),
        servers: Default::default(),
    };
    for path in paths {
        match reading.skill_text(path, Some(file_name(parent(path))), Rules::Lenient) {
            Ok(text) => {
                drafts.push(reading.attach(&folder, path, Draft::new(Kind::Skill, path, &text)));
            }
            Err(fault) => reading.note(Severity::Skipped, path, fault),
        }
    }
    reading.check_budget()?;
    for path in listing.links("") {
        reading.note_link(path);
    }
    for path in &listing.ignored_tops {
        reading.note_ignored(path);
    }
    Ok((drafts, reading.diagnostics))
}
