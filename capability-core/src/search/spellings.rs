//! Which of a segment's documents have each word of its lexicon.
//!
//! Stems cannot tell: a spelling that only hidden documents have must not lead a typo to a stem that
//! visible ones share. Nor can hashes, since two words may have the same.

use super::dictionary::Dictionary;
use super::doc_set::DocSet;
use super::lexicon::LexiconBuilder;
use super::prefetch::prefetch;
use super::term::Word;

/// In a start, marks a word that all documents with its stem have. That is so of most words, and
/// their documents are not stored again.
const AS_ITS_STEM: u32 = 1 << 31;

#[derive(Debug, Default)]
pub(super) struct Spellings {
    /// By the word's number, where its documents start. Words that came later have none.
    starts: Vec<u32>,
    docs: Vec<u16>,
}

#[derive(Default)]
pub(super) struct SpellingsBuilder {
    /// The number of each word of one document after another.
    occurrences: Vec<u32>,
    /// Where each document's occurrences end.
    ends: Vec<usize>,
}

impl SpellingsBuilder {
    /// Adds the numbers of the next document's words.
    pub(super) fn push(&mut self, numbers: impl Iterator<Item = u32>) {
        self.occurrences.extend(numbers);
        self.ends.push(self.occurrences.len());
    }

    pub(super) fn finish(self, lexicon: &LexiconBuilder, dictionary: &Dictionary) -> Spellings {
        let all = DocSet::all(self.ends.len());
        let whole = self.invert(lexicon.len());
        let mut is_as_stem = vec![false; lexicon.len()];
        let mut stem_docs = Vec::new();
        for (word, number) in lexicon.words().filter(|(_, number)| !whole.docs(*number).is_empty())
        {
            let [Some(postings), _] = dictionary.postings(Word::stem(word).term) else { continue };
            if postings.len() == whole.docs(number).len() {
                stem_docs.clear();
                postings.for_each_doc(&all, |doc| stem_docs.push(doc));
                is_as_stem[number as usize] = stem_docs == whole.docs(number);
            }
        }
        let mut starts = Vec::with_capacity(whole.starts.len());
        let mut docs = Vec::new();
        for (number, is_as_stem) in (0..).zip(is_as_stem) {
            if is_as_stem {
                starts.push(docs.len() as u32 | AS_ITS_STEM);
            } else {
                starts.push(docs.len() as u32);
                docs.extend(whole.docs(number));
            }
        }
        starts.push(docs.len() as u32);
        docs.shrink_to_fit();
        Spellings { starts, docs }
    }

    /// Turns each document's words into each word's documents.
    fn invert(self, words: usize) -> Spellings {
        let mut starts = vec![0; words + 1];
        self.occurrences.iter().for_each(|number| starts[*number as usize] += 1);
        for number in 1..starts.len() {
            starts[number] += starts[number - 1];
        }
        let mut docs = vec![0; self.occurrences.len()];
        let mut doc = self.ends.len();
        for (at, number) in self.occurrences.iter().enumerate().rev() {
            while doc > 0 && at < self.ends[doc - 1] {
                doc -= 1;
            }
            let start = &mut starts[*number as usize];
            *start -= 1;
            docs[*start as usize] = doc as u16;
        }
        Spellings { starts, docs }
    }
}

impl Spellings {
    /// Whether a visible document has the word with this number.
    pub(super) fn shows(
        &self,
        word: &str,
        number: u32,
        dictionary: &Dictionary,
        visible: &DocSet,
    ) -> bool {
        if self.starts.get(number as usize).is_some_and(|start| start & AS_ITS_STEM != 0) {
            let [postings, _] = dictionary.postings(Word::of(word).term);
            return postings.is_some_and(|postings| postings.any(visible));
        }
        self.docs(number).iter().any(|doc| visible.contains(*doc))
    }

    pub(super) fn prefetch(&self, number: u32) {
        prefetch(self.starts.get(number as usize..=number as usize).unwrap_or_default());
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.starts[..]) + size_of_val(&self.docs[..])
    }

    fn docs(&self, number: u32) -> &[u16] {
        let Some(&[start, end]) = self.starts.get(number as usize..number as usize + 2) else {
            return &[];
        };
        &self.docs[(start & !AS_ITS_STEM) as usize..(end & !AS_ITS_STEM) as usize]
    }
}
