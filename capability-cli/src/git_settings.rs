//! The user's own git settings, which the library does not look for.

use capability_import::Importer;

/// An importer that leaves out what this user's git ignores everywhere.
pub(crate) fn importer() -> Importer {
    let config = gix::config(None, &gix::open::Options::default()).ok();
    let named = config.and_then(|config| Some(config.string("core.excludesFile")?.to_string()));
    let usual = || gix::path::env::xdg_config("ignore", &mut gix::path::env::var);
    let file = named.map(Into::into).or_else(usual);
    let importer = file.into_iter().fold(Importer::default(), Importer::global_excludes);
    std::env::home_dir().into_iter().fold(importer, Importer::home)
}
