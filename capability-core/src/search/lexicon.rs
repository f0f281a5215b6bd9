//! The words of titles and descriptions as they are spelled, for prefixes and typos.

use std::hint::black_box;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u32x16};
use foldhash::HashSet;

use super::doc_set::set_bits;
use super::prefetch::prefetch;
use super::strings::Strings;
use super::term::Term;

/// Shorter words start too many others.
const MIN_PREFIX_LETTERS: usize = 3;
/// Shorter words are one letter away from too many others.
const MIN_TYPO_LETTERS: usize = 4;
/// This many words share a key, and are tested at once.
const RUN: usize = 16;

/// The words of any number of segments. It does not say which documents have a word: each segment's
/// dictionary does, under the word's [spelling](super::term::Term::spelling).
#[derive(Debug, Default)]
pub(super) struct Lexicon {
    /// In the order of `by_start`.
    words: Strings,
    by_start: Order,
    by_end: Order,
    /// The words' numbers, in the order of `by_end`.
    numbers_by_end: Vec<u32>,
}

/// The words sorted by their first bytes, or by their last ones read backwards.
#[derive(Debug, Default)]
struct Order {
    /// The [`key_of`] the first word of each run.
    keys: Vec<u64>,
    outlines: Vec<[Outline; RUN]>,
}

/// Enough of a word to rule it out, nearly always, without reading it: its length in the low bits,
/// and above them whether it has each letter an odd number of times. Some letters share a bit.
#[derive(Debug, Clone, Copy, Default)]
struct Outline(u32);

#[derive(Default)]
pub(super) struct LexiconBuilder {
    known: HashSet<Term>,
    words: Strings,
}

impl LexiconBuilder {
    pub(super) fn add(&mut self, word: &str) {
        if self.known.insert(Term::spelling(word)) {
            self.words.push(word);
        }
    }

    pub(super) fn finish(self) -> Lexicon {
        let (by_start, numbers) = Order::of(&self.words, |word| key_of(word.bytes(), 0));
        let mut words = Strings::default();
        numbers.into_iter().for_each(|number| words.push(self.words.get(number as usize)));
        words.shrink_to_fit();
        let (by_end, numbers_by_end) = Order::of(&words, |word| key_of(word.bytes().rev(), 0));
        Lexicon { words, by_start, by_end, numbers_by_end }
    }
}

impl Lexicon {
    /// The words that start with `typed` or are one letter away from it. A word may come twice.
    pub(super) fn near<'a>(&'a self, typed: &str) -> impl Iterator<Item = &'a str> {
        let letters = typed.chars().count();
        let mut numbers = Vec::new();
        if letters >= MIN_PREFIX_LETTERS {
            let runs = self.by_start.runs_with(typed.bytes());
            numbers.extend(runs.start * RUN..runs.end * RUN);
        }
        if letters >= MIN_TYPO_LETTERS {
            // One edit, even a swap, leaves the text before the middle letter or the text after it
            // intact.
            let offset =
                |letter| typed.char_indices().nth(letter).map_or(typed.len(), |(at, _)| at);
            let starting = self.by_start.runs_with(typed[..offset(letters / 2)].bytes());
            let ending = self.by_end.runs_with(typed[offset(letters / 2 + 1)..].bytes().rev());
            prefetch(&self.by_start.outlines[starting.clone()]);
            prefetch(&self.by_end.outlines[ending.clone()]);
            let outline = Outline::of(typed);
            self.by_start.find_like(outline, starting, &mut numbers);
            let first_by_end = numbers.len();
            self.by_end.find_like(outline, ending, &mut numbers);
            for place in &mut numbers[first_by_end..] {
                *place =
                    self.numbers_by_end.get(*place).map_or(usize::MAX, |number| *number as usize);
            }
        }
        // The last run is padded.
        numbers.retain(|number| *number < self.words.len());
        numbers.iter().for_each(|number| _ = black_box(self.words.get(*number)));
        let words = numbers.into_iter().map(|number| self.words.get(number));
        words.filter(move |word| is_near(typed, word))
    }

    pub(super) fn bytes(&self) -> usize {
        let orders =
            2 * (size_of_val(&self.by_end.keys[..]) + size_of_val(&self.by_end.outlines[..]));
        self.words.bytes() + orders + size_of_val(&self.numbers_by_end[..])
    }
}

impl Order {
    /// Also returns the words' numbers in that order.
    fn of(words: &Strings, key: impl Fn(&str) -> u64) -> (Self, Vec<u32>) {
        let mut keyed: Vec<_> =
            (0..words.len()).map(|at| (key(words.get(at)), at as u32)).collect();
        keyed.sort_unstable();
        let outlines = |run: &[(u64, u32)]| {
            let outline = |(_, number): &(u64, u32)| Outline::of(words.get(*number as usize));
            std::array::from_fn(|at| run.get(at).map(outline).unwrap_or_default())
        };
        let keys = keyed.chunks(RUN).map(|run| run[0].0).collect();
        let outlines = keyed.chunks(RUN).map(outlines).collect();
        (Self { keys, outlines }, keyed.iter().map(|(_, number)| *number).collect())
    }

    /// The runs that hold every word whose key starts with these bytes.
    fn runs_with(&self, bytes: impl Iterator<Item = u8> + Clone) -> Range<usize> {
        let lowest = key_of(bytes.clone(), 0);
        let highest = key_of(bytes, u8::MAX);
        let first = self.keys.partition_point(|key| *key < lowest).saturating_sub(1);
        first..self.keys.partition_point(|key| *key <= highest)
    }

    /// Appends the places of the words that could be one edit away. A changed letter flips two
    /// bits, an added or dropped one flips one and changes the length, and a swap does neither.
    fn find_like(&self, typed: Outline, runs: Range<usize>, places: &mut Vec<usize>) {
        dispatch!(Level::new(), simd => {
            let length = u32x16::splat(simd, typed.0 & Outline::MAX_LENGTH);
            for run in runs {
                let outlines = u32x16::load_array(simd, self.outlines[run].map(|outline| outline.0));
                let flipped = ((outlines ^ typed.0) >> Outline::LENGTH_BITS).count_ones();
                let lengths = outlines & Outline::MAX_LENGTH;
                let distance = lengths.max(length) - lengths.min(length);
                let alike = (flipped + distance).simd_le(2) & distance.simd_le(1);
                for lane in set_bits(alike.to_bitmask(), 0) {
                    places.push(run * RUN + usize::from(lane));
                }
            }
        });
    }
}

impl Outline {
    const LENGTH_BITS: u32 = 7;
    const MAX_LENGTH: u32 = (1 << Self::LENGTH_BITS) - 1;

    fn of(word: &str) -> Self {
        let bit = |letter: char| 1 << (u32::from(letter) % (u32::BITS - Self::LENGTH_BITS));
        let odd_letters: u32 = word.chars().fold(0, |bits, letter| bits ^ bit(letter));
        Self(odd_letters << Self::LENGTH_BITS | (word.chars().count() as u32).min(Self::MAX_LENGTH))
    }
}

/// The first eight bytes as a number that sorts as they do.
fn key_of(bytes: impl Iterator<Item = u8>, padding: u8) -> u64 {
    let padded = bytes.chain(std::iter::repeat(padding)).take(8);
    padded.fold(0, |key, byte| key << 8 | u64::from(byte))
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
