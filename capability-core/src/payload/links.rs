//! The files that a text links to and that cannot be read.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;

use crate::FileList;
use crate::files::resolve;

const NAMED: usize = 8;
const MAX_LINK_BYTES: usize = 255;

/// The targets of `[text](target)` and `[text](<a target> "title")`.
pub fn markdown_links(text: &str) -> impl Iterator<Item = &str> {
    text.split("](").skip(1).filter_map(|rest| match rest.strip_prefix('<') {
        Some(rest) => rest.split(['>', '\n']).next(),
        None => rest.split([')', '"', '\n']).next().map(str::trim),
    })
}

/// A sentence for the hint, if the text links to a file that is not in the list. It is made from
/// the text, so a hidden file reads as one that never was.
pub(super) fn note_on_missing(entry: &str, text: &str, files: &FileList) -> Option<String> {
    let known: BTreeSet<&str> = files.paths().chain([entry]).collect();
    let mut missing = BTreeSet::new();
    // Links in code are examples.
    let prose = text.split("```").step_by(2).flat_map(|part| part.split('`').step_by(2));
    for link in prose.flat_map(markdown_links) {
        let link = link.split('#').next().unwrap_or_default();
        let path = percent_decode_str(link).decode_utf8_lossy();
        let is_known = |path: &str| known.contains(path);
        if is_file(link)
            && !is_known(&path)
            && !resolve(entry, &path).is_some_and(|at| is_known(&at))
        {
            missing.insert(link);
        }
    }
    let named: Vec<_> = missing.iter().take(NAMED).copied().collect();
    let more = if missing.len() > NAMED { " and more" } else { "" };
    (!named.is_empty()).then(|| {
        format!("The text links to files that cannot be read here: {}{more}.", named.join(", "))
    })
}

/// A relative path with an extension, and not a URL or a placeholder.
fn is_file(link: &str) -> bool {
    let extension = link.rsplit_once('.').map_or("", |(_, extension)| extension);
    let path = link.trim_start_matches("${CLAUDE_PLUGIN_ROOT}/");
    let path = path.trim_start_matches("${CLAUDE_SKILL_DIR}/");
    link.len() <= MAX_LINK_BYTES
        && !extension.is_empty()
        && extension.chars().all(|c| c.is_ascii_alphanumeric())
        && !path.starts_with('/')
        && !path.contains([':', '{', '<', '[', '*', '$'])
}
