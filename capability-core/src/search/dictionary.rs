//! The terms of one segment, and their postings.

use super::bitmap::Bitmap;
use super::packed::{self, Packed};
use super::postings::{Posting, Postings};
use super::prefetch::prefetch_one;
use super::term::Term;

/// The bits that a `u64` has left beside a term. They hold the offset of the term's postings.
pub(super) const OFFSET_BITS: u32 = 64 - Term::BITS;
/// The offsets from here on number the packed lists, and the last ones the bitmaps.
pub(super) const FIRST_PACKED: usize = FIRST_BITMAP - (1 << 17);
const FIRST_BITMAP: usize = (1 << OFFSET_BITS) - (1 << 16);
const TERMS_PER_BUCKET: usize = 4;
/// A body-only term is a bitmap when more than one document in this many has it. That is about
/// where a bitmap gets smaller than a list.
const BODY_BITMAP_SHARE: usize = 16;
/// The same for a term of titles and descriptions. Those are few, and are counted and looked up by
/// every query, so speed decides.
const MAIN_BITMAP_SHARE: usize = 48;
/// A term with no more postings than this stays a list, which is as fast and smaller.
const MAX_SHORT_LIST: usize = 32;

#[derive(Debug, Default)]
pub(super) struct Dictionary {
    /// Sorted: a term in the high bits, and where its list starts in the low ones. The next list
    /// starts where it ends.
    terms: Vec<u64>,
    /// Where each [bucket](Self::bucket_of) starts in `terms`. Terms are hashes, so buckets fill
    /// evenly.
    directory: Vec<u32>,
    lists: Vec<Posting>,
    packed: Vec<u16>,
    /// Where each packed list starts, and where the last one ends.
    packed_starts: Vec<u32>,
    bitmaps: Vec<Bitmap>,
}

/// Where the next posting of a term goes.
#[derive(Clone, Copy)]
enum Cursor {
    List { next: u32 },
    Packed { start: u32, next: u16 },
    Bitmap { number: u16, next: u16 },
}

/// Fills a dictionary whose terms, and their numbers of postings, are known.
pub(super) struct DictionaryWriter {
    dictionary: Dictionary,
    /// By the term's number.
    cursors: Vec<Cursor>,
    documents: usize,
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

    #[inline]
    pub(super) fn prefetch_bucket(&self, word: Term) {
        prefetch_one(&self.directory[self.bucket_of(word)]);
    }

    /// Waits for the word's bucket, so fetch that well before.
    #[inline]
    pub(super) fn prefetch_entries(&self, word: Term) {
        let bucket = self.bucket_of(word);
        prefetch_one(&self.terms[self.directory[bucket] as usize]);
        prefetch_one(&self.terms[self.directory[bucket + 1] as usize]);
    }

    pub(super) fn bytes(&self) -> usize {
        let entries = size_of_val(&self.terms[..]) + size_of_val(&self.directory[..]);
        let bitmaps: usize = self.bitmaps.iter().map(Bitmap::bytes).sum();
        let packed = size_of_val(&self.packed[..]) + size_of_val(&self.packed_starts[..]);
        entries + size_of_val(&self.lists[..]) + packed + bitmaps
    }

    #[inline]
    fn postings_at(&self, entry: usize) -> Postings<'_> {
        let start = offset_of(self.terms[entry]);
        if let Some(bitmap) = start.checked_sub(FIRST_BITMAP) {
            return Postings::Bitmap(&self.bitmaps[bitmap]);
        }
        if let Some(number) = start.checked_sub(FIRST_PACKED) {
            let list = self.packed_starts[number] as usize..self.packed_starts[number + 1] as usize;
            return Postings::Packed(Packed(&self.packed[list]));
        }
        let mut later = self.terms[entry + 1..].iter().copied().map(offset_of);
        let end = later.find(|offset| *offset < FIRST_PACKED).unwrap_or(self.lists.len());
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
        max_body_weight: u8,
    ) -> Self {
        let mut terms = Vec::with_capacity(numbered.len() + 1);
        terms.extend(numbered.map(|(term, number)| term.0 << OFFSET_BITS | u64::from(number)));
        terms.sort_unstable();
        let directory = vec![0; terms.len() / TERMS_PER_BUCKET + 2];
        let mut dictionary = Dictionary { directory, ..Dictionary::default() };
        let mut cursors = vec![Cursor::List { next: 0 }; terms.len()];
        let table_len = packed::table_len(documents);
        let mut listed = 0;
        let mut packed = 0;
        for entry in &mut terms {
            let term = Term(*entry >> OFFSET_BITS);
            let number = offset_of(*entry);
            let bucket = dictionary.bucket_of(term);
            dictionary.directory[bucket + 1] += 1;

            let count = usize::from(counts[number]);
            let is_body = term != term.word();
            let share = if is_body { BODY_BITMAP_SHARE } else { MAIN_BITMAP_SHARE };
            let is_frequent = count > MAX_SHORT_LIST.max(documents / share);
            // Each posting saves a byte, and each entry of the table costs two.
            let packs = is_body
                && max_body_weight <= packed::MAX_WEIGHT
                && count > packed::LANES.max(2 * table_len);
            let next_bitmap = FIRST_BITMAP + dictionary.bitmaps.len();
            let next_packed = FIRST_PACKED + dictionary.packed_starts.len();
            let offset = if is_frequent && next_bitmap < 1 << OFFSET_BITS {
                cursors[number] =
                    Cursor::Bitmap { number: dictionary.bitmaps.len() as u16, next: 0 };
                dictionary.bitmaps.push(Bitmap::with_room(count, documents, !is_body));
                next_bitmap
            } else if packs && next_packed < FIRST_BITMAP {
                cursors[number] = Cursor::Packed { start: packed as u32, next: table_len as u16 };
                dictionary.packed_starts.push(packed as u32);
                packed += table_len + count;
                next_packed
            } else {
                cursors[number] = Cursor::List { next: listed as u32 };
                listed += count;
                listed - count
            };
            *entry = term.0 << OFFSET_BITS | offset as u64;
        }
        terms.push(listed as u64);
        dictionary.terms = terms;
        for bucket in 1..dictionary.directory.len() {
            dictionary.directory[bucket] += dictionary.directory[bucket - 1];
        }
        dictionary.lists = vec![Posting::default(); listed];
        dictionary.packed = vec![0; packed];
        dictionary.packed_starts.push(packed as u32);
        Self { dictionary, cursors, documents }
    }

    /// A term's postings must come in the order of documents.
    #[inline]
    pub(super) fn add(&mut self, number: u32, doc: u16, weight: u8) {
        let Dictionary { lists, packed, bitmaps, .. } = &mut self.dictionary;
        match &mut self.cursors[number as usize] {
            Cursor::List { next } => {
                lists[*next as usize] = Posting::new(doc, weight);
                *next += 1;
            }
            Cursor::Packed { start, next } => {
                packed::write(&mut packed[*start as usize..], (*next).into(), doc, weight);
                *next += 1;
            }
            Cursor::Bitmap { number, next } => {
                bitmaps[usize::from(*number)].set((*next).into(), doc, weight);
                *next += 1;
            }
        }
    }

    pub(super) fn finish(mut self) -> Dictionary {
        let Dictionary { packed, packed_starts, bitmaps, .. } = &mut self.dictionary;
        for start in &packed_starts[..packed_starts.len() - 1] {
            packed::finish(&mut packed[*start as usize..][..packed::table_len(self.documents)]);
        }
        bitmaps.iter_mut().for_each(Bitmap::finish);
        self.dictionary
    }
}
