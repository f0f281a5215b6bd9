//! Terms: the numbers that stand for stemmed words, and for whole names and titles.

use std::cell::RefCell;

use rust_stemmers::{Algorithm, Stemmer};

use super::words::{self, Form};

/// A hash of a stem or of a whole name. It depends on nothing else that is indexed, so that term
/// vectors can be stored. It only ever ranks; access is never decided by one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Term(pub(super) u64);

/// A word, as the index knows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Word {
    pub(super) term: Term,
    pub(super) is_stop: bool,
    pub(super) is_filler: bool,
}

impl Term {
    pub(super) const BITS: u32 = 40;

    /// FNV-1a, then mixed so that the high bits are evenly spread.
    fn hash(space: u8, text: &str) -> Self {
        let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let hash = text.bytes().fold(step(0xcbf2_9ce4_8422_2325, space), step);
        Self((hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - Self::BITS)).word()
    }

    /// The same word in a document that has it only in its body or context. Such a mention says
    /// little about how common the word is, so it is kept in a list of its own.
    pub(super) fn in_passing(self) -> Self {
        Self(self.0 | 1)
    }

    /// The word, wherever it stood.
    pub(super) fn word(self) -> Self {
        Self(self.0 & !1)
    }

    /// A capability's name, exactly.
    pub(super) fn name(name: &str) -> Self {
        Self::hash(b'n', name)
    }

    /// A title or `plugin/title`, whatever its letter case and accents.
    pub(super) fn title(title: &str) -> Self {
        Self::hash(b't', &words::fold(title.trim()))
    }

    /// A title's words, whatever stands between them: `book room` for `bookRoom`.
    pub(super) fn title_words(title: &str) -> Option<Self> {
        let mut joined = String::with_capacity(title.len());
        words::split(title, |word, form| {
            if form == Form::Plain {
                joined.push_str(word);
            }
        });
        (!joined.is_empty()).then(|| Self::hash(b'w', &joined))
    }
}

const CACHE_BITS: u32 = 14;
type CacheSlot = Option<([u8; 16], Word)>;

thread_local! {
    /// Stemming costs ten times as much as the rest of the analysis, and words repeat.
    static RECENT: RefCell<Vec<CacheSlot>> = RefCell::new(vec![None; 1 << CACHE_BITS]);
}

impl Word {
    /// Stems a folded word.
    pub(super) fn of(word: &str) -> Self {
        let mut key = [0; 16];
        let Some(start) = key.get_mut(..word.len()) else { return Self::stem(word) };
        start.copy_from_slice(word.as_bytes());
        let wide = u128::from_le_bytes(key);
        let mixed = (wide as u64 ^ (wide >> 61) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        RECENT.with_borrow_mut(|recent| match &mut recent[(mixed >> (64 - CACHE_BITS)) as usize] {
            Some((known, found)) if *known == key => *found,
            slot => slot.insert((key, Self::stem(word))).1,
        })
    }

    fn stem(word: &str) -> Self {
        if STOP_WORDS.binary_search(&word).is_ok() {
            return Self { term: Term::hash(b's', word), is_stop: true, is_filler: false };
        }
        let stem = Stemmer::create(Algorithm::English).stem(word);
        let is_filler = FILLERS.binary_search(&&*stem).is_ok();
        Self { term: Term::hash(b'e', &stem), is_stop: false, is_filler }
    }
}

/// English function words, sorted. They count only in titles, for queries with no other word.
#[rustfmt::skip]
pub(super) const STOP_WORDS: &[&str] = &[
    "a", "about", "also", "am", "an", "and", "any", "are", "as", "at", "be", "because", "been",
    "being", "both", "but", "by", "can", "could", "d", "did", "do", "does", "doing", "don", "each",
    "for", "from", "had", "has", "have", "having", "he", "her", "here", "him", "his", "how", "i",
    "if", "in", "into", "is", "it", "its", "just", "ll", "m", "may", "me", "might", "must", "my",
    "no", "nor", "not", "of", "on", "or", "our", "please", "re", "s", "shall", "she", "should",
    "so", "some", "such", "t", "than", "that", "the", "their", "them", "then", "there", "these",
    "they", "this", "those", "to", "too", "us", "ve", "very", "was", "we", "were", "what", "when",
    "where", "which", "while", "who", "whom", "why", "will", "with", "would", "you", "your",
];

/// Stems that phrase a request and seldom say what it is about, sorted. They count for less.
#[rustfmt::skip]
pub(super) const FILLERS: &[&str] = &[
    "abl", "anyth", "assist", "base", "current", "get", "give", "hello", "help", "hey",
    "hi", "inform", "interest", "know", "let", "like", "look", "make", "need", "one", "possibl",
    "provid", "realli", "someth", "specif", "sure", "tell", "thank", "tri", "use", "want", "way",
    "wonder",
];
