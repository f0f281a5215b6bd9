//! Names that people cannot tell apart, and names that a typing mistake separates.

use unicode_normalization::UnicodeNormalization;

use crate::{Conflict, Entity, Error, MAX_ID_BYTES};

/// Cyrillic and Greek letters, and the Latin ones that they are drawn as in one case or both.
const FOREIGN: &str = "авекмнорстухіјѕһԁԛԝαβεζηικμνορτυχ";
const LATIN: &str = "abekmhopctyxijshdqwabezhikmnoptyx";

/// Whether people would take two names for one. They may differ in letter case, outer or doubled
/// spaces, invisible characters, the encoding of accents, and letters that look like Latin ones.
pub fn same_name(a: &str, b: &str) -> bool {
    if is_plain(a) && is_plain(b) {
        return a.eq_ignore_ascii_case(b);
    }
    folded(a) == folded(b)
}

/// Whether two ids print alike. Unlike names, a host's ids may differ in letter case alone.
pub(crate) fn same_print(a: &str, b: &str) -> bool {
    printed(a) == printed(b)
}

/// What all the spellings of a name have in common.
pub(crate) fn folded(name: &str) -> String {
    if is_plain(name) {
        return name.to_ascii_lowercase();
    }
    printed(&printed(name).to_lowercase())
}

/// Whether a character shows as nothing, though a model reads it: a tag character, a zero-width
/// space, a mark of direction, a variation selector and the like.
pub fn is_invisible(character: char) -> bool {
    // Unicode's `Default_Ignorable_Code_Point`. A test holds it equal to ICU's.
    matches!(
        u32::from(character),
        0xad
            | 0x34f
            | 0x61c
            | 0x115f..=0x1160
            | 0x17b4..=0x17b5
            | 0x180b..=0x180f
            | 0x200b..=0x200f
            | 0x202a..=0x202e
            | 0x2060..=0x206f
            | 0x3164
            | 0xfe00..=0xfe0f
            | 0xfeff
            | 0xffa0
            | 0xfff0..=0xfff8
            | 0x1bca0..=0x1bca3
            | 0x1d173..=0x1d17a
            | 0xe0000..=0xe0fff
    )
}

/// A name from a file as its author would type it: with composed accents, single spaces, and
/// nothing invisible around it.
pub fn tidy_name(name: &str) -> String {
    let trimmed = name.trim_matches(|c: char| c.is_whitespace() || is_invisible(c));
    trimmed.split_whitespace().collect::<Vec<_>>().join(" ").nfc().collect()
}

fn printed(name: &str) -> String {
    let visible: String = name.chars().filter(|c| !is_invisible(*c)).nfkd().map(as_latin).collect();
    visible.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn as_latin(letter: char) -> char {
    if letter.is_ascii() {
        return letter;
    }
    let lower = letter.to_lowercase().next().unwrap_or(letter);
    match FOREIGN.chars().zip(LATIN.chars()).find(|(foreign, _)| *foreign == lower) {
        Some((_, latin)) if letter.is_uppercase() => latin.to_ascii_uppercase(),
        Some((_, latin)) => latin,
        None => letter,
    }
}

fn is_plain(name: &str) -> bool {
    name.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && name.trim().len() == name.len()
        && !name.contains("  ")
}

/// Refuses a new name that shows as nothing, or that has a twin.
///
/// # Errors
///
/// [`Error::Invalid`] or [`Error::Conflict`].
pub fn check_distinct(what: Entity, name: &str, twin: Option<&str>) -> Result<(), Error> {
    if folded(name).is_empty() {
        return Err(Error::invalid(what.into(), "it is blank"));
    }
    let Some(twin) = twin else { return Ok(()) };
    Err(Conflict::SimilarName { what, name: name.into(), existing: twin.into() }.into())
}

/// A name in quotes, with escapes if nothing else would show how it differs from its twin.
pub fn spelled(name: &str, twin: &str) -> String {
    if same_print(name, twin) {
        format!("\"{}\"", name.escape_default())
    } else {
        format!("{name:?}")
    }
}

/// The candidate that was most likely meant, if any is close.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if name.len() > MAX_ID_BYTES {
        return None;
    }
    let typed: Vec<char> = folded(name).chars().collect();
    let most = typed.len().div_ceil(3).min(4);
    let close = candidates.into_iter().filter_map(|candidate| {
        let letters: Vec<char> = folded(candidate).chars().collect();
        if letters.len().abs_diff(typed.len()) > most {
            return None;
        }
        let edits = edit_distance(&typed, &letters);
        (edits <= most).then_some((edits, candidate))
    });
    close.min().map(|(_, candidate)| candidate)
}

/// Insertions, deletions, replacements and swaps of neighbours.
fn edit_distance(a: &[char], b: &[char]) -> usize {
    let mut before: Vec<usize> = Vec::new();
    let mut last: Vec<usize> = (0..=b.len()).collect();
    for i in 0..a.len() {
        let mut row = vec![i + 1];
        for j in 0..b.len() {
            let replaced = last[j] + usize::from(a[i] != b[j]);
            let mut edits = replaced.min(last[j + 1] + 1).min(row[j] + 1);
            if i > 0 && j > 0 && a[i] == b[j - 1] && a[i - 1] == b[j] {
                edits = edits.min(before[j - 1] + 1);
            }
            row.push(edits);
        }
        before = std::mem::replace(&mut last, row);
    }
    last[b.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_name_are_the_same_and_other_names_are_not() {
        for twin in
            ["José M ", "josé  m", "Jose\u{301}\u{a0}M", "Jo\u{200b}sé M", "J\u{43e}sé \u{39c}"]
        {
            assert!(same_name("José M", twin), "{twin:?}");
            assert_eq!(folded(&folded(twin)), folded(twin));
        }
        for (a, b) in [("José", "Jose"), ("a b", "ab"), ("иван", "ivan"), ("李", "季")] {
            assert!(!same_name(a, b), "{a} {b}");
        }
        assert!(!same_print("aB", "Ab") && same_print("aB", " a\u{412}"));
        assert_eq!(FOREIGN.chars().count(), LATIN.len());
    }

    #[test]
    fn invisible_characters_are_those_that_unicode_ignores() {
        use icu_properties::{CodePointSetData, props::DefaultIgnorableCodePoint};

        let ignorable = CodePointSetData::new::<DefaultIgnorableCodePoint>();
        for character in char::MIN..=char::MAX {
            assert_eq!(is_invisible(character), ignorable.contains(character), "{character:?}");
        }
    }

    #[test]
    fn only_a_close_name_is_offered() {
        let names = ["acme", "ada", "globex"];
        for (typed, meant) in [("amce", Some("acme")), ("ADA ", Some("ada")), ("initech", None)] {
            assert_eq!(nearest(typed, names), meant);
        }
    }
}
