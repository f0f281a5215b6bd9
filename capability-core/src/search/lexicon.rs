//! The words of titles and descriptions as they are spelled, for prefixes and typos.

use std::hint::black_box;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u32x16};
use foldhash::HashMap;
use smol_str::SmolStr;

use super::doc_set::set_bits;
use super::prefetch::prefetch;
use super::strings::Strings;

/// Shorter words start too many others.
const MIN_PREFIX_LETTERS: usize = 3;
/// Shorter words are one letter away from too many others.
const MIN_TYPO_LETTERS: usize = 4;
/// This many words share a key, and are tested at once.
const RUN: usize = 16;

/// The words of any number of segments. Each segment's [`Spellings`](super::spellings::Spellings)
/// says which of its documents have a word, by the word's number.
#[derive(Debug, Default)]
pub(super) struct Lexicon {
    /// In the order of `by_start`, as are their `numbers`.
    words: Strings,
    numbers: Vec<u32>,
    by_start: Order,
    by_end: Order,
    /// The places in `words`, in the order of `by_end`.
    places_by_end: Vec<u32>,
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
    numbers: HashMap<SmolStr, u32>,
}

impl LexiconBuilder {
    /// Adds the word if it is new.
    pub(super) fn number(&mut self, word: &str) -> u32 {
        self.numbers.get(word).copied().unwrap_or_else(|| {
            let number = self.numbers.len() as u32;
            self.numbers.insert(word.into(), number);
            number
        })
    }

    pub(super) fn len(&self) -> usize {
        self.numbers.len()
    }

    pub(super) fn words(&self) -> impl Iterator<Item = (&str, u32)> {
        self.numbers.iter().map(|(word, number)| (word.as_str(), *number))
    }

    pub(super) fn finish(self) -> Lexicon {
        let mut sorted: Vec<_> = self.words().collect();
        sorted.sort_by_cached_key(|(word, _)| key_of(word.bytes(), 0));
        let mut words = Strings::default();
        sorted.iter().for_each(|(word, _)| words.push(word));
        words.shrink_to_fit();
        let numbers = sorted.iter().map(|(_, number)| *number).collect();
        let by_start = Order::of((0..words.len()).map(|place| words.get(place)), str::bytes);

        let word = |place: &u32| words.get(*place as usize);
        let mut places_by_end: Vec<_> = (0..words.len() as u32).collect();
        places_by_end.sort_by_cached_key(|place| key_of(word(place).bytes().rev(), 0));
        let by_end = Order::of(places_by_end.iter().map(word), |word| word.bytes().rev());
        Lexicon { words, numbers, by_start, by_end, places_by_end }
    }
}

impl Lexicon {
    /// The words that start with `typed` or are one letter away from it, with their numbers. A word
    /// may come twice.
    pub(super) fn near<'a>(&'a self, typed: &str) -> impl Iterator<Item = (&'a str, u32)> {
        let letters = typed.chars().count();
        let mut places = Vec::new();
        if letters >= MIN_PREFIX_LETTERS {
            let runs = self.by_start.runs_with(typed.bytes());
            places.extend(runs.start * RUN..runs.end * RUN);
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
            self.by_start.find_like(outline, starting, &mut places);
            let first_by_end = places.len();
            self.by_end.find_like(outline, ending, &mut places);
            for place in &mut places[first_by_end..] {
                *place = self.places_by_end.get(*place).map_or(usize::MAX, |place| *place as usize);
            }
        }
        // The last run is padded.
        places.retain(|place| *place < self.words.len());
        places.iter().for_each(|place| _ = black_box(self.words.get(*place)));
        let near = places.into_iter().filter(move |place| is_near(typed, self.words.get(*place)));
        near.map(|place| (self.words.get(place), self.numbers[place]))
    }

    pub(super) fn bytes(&self) -> usize {
        let orders =
            2 * (size_of_val(&self.by_end.keys[..]) + size_of_val(&self.by_end.outlines[..]));
        self.words.bytes() + orders + 2 * size_of_val(&self.numbers[..])
    }
}

impl Order {
    /// Takes words that are sorted by the key of their `bytes`.
    fn of<'a, B: Iterator<Item = u8>>(
        words: impl ExactSizeIterator<Item = &'a str>,
        bytes: impl Fn(&'a str) -> B,
    ) -> Self {
        let runs = words.len().div_ceil(RUN);
        let mut keys = Vec::with_capacity(runs);
        let mut outlines = vec![[Outline::default(); RUN]; runs];
        for (place, word) in words.enumerate() {
            if place % RUN == 0 {
                keys.push(key_of(bytes(word), 0));
            }
            outlines[place / RUN][place % RUN] = Outline::of(word);
        }
        Self { keys, outlines }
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
