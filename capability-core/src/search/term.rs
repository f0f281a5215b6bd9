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
    pub(super) is_action: bool,
    /// Its stem as the end of a compound: how many bytes of the spelling to keep, and one to add.
    ending: (u8, u8),
}

/// FNV-1a, so that a term can be hashed in parts.
#[derive(Clone, Copy)]
pub(super) struct Hasher(u64);

impl Hasher {
    fn new(namespace: u8) -> Self {
        Self(0xcbf2_9ce4_8422_2325).with([namespace])
    }

    /// For [`Term::title_words`].
    pub(super) fn of_title_words() -> Self {
        Self::new(b'w')
    }

    /// For [`Word::compound_with`].
    pub(super) fn of_stem(start: &str) -> Self {
        Self::new(b'e').with(start.bytes())
    }

    pub(super) fn with(self, bytes: impl IntoIterator<Item = u8>) -> Self {
        let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        Self(bytes.into_iter().fold(self.0, step))
    }

    /// Mixed so that the high bits are evenly spread.
    pub(super) fn finish(self) -> Term {
        let mixed = (self.0 ^ (self.0 >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Term(mixed >> (64 - Term::BITS)).word()
    }
}

impl Term {
    pub(super) const BITS: u32 = 40;

    fn hash(namespace: u8, text: &str) -> Self {
        Hasher::new(namespace).with(text.bytes()).finish()
    }

    /// The same word in a document that has it only in its body or context. Such mentions are
    /// many and say little, so they are kept in a list of their own.
    pub(super) fn body_only(self) -> Self {
        Self(self.0 | 1)
    }

    /// The term without its body-only flag.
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
        let mut joined = None;
        words::split(title, |word, form| {
            if form == Form::Plain {
                joined = Some(joined.unwrap_or(Hasher::of_title_words()).with(word.bytes()));
            }
        });
        joined.map(Hasher::finish)
    }
}

const CACHE_BITS: u32 = 14;
type CacheSlot = Option<([u8; 16], Word)>;

thread_local! {
    /// Stemming costs ten times as much as the rest of the analysis, and words repeat.
    static STEM_CACHE: RefCell<Vec<CacheSlot>> = RefCell::new(vec![None; 1 << CACHE_BITS]);
}

impl Word {
    /// Stems a folded word.
    pub(super) fn of(word: &str) -> Self {
        let mut key = [0; 16];
        let Some(start) = key.get_mut(..word.len()) else { return Self::stem(word) };
        start.copy_from_slice(word.as_bytes());
        let wide = u128::from_le_bytes(key);
        let mixed = (wide as u64 ^ (wide >> 61) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        STEM_CACHE.with_borrow_mut(|cache| {
            match &mut cache[(mixed >> (64 - CACHE_BITS)) as usize] {
                Some((known, found)) if *known == key => *found,
                slot => slot.insert((key, Self::stem(word))).1,
            }
        })
    }

    /// The term of the compound of the word `before` and this one. Stemming the whole compound
    /// would be exact, but would cost as much as the rest of a short search.
    pub(super) fn compound_with(self, before: Hasher, spelling: &str) -> Term {
        let (kept, last) = self.ending;
        before.with(spelling.bytes().take(kept.into())).with([last]).finish()
    }

    pub(super) fn stem(word: &str) -> Self {
        if STOP_WORDS.binary_search(&word).is_ok() {
            return Self {
                term: Term::hash(b's', word),
                is_stop: true,
                is_filler: false,
                is_action: false,
                ending: (0, 0),
            };
        }
        let stem = Stemmer::create(Algorithm::English).stem(word);
        let is_filler = FILLERS.binary_search(&&*stem).is_ok();
        let is_action = ACTIONS.binary_search(&&*stem).is_ok();
        // `store` keeps its `e`, and `datastore` loses it.
        let ending = stem.strip_suffix('e').unwrap_or(&stem).as_bytes().split_last();
        let ending = ending.map_or((0, b'e'), |(last, rest)| (rest.len() as u8, *last));
        Self { term: Term::hash(b'e', &stem), is_stop: false, is_filler, is_action, ending }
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

/// Stems of the verbs that apply to anything, sorted. They rank as any word does, but say little
/// about whether a match fits.
#[rustfmt::skip]
pub(super) const ACTIONS: &[&str] = &[
    "add", "cancel", "chang", "check", "creat", "delet", "edit", "fetch", "find", "generat", "list",
    "new", "open", "read", "remov", "run", "search", "send", "set", "show", "start", "stop",
    "updat", "view", "write",
];
