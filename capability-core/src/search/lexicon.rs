//! The words of titles and descriptions as they are spelled, for prefixes and typos.

use foldhash::HashMap;
use smol_str::SmolStr;

use super::strings::Strings;

/// Shorter words start too many others.
const MIN_PREFIX_LETTERS: usize = 3;
/// Shorter words are one letter away from too many others.
const MIN_TYPO_LETTERS: usize = 4;

/// Each word keeps its own documents, because a spelling that only hidden documents have must not
/// lead to a stem that visible ones share.
#[derive(Debug, Default)]
pub(super) struct Lexicon {
    words: Strings,
    /// Sorted by their first bytes.
    by_start: Vec<Entry>,
    /// Sorted by their last bytes, read backwards.
    by_end: Vec<Entry>,
    /// Where each word's documents start in `docs`.
    starts: Vec<u32>,
    docs: Vec<u16>,
}

/// Enough of a word to rule it out, nearly always, without reading it.
#[derive(Debug, Clone, Copy)]
struct Entry {
    /// The [`key_of`] its first or last bytes.
    key: u32,
    outline: Outline,
    number: u32,
}

/// A bit for each letter of a word, which some letters share, and its length in the low bits.
#[derive(Debug, Clone, Copy)]
struct Outline(u32);

#[derive(Default)]
pub(super) struct LexiconBuilder {
    numbers: HashMap<SmolStr, u32>,
    words: Strings,
    /// The number of each word of one document after another.
    occurrences: Vec<u32>,
    /// Where each document's occurrences end.
    ends: Vec<usize>,
}

impl LexiconBuilder {
    /// Adds the words of the next document.
    pub(super) fn push<'a>(&mut self, words: impl Iterator<Item = &'a str>) {
        words.for_each(|word| self.add(word));
        self.ends.push(self.occurrences.len());
    }

    fn add(&mut self, word: &str) {
        let number = self.numbers.get(word).copied().unwrap_or_else(|| {
            let number = self.numbers.len() as u32;
            self.numbers.insert(word.into(), number);
            self.words.push(word);
            number
        });
        self.occurrences.push(number);
    }

    pub(super) fn finish(self) -> Lexicon {
        let Self { mut words, occurrences, ends, .. } = self;
        words.shrink_to_fit();
        let mut starts = vec![0_u32; words.len() + 1];
        occurrences.iter().for_each(|number| starts[*number as usize] += 1);
        for number in 1..starts.len() {
            starts[number] += starts[number - 1];
        }
        let mut docs = vec![0; occurrences.len()];
        let mut first = 0;
        for (doc, end) in (0..).zip(ends) {
            for number in &occurrences[first..end] {
                starts[*number as usize] -= 1;
                docs[starts[*number as usize] as usize] = doc;
            }
            first = end;
        }
        let sorted = |key: fn(&str) -> u32| {
            let entry = |number: usize| {
                let word = words.get(number);
                Entry { key: key(word), outline: Outline::of(word), number: number as u32 }
            };
            let mut entries: Vec<_> = (0..words.len()).map(entry).collect();
            entries.sort_unstable_by_key(|entry| entry.key);
            entries
        };
        let by_start = sorted(|word| key_of(word.bytes(), 0));
        let by_end = sorted(|word| key_of(word.bytes().rev(), 0));
        Lexicon { words, by_start, by_end, starts, docs }
    }
}

impl Lexicon {
    /// Visits the words that start with `typed` or are one letter away from it, with their
    /// documents. A word may come twice.
    pub(super) fn near<'a>(&'a self, typed: &str, mut visit: impl FnMut(&'a str, &'a [u16])) {
        let letters = typed.chars().count();
        let offset = |letter| typed.char_indices().nth(letter).map_or(typed.len(), |(at, _)| at);
        // One edit, even a swap, leaves the text before the middle letter or the text after it
        // intact.
        let ranges = match letters {
            MIN_TYPO_LETTERS.. => [
                starting_with(&self.by_start, typed[..offset(letters / 2)].bytes()),
                starting_with(&self.by_end, typed[offset(letters / 2 + 1)..].bytes().rev()),
            ],
            MIN_PREFIX_LETTERS.. => [starting_with(&self.by_start, typed.bytes()), &[]],
            _ => return,
        };
        let outline = Outline::of(typed);
        let completions = key_of(typed.bytes(), 0)..=key_of(typed.bytes(), u8::MAX);
        for (entries, may_complete) in ranges.into_iter().zip([true, false]) {
            for entry in entries {
                let completes = may_complete
                    & completions.contains(&entry.key)
                    & outline.may_start(entry.outline);
                let number = entry.number as usize;
                if (completes | outline.may_be_typo_of(entry.outline))
                    && is_near(typed, self.words.get(number))
                {
                    let docs = self.starts[number] as usize..self.starts[number + 1] as usize;
                    visit(self.words.get(number), &self.docs[docs]);
                }
            }
        }
    }

    pub(super) fn bytes(&self) -> usize {
        let each_word = 2 * size_of::<Entry>() + size_of::<u32>();
        self.words.bytes() + self.words.len() * each_word + size_of_val(&self.docs[..])
    }
}

impl Outline {
    const LENGTH_BITS: u32 = 6;
    const MAX_LENGTH: u32 = (1 << Self::LENGTH_BITS) - 1;

    fn of(word: &str) -> Self {
        let bit = |letter: char| 1 << (u32::from(letter) % (32 - Self::LENGTH_BITS));
        let letters: u32 = word.chars().fold(0, |bits, letter| bits | bit(letter));
        Self(letters << Self::LENGTH_BITS | (word.chars().count() as u32).min(Self::MAX_LENGTH))
    }

    fn length(self) -> u32 {
        self.0 & Self::MAX_LENGTH
    }

    fn letters_not_in(self, other: Self) -> u32 {
        (self.0 & !other.0) >> Self::LENGTH_BITS
    }

    fn may_start(self, word: Self) -> bool {
        (self.letters_not_in(word) == 0) & (self.length() <= word.length())
    }

    fn may_be_typo_of(self, word: Self) -> bool {
        let is_one_at_most = |bits: u32| bits & bits.wrapping_sub(1) == 0;
        is_one_at_most(self.letters_not_in(word))
            & is_one_at_most(word.letters_not_in(self))
            & (self.length().abs_diff(word.length()) <= 1)
    }
}

/// The first four bytes as a number that sorts as they do.
fn key_of(bytes: impl Iterator<Item = u8>, padding: u8) -> u32 {
    let padded = bytes.chain(std::iter::repeat(padding)).take(4);
    padded.fold(0, |key, byte| key << 8 | u32::from(byte))
}

/// The entries whose key starts with these bytes, or with the first four of them.
fn starting_with(entries: &[Entry], bytes: impl Iterator<Item = u8> + Clone) -> &[Entry] {
    let lowest = key_of(bytes.clone(), 0);
    let highest = key_of(bytes, u8::MAX);
    let first = entries.partition_point(|entry| entry.key < lowest);
    &entries[first..entries.partition_point(|entry| entry.key <= highest)]
}

/// Whether `typed` is the start of `word`, or `word` with one letter added, dropped, changed or
/// swapped with the next.
pub(super) fn is_near(typed: &str, word: &str) -> bool {
    let same = typed.bytes().zip(word.bytes()).take_while(|(a, b)| a == b).count();
    if same == typed.len() {
        return typed.chars().count() >= MIN_PREFIX_LETTERS;
    }
    if typed.len().abs_diff(word.len()) > char::MAX.len_utf8() {
        return false;
    }
    let same = typed.floor_char_boundary(same);
    let (mut ours, mut theirs) = (typed[same..].chars(), word[same..].chars());
    let firsts = (ours.next(), theirs.next());
    let one_edit = ours.as_str() == theirs.as_str()
        || ours.as_str() == &word[same..]
        || theirs.as_str() == &typed[same..]
        || ((theirs.next(), ours.next()) == firsts && ours.as_str() == theirs.as_str());
    one_edit && typed.chars().count() >= MIN_TYPO_LETTERS
}
