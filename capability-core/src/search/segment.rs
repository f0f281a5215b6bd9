//! An immutable inverted index of a bounded number of documents.

use std::sync::Arc;

use super::document::{Origin, Traits};
use super::lexicon::Lexicon;
use super::strings::Strings;
use super::term::Term;
use crate::Object;

/// Documents are numbered in `u16`, and their scores fit the processor's second cache.
pub(super) const MAX_DOCUMENTS: usize = 1 << 14;
/// While building, a term's number has 24 bits, and one more document must still fit.
pub(super) const MAX_TERMS: usize = 1 << 23;

/// Documents are numbered by title and then name, which is the order of ties.
#[derive(Debug, Default)]
pub(super) struct Segment {
    pub(super) names: Strings,
    pub(super) titles: Strings,
    pub(super) traits: Vec<Traits>,
    pub(super) lexicon: Lexicon,
    /// Sorted: a term in the high bits, and in the low ones its column from 1, or 0 for a list.
    pub(super) terms: Vec<u64>,
    /// Where the terms with each value of the highest bits start. Hashes spread evenly.
    pub(super) directory: Vec<u32>,
    /// Where each term's list starts in `docs` and `weights`.
    pub(super) starts: Vec<u32>,
    pub(super) docs: Vec<u16>,
    pub(super) weights: Vec<u8>,
    pub(super) columns: Vec<Column>,
}

/// A frequent term: a weight for every document is smaller than a list, and adds up faster.
#[derive(Debug)]
pub(super) struct Column {
    pub(super) weights: Vec<u8>,
    pub(super) present: super::bits::Bits,
}

/// The documents that have a term, with its weight in each.
#[derive(Clone, Copy)]
pub(super) enum Postings<'a> {
    List(&'a [u16], &'a [u8]),
    Column(&'a Column),
}

pub(super) const COLUMN_BITS: u32 = 64 - Term::BITS;

impl Segment {
    pub(super) fn len(&self) -> usize {
        self.traits.len()
    }

    pub(super) fn name(&self, doc: u16) -> &str {
        self.names.get(doc.into())
    }

    pub(super) fn title(&self, doc: u16) -> &str {
        self.titles.get(doc.into())
    }

    pub(super) fn object(&self, doc: u16) -> Option<&Arc<Object>> {
        match &self.traits[usize::from(doc)].origin {
            Origin::Object(object) => Some(object),
            Origin::Document(_) => None,
        }
    }

    pub(super) fn description(&self, doc: u16) -> &str {
        match &self.traits[usize::from(doc)].origin {
            Origin::Object(object) => &object.description,
            Origin::Document(description) => description,
        }
    }

    /// Whether it has so many terms that merging it would only split it again.
    pub(super) fn is_crowded(&self) -> bool {
        self.terms.len() >= MAX_TERMS / 4
    }

    pub(super) fn postings(&self, term: Term) -> Option<Postings<'_>> {
        let bucket = bucket_of(term, self.directory.len() - 1);
        let mut nearby = self.directory[bucket] as usize..self.directory[bucket + 1] as usize;
        let at = nearby.find(|at| self.terms[*at] >> COLUMN_BITS == term.0)?;
        Some(match (self.terms[at] & ((1 << COLUMN_BITS) - 1)) as usize {
            0 => {
                let list = self.starts[at] as usize..self.starts[at + 1] as usize;
                Postings::List(&self.docs[list.clone()], &self.weights[list])
            }
            column => Postings::Column(&self.columns[column - 1]),
        })
    }

    pub(super) fn docs_with(&self, term: Term) -> impl Iterator<Item = u16> {
        let (list, column) = match self.postings(term) {
            Some(Postings::List(docs, _)) => (docs, None),
            Some(Postings::Column(column)) => (&[][..], Some(column)),
            None => (&[][..], None),
        };
        list.iter().copied().chain(column.into_iter().flat_map(|it| it.present.iter()))
    }

    pub(super) fn bytes(&self) -> usize {
        let documents = self.names.bytes() + self.titles.bytes() + size_of_val(&self.traits[..]);
        let dictionary = self.terms.len() * 12 + self.directory.len() * 4 + self.lexicon.bytes();
        documents + dictionary + self.docs.len() * 3 + self.columns.len() * self.len() * 9 / 8
    }
}

pub(super) fn bucket_of(term: Term, buckets: usize) -> usize {
    ((term.0 * buckets as u64) >> Term::BITS) as usize
}
