//! Which old text a new text is an edit of.

use foldhash::{HashMap, HashSet};

/// A pair of words in more texts than this is boilerplate, and tells none of them apart.
const MAX_TEXTS_PER_PAIR: usize = 32;

/// Two texts that have at least half of their pairs of adjacent words in common.
pub(super) struct Resemblance {
    pub(super) old: usize,
    pub(super) new: usize,
    /// How many pairs they share.
    pub(super) shared: usize,
    /// Their part of both texts' pairs, from 0.5 to 1.
    pub(super) share: f64,
}

/// Every resemblance between an old and a new text, the closest first.
pub(super) fn resemblances(old: &[&str], new: &[&str]) -> Vec<Resemblance> {
    let mut texts_by_pair = HashMap::<_, Vec<usize>>::default();
    let mut old_sizes = Vec::new();
    for (at, text) in old.iter().enumerate() {
        let pairs = word_pairs(text);
        old_sizes.push(pairs.len());
        for pair in pairs {
            texts_by_pair.entry(pair).or_default().push(at);
        }
    }
    texts_by_pair.retain(|_, texts| texts.len() <= MAX_TEXTS_PER_PAIR);
    if texts_by_pair.is_empty() {
        return Vec::new();
    }

    let mut found = Vec::new();
    for (new, text) in new.iter().enumerate() {
        let pairs = word_pairs(text);
        let mut shared_with = HashMap::<usize, usize>::default();
        for old in pairs.iter().filter_map(|pair| texts_by_pair.get(pair)).flatten() {
            *shared_with.entry(*old).or_default() += 1;
        }
        for (old, shared) in shared_with {
            let share = 2.0 * shared as f64 / (old_sizes[old] + pairs.len()) as f64;
            if share >= 0.5 {
                found.push(Resemblance { old, new, shared, share });
            }
        }
    }
    found.sort_by(|a, b| b.share.total_cmp(&a.share).then((a.old, a.new).cmp(&(b.old, b.new))));
    found
}

/// The first word is paired with nothing, so that a text of one word has a pair, as has a blank one.
fn word_pairs(text: &str) -> HashSet<(&str, &str)> {
    let before = [""].into_iter().chain(text.split_whitespace());
    let words = text.split_whitespace().chain(text.trim().is_empty().then_some(""));
    before.zip(words).collect()
}
