//! The words of titles and descriptions as they are spelled, for prefixes and typos.

use foldhash::HashMap;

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
    /// The words' numbers, ordered by their bytes read forwards, and read backwards.
    forwards: Vec<u32>,
    backwards: Vec<u32>,
    starts: Vec<u32>,
    docs: Vec<u16>,
}

#[derive(Default)]
pub(super) struct LexiconBuilder {
    numbers: HashMap<Box<str>, u32>,
    words: Strings,
    uses: Vec<(u32, u16)>,
}

impl LexiconBuilder {
    pub(super) fn add(&mut self, word: &str, doc: u16) {
        let number = self.numbers.get(word).copied().unwrap_or_else(|| {
            let number = self.numbers.len() as u32;
            self.numbers.insert(word.into(), number);
            self.words.push(word);
            number
        });
        self.uses.push((number, doc));
    }

    /// `places` maps the documents' numbers so far to their final ones.
    pub(super) fn finish(self, places: &[u16]) -> Lexicon {
        let Self { numbers, words, uses } = self;
        let mut starts = vec![0_u32; numbers.len() + 1];
        uses.iter().for_each(|(word, _)| starts[*word as usize] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut docs = vec![0; uses.len()];
        for (word, doc) in uses {
            starts[word as usize] -= 1;
            docs[starts[word as usize] as usize] = places[usize::from(doc)];
        }
        let word = |number: &u32| words.get(*number as usize);
        let mut forwards: Vec<u32> = (0..numbers.len() as u32).collect();
        let mut backwards = forwards.clone();
        forwards.sort_unstable_by_key(word);
        backwards.sort_unstable_by(|a, b| word(a).bytes().rev().cmp(word(b).bytes().rev()));
        Lexicon { words, forwards, backwards, starts, docs }
    }
}

impl Lexicon {
    /// The words that start with `typed` or are one letter away from it, with their documents.
    pub(super) fn near<'a>(&'a self, typed: &'a str) -> impl Iterator<Item = (&'a str, &'a [u16])> {
        let letters = typed.chars().count();
        let offset = |letter| typed.char_indices().nth(letter).map_or(typed.len(), |(at, _)| at);
        // One edit, even a swap, leaves whole what is before the middle letter or what is after.
        let (head, tail) = match letters {
            MIN_TYPO_LETTERS.. => {
                (Some(&typed[..offset(letters / 2)]), Some(&typed[offset(letters / 2 + 1)..]))
            }
            MIN_PREFIX_LETTERS.. => (Some(typed), None),
            _ => (None, None),
        };
        let starting = head.into_iter().flat_map(|head| self.starting_with(head));
        let ending = tail.into_iter().flat_map(|tail| self.ending_with(tail));
        starting.chain(ending).filter(move |it| is_near(typed, self.word(*it))).map(|number| {
            let docs = self.starts[number as usize]..self.starts[number as usize + 1];
            (self.word(number), &self.docs[docs.start as usize..docs.end as usize])
        })
    }

    pub(super) fn bytes(&self) -> usize {
        self.words.bytes() + self.forwards.len() * 12 + self.docs.len() * 2
    }

    fn word(&self, number: u32) -> &str {
        self.words.get(number as usize)
    }

    fn starting_with(&self, head: &str) -> impl Iterator<Item = u32> {
        let first = self.forwards.partition_point(|it| self.word(*it) < head);
        self.forwards[first..]
            .iter()
            .copied()
            .take_while(move |it| self.word(*it).starts_with(head))
    }

    fn ending_with(&self, tail: &str) -> impl Iterator<Item = u32> {
        let before = |it: &u32| self.word(*it).bytes().rev().lt(tail.bytes().rev());
        let first = self.backwards.partition_point(before);
        self.backwards[first..].iter().copied().take_while(move |it| self.word(*it).ends_with(tail))
    }
}

/// Whether `typed` is the start of `word`, or `word` with one letter added, dropped, changed or
/// swapped with the next.
pub(super) fn is_near(typed: &str, word: &str) -> bool {
    if word.starts_with(typed) {
        return typed.chars().count() >= MIN_PREFIX_LETTERS;
    }
    if typed.len().abs_diff(word.len()) > char::MAX.len_utf8() {
        return false;
    }
    let same = typed.chars().zip(word.chars()).take_while(|(a, b)| a == b);
    let same: usize = same.map(|(letter, _)| letter.len_utf8()).sum();
    let (mut ours, mut theirs) = (typed[same..].chars(), word[same..].chars());
    let firsts = (ours.next(), theirs.next());
    let one_edit = ours.as_str() == theirs.as_str()
        || ours.as_str() == &word[same..]
        || theirs.as_str() == &typed[same..]
        || ((theirs.next(), ours.next()) == firsts && ours.as_str() == theirs.as_str());
    one_edit && typed.chars().count() >= MIN_TYPO_LETTERS
}
