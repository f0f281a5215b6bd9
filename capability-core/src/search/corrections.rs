//! The words that a prefix or a typo may stand for.

use std::sync::Arc;

use super::collection::Part;

/// How many words one prefix or typo may stand for.
pub(super) const MAX_CORRECTIONS: usize = 16;

/// The shortest visible words of which `typed` is a prefix or a misspelling.
pub(super) fn corrections<'a>(typed: &str, parts: &[(usize, &'a Part)]) -> Vec<&'a str> {
    let address = |part: &&Part| Arc::as_ptr(&part.segment.lexicon);
    let mut parts: Vec<_> = parts.iter().map(|(_, part)| *part).collect();
    parts.sort_by_key(address);
    let mut near = Vec::new();
    for sharing in parts.chunk_by(|a, b| address(a) == address(b)) {
        let first: &'a Part = sharing[0];
        near.extend(
            first.segment.lexicon.near(typed).map(|(word, number)| (word, number, sharing)),
        );
    }
    near.sort_unstable_by_key(|(word, ..)| (word.len(), *word));
    for (_, number, parts) in near.iter().take(MAX_CORRECTIONS) {
        parts.iter().for_each(|part| part.segment.spellings.prefetch(*number));
    }
    let mut words = Vec::new();
    for (word, number, parts) in near {
        let shows = |Part { segment, visible }: &&Part| {
            segment.spellings.shows(word, number, &segment.dictionary, visible)
        };
        if words.last() != Some(&word) && parts.iter().any(shows) {
            words.push(word);
        }
        if words.len() == MAX_CORRECTIONS {
            break;
        }
    }
    words
}
