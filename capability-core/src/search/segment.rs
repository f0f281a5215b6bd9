//! An immutable inverted index of a bounded number of documents.

use std::sync::Arc;

use super::document::{Attributes, Origin};
use super::lexicon::Lexicon;
use super::postings::{Column, Posting, Postings};
use super::strings::Strings;
use super::term::Term;
use crate::Object;

/// Documents are numbered in `u16`, and their scores fit in the L2 cache.
pub(super) const MAX_DOCUMENTS: usize = 1 << 14;
/// The bits that a `u64` has left beside a term. They hold the offset of the term's postings or,
/// while a segment is built, the term's number.
pub(super) const OFFSET_BITS: u32 = 64 - Term::BITS;
/// A segment is full at this many postings. One more document of any size still fits the offsets.
pub(super) const MAX_POSTINGS: usize = (1 << OFFSET_BITS) - (1 << 18);

/// Documents are numbered by title and then name, which is the order of ties.
#[derive(Debug, Default)]
pub(super) struct Segment {
    pub(super) names: Strings,
    pub(super) titles: Strings,
    pub(super) attributes: Vec<Attributes>,
    pub(super) lexicon: Lexicon,
    /// Sorted: a term in the high bits, and where its list starts in the low ones. The next entry
    /// says where it ends, and a term with an empty list has a column.
    pub(super) terms: Vec<u64>,
    /// Where each [bucket](bucket_of) starts in `terms`. Terms are hashes, so buckets fill evenly.
    pub(super) directory: Vec<u32>,
    pub(super) lists: Vec<Posting>,
    /// Sorted by term.
    pub(super) columns: Vec<(Term, Column)>,
    /// How many postings the lists and columns hold.
    pub(super) posting_count: usize,
}

impl Segment {
    pub(super) fn len(&self) -> usize {
        self.attributes.len()
    }

    pub(super) fn name(&self, doc: u16) -> &str {
        self.names.get(doc.into())
    }

    pub(super) fn title(&self, doc: u16) -> &str {
        self.titles.get(doc.into())
    }

    pub(super) fn object(&self, doc: u16) -> Option<&Arc<Object>> {
        match &self.attributes[usize::from(doc)].origin {
            Origin::Object(object) => Some(object),
            Origin::Document(_) => None,
        }
    }

    pub(super) fn description(&self, doc: u16) -> &str {
        match &self.attributes[usize::from(doc)].origin {
            Origin::Object(object) => &object.description,
            Origin::Document(description) => description,
        }
    }

    /// Whether it holds so much that merging it would only split it again.
    pub(super) fn is_half_full(&self) -> bool {
        self.posting_count >= MAX_POSTINGS / 2
    }

    /// A word's postings in titles and descriptions, and its [body-only](Term::body_only) ones.
    #[inline]
    pub(super) fn postings(&self, word: Term) -> [Option<Postings<'_>>; 2] {
        let bucket = bucket_of(word, self.directory.len() - 1);
        let mut found = [None; 2];
        for at in self.directory[bucket] as usize..self.directory[bucket + 1] as usize {
            let term = Term(self.terms[at] >> OFFSET_BITS);
            if term.word() == word {
                let offset = |at: usize| self.terms[at] as usize % (1 << OFFSET_BITS);
                found[usize::from(term != word)] = match &self.lists[offset(at)..offset(at + 1)] {
                    [] => self.column(term),
                    list => Some(Postings::List(list)),
                };
            }
        }
        found
    }

    fn column(&self, term: Term) -> Option<Postings<'_>> {
        let at = self.columns.binary_search_by_key(&term, |(term, _)| *term).ok()?;
        Some(Postings::Column(&self.columns[at].1))
    }

    pub(super) fn bytes(&self) -> usize {
        let documents =
            self.names.bytes() + self.titles.bytes() + size_of_val(&self.attributes[..]);
        let dictionary = self.terms.len() * 8 + self.directory.len() * 4 + self.lexicon.bytes();
        documents + dictionary + self.lists.len() * 3 + self.columns.len() * self.len() * 9 / 8
    }
}

pub(super) fn bucket_of(term: Term, buckets: usize) -> usize {
    ((term.word().0 * buckets as u64) >> Term::BITS) as usize
}
