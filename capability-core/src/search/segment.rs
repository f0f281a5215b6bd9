//! An immutable inverted index of a bounded number of documents.

use std::sync::Arc;

use super::dictionary::{Dictionary, FIRST_PACKED};
use super::document::Origin;
use super::lexicon::Lexicon;
use super::spellings::Spellings;
use super::strings::Strings;
use super::term::Term;
use crate::Object;

/// Documents are numbered in `u16`, and their scores fit in the L2 cache. Larger segments would
/// spare queries a few lookups, and take more memory while they are built.
pub(super) const MAX_DOCUMENTS: usize = 3 << 14;
/// A segment is full at this many postings. One more document of any size still fits the offsets.
pub(super) const MAX_POSTINGS: usize = FIRST_PACKED - (1 << 18);

/// Documents are numbered in the order that they were added.
#[derive(Debug, Default)]
pub(super) struct Segment {
    pub(super) names: Strings,
    pub(super) origins: Vec<Origin>,
    pub(super) sort_keys: Vec<SortKeys>,
    /// For explanations: the terms of each run of documents' context, and where the run starts.
    pub(super) contexts: Vec<(u16, Arc<[Term]>)>,
    /// Shared by the segments that were built together.
    pub(super) lexicon: Arc<Lexicon>,
    pub(super) spellings: Spellings,
    pub(super) dictionary: Dictionary,
    pub(super) posting_count: usize,
    /// The greatest weight of any body-only posting.
    pub(super) max_body_weight: u8,
}

/// What it takes to place a document among the best, beside its score.
#[derive(Debug, Clone, Copy)]
pub(super) struct SortKeys {
    /// The start of the content's digest. It rules out most duplicates without reading the object.
    pub(super) fingerprint: u32,
    /// Its place in the segment by title and then name, which is the order of ties.
    pub(super) text_order: u16,
    pub(super) demoted: bool,
}

impl Segment {
    pub(super) fn len(&self) -> usize {
        self.origins.len()
    }

    pub(super) fn name(&self, doc: u16) -> &str {
        self.names.get(doc.into())
    }

    pub(super) fn title(&self, doc: u16) -> &str {
        self.origins[usize::from(doc)].title()
    }

    pub(super) fn description(&self, doc: u16) -> &str {
        self.origins[usize::from(doc)].description()
    }

    pub(super) fn object(&self, doc: u16) -> Option<&Arc<Object>> {
        self.origins[usize::from(doc)].object()
    }

    /// The terms of the plugin or connection that a document belongs to, sorted.
    pub(super) fn context(&self, doc: u16) -> &[Term] {
        let begun = &self.contexts[..self.contexts.partition_point(|(first, _)| *first <= doc)];
        begun.last().map_or(&[], |(_, terms)| terms)
    }

    /// Whether it holds so much that merging it would only split it again.
    pub(super) fn is_half_full(&self) -> bool {
        self.posting_count >= MAX_POSTINGS / 2
    }

    pub(super) fn bytes(&self) -> usize {
        let documents = size_of_val(&self.origins[..])
            + size_of_val(&self.sort_keys[..])
            + size_of_val(&self.contexts[..]);
        let lexicon = self.lexicon.bytes() / Arc::strong_count(&self.lexicon);
        documents + self.names.bytes() + lexicon + self.spellings.bytes() + self.dictionary.bytes()
    }
}
