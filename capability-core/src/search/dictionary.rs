//! The terms of one segment, and their postings.

use std::hint::black_box;

use super::bitmap::Bitmap;
use super::postings::{Posting, Postings};
use super::term::Term;

/// The bits that a `u64` has left beside a term. They hold the offset of the term's postings.
pub(super) const OFFSET_BITS: u32 = 64 - Term::BITS;
/// The offsets from here on stand for bitmaps.
pub(super) const FIRST_BITMAP: usize = (1 << OFFSET_BITS) - (1 << 16);
const TERMS_PER_BUCKET: usize = 4;
/// A body-only term is a bitmap when more than one document in this many has it. That is about
/// where a bitmap gets smaller than a list.
const BODY_BITMAP_SHARE: usize = 16;
/// The same for a term of titles and descriptions. Those are few, and are counted and looked up by
/// every query, so speed decides.
const MAIN_BITMAP_SHARE: usize = 48;
/// A term with no more postings than this stays a list, which is as fast and smaller.
const MIN_BITMAP_POSTINGS: usize = 32;

#[derive(Debug, Default)]
pub(super) struct Dictionary {
    /// Sorted: a term in the high bits, and where its list starts in the low ones. The next list
    /// starts where it ends.
    terms: Vec<u64>,
    /// Where each [bucket](Self::bucket_of) starts in `terms`. Terms are hashes, so buckets fill
    /// evenly.
    directory: Vec<u32>,
    lists: Vec<Posting>,
    bitmaps: Vec<Bitmap>,
}

/// Where the next posting of a term goes.
#[derive(Clone, Copy, Default)]
struct Cursor {
    /// Its place among all lists, or among the postings of its bitmap.
    next: u32,
    /// Counted from 1, or 0 for a list.
    bitmap: u32,
}

/// Fills a dictionary whose terms, and their numbers of postings, are known.
pub(super) struct DictionaryWriter {
    dictionary: Dictionary,
    /// By the term's number.
    cursors: Vec<Cursor>,
}

impl Dictionary {
    /// A word's postings in titles and descriptions, and its [body-only](Term::body_only) ones.
    #[inline]
    pub(super) fn postings(&self, word: Term) -> [Option<Postings<'_>>; 2] {
        let bucket = self.bucket_of(word);
        let mut found = [None; 2];
        for at in self.directory[bucket] as usize..self.directory[bucket + 1] as usize {
            let term = Term(self.terms[at] >> OFFSET_BITS);
            if term.word() == word {
                found[usize::from(term != word)] = Some(self.postings_at(at));
            }
        }
        found
    }

    /// Brings a word's entry into the processor's cache. No branch waits for it, so the cache misses
    /// of many calls overlap.
    #[inline]
    pub(super) fn prefetch(&self, word: Term) {
        black_box(self.terms[self.directory[self.bucket_of(word)] as usize]);
    }

    pub(super) fn bytes(&self) -> usize {
        let entries = size_of_val(&self.terms[..]) + size_of_val(&self.directory[..]);
        let bitmaps: usize = self.bitmaps.iter().map(Bitmap::bytes).sum();
        entries + size_of_val(&self.lists[..]) + bitmaps
    }

    #[inline]
    fn postings_at(&self, entry: usize) -> Postings<'_> {
        let start = offset_of(self.terms[entry]);
        if let Some(bitmap) = start.checked_sub(FIRST_BITMAP) {
            return Postings::Bitmap(&self.bitmaps[bitmap]);
        }
        let mut later = self.terms[entry + 1..].iter().copied().map(offset_of);
        let end = later.find(|offset| *offset < FIRST_BITMAP).unwrap_or(self.lists.len());
        Postings::List(&self.lists[start..end])
    }

    fn bucket_of(&self, term: Term) -> usize {
        ((term.word().0 * (self.directory.len() as u64 - 1)) >> Term::BITS) as usize
    }
}

fn offset_of(entry: u64) -> usize {
    entry as usize % (1 << OFFSET_BITS)
}

impl DictionaryWriter {
    /// Takes each term with its number, and by that number how many of the documents have it.
    pub(super) fn new(
        numbered: impl ExactSizeIterator<Item = (Term, u32)>,
        counts: &[u16],
        documents: usize,
    ) -> Self {
        let mut terms = Vec::with_capacity(numbered.len() + 1);
        terms.extend(numbered.map(|(term, number)| term.0 << OFFSET_BITS | u64::from(number)));
        terms.sort_unstable();
        let directory = vec![0; terms.len() / TERMS_PER_BUCKET + 2];
        let mut dictionary = Dictionary { directory, ..Dictionary::default() };
        let mut cursors = vec![Cursor::default(); terms.len()];
        let mut listed = 0;
        for entry in &mut terms {
            let term = Term(*entry >> OFFSET_BITS);
            let number = offset_of(*entry);
            let bucket = dictionary.bucket_of(term);
            dictionary.directory[bucket + 1] += 1;
            let count = usize::from(counts[number]);
            let share = if term == term.word() { MAIN_BITMAP_SHARE } else { BODY_BITMAP_SHARE };
            let next_bitmap = FIRST_BITMAP + dictionary.bitmaps.len();
            if count > MIN_BITMAP_POSTINGS.max(documents / share) && next_bitmap < 1 << OFFSET_BITS {
                *entry = term.0 << OFFSET_BITS | next_bitmap as u64;
                dictionary.bitmaps.push(Bitmap::with_room(count, documents));
                cursors[number].bitmap = dictionary.bitmaps.len() as u32;
            } else {
                *entry = term.0 << OFFSET_BITS | u64::from(listed);
                cursors[number].next = listed;
                listed += count as u32;
            }
        }
        terms.push(listed.into());
        dictionary.terms = terms;
        for bucket in 1..dictionary.directory.len() {
            dictionary.directory[bucket] += dictionary.directory[bucket - 1];
        }
        dictionary.lists = vec![Posting::default(); listed as usize];
        Self { dictionary, cursors }
    }

    /// A term's postings must come in the order of documents.
    #[inline]
    pub(super) fn add(&mut self, number: u32, doc: u16, weight: u8) {
        let cursor = &mut self.cursors[number as usize];
        let next = cursor.next as usize;
        match cursor.bitmap.checked_sub(1) {
            Some(at) => self.dictionary.bitmaps[at as usize].set(next, doc, weight),
            None => self.dictionary.lists[next] = Posting::new(doc, weight),
        }
        cursor.next += 1;
    }

    pub(super) fn finish(mut self) -> Dictionary {
        self.dictionary.bitmaps.iter_mut().for_each(Bitmap::finish);
        self.dictionary
    }
}
