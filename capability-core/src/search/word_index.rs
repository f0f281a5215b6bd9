//! The words that an organization has for its capabilities, as postings beside any segment.

use std::fmt;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use imbl::OrdMap;
use parking_lot::RwLock;

use super::collection::{Part, Selection, visible_parts};
use super::postings::{Posting, Postings};
use super::segment::Segment;
use super::term::{Term, Word};
use crate::{Catalog, WordState, Words};

/// About the weight of a word in a description.
const WORD_WEIGHT: f64 = 54.0;
/// With more learned words than this, each counts for less, so that a much used capability does not
/// come to match everything.
const FULL_WEIGHT_WORDS: f64 = 24.0;

/// An organization's [`Words`], by capability name. So they apply to every source, and no source
/// indexes anything again when they change. Cloning is cheap.
#[derive(Clone, Default)]
pub struct WordIndex {
    by_name: OrdMap<String, Arc<Words>>,
    /// By the segment's address, which the overlay's weak reference keeps from being reused.
    overlays: Arc<RwLock<HashMap<usize, Arc<Overlay>>>>,
}

/// The postings of those words for the documents of one segment.
pub(super) struct Overlay {
    segment: Weak<Segment>,
    lists: HashMap<Term, Vec<Posting>>,
}

impl WordIndex {
    /// The index of a catalog's words. Postings are built as searches need them, so keep it.
    pub fn new(catalog: &Catalog) -> Self {
        Self { by_name: catalog.words.clone(), overlays: Arc::default() }
    }

    /// Whether it is up to date with this catalog.
    pub fn is_of(&self, catalog: &Catalog) -> bool {
        self.by_name.ptr_eq(&catalog.words)
    }

    /// Whether ranking these documents has no postings to build first.
    pub fn is_ready_for(&self, selections: &[Selection]) -> bool {
        self.by_name.is_empty() || {
            let overlays = self.overlays.read();
            visible_parts(selections).iter().all(|(_, part)| overlays.contains_key(&part.address()))
        }
    }

    /// One for each part; none if there are no words.
    pub(super) fn overlays(&self, parts: &[(usize, &Part)]) -> Vec<Arc<Overlay>> {
        if self.by_name.is_empty() {
            return Vec::new();
        }
        parts.iter().map(|(_, part)| self.overlay(part)).collect()
    }

    fn overlay(&self, part: &Part) -> Arc<Overlay> {
        if let Some(overlay) = self.overlays.read().get(&part.address()) {
            return overlay.clone();
        }
        let overlay = Arc::new(self.build(&part.segment));
        let mut overlays = self.overlays.write();
        overlays.retain(|_, kept| kept.segment.strong_count() > 0);
        overlays.insert(part.address(), overlay.clone());
        overlay
    }

    fn build(&self, segment: &Arc<Segment>) -> Overlay {
        let mut lists: HashMap<Term, Vec<Posting>> = HashMap::default();
        for doc in 0..segment.len() as u16 {
            let Some(words) = self.by_name.get(segment.name(doc)) else { continue };
            for (term, weight) in weighted_terms(words) {
                // Counting a word of the description twice would favour what is popular over its
                // siblings.
                let [main, _] = segment.dictionary.postings(term);
                if main.is_none_or(|postings| postings.weight(doc) == 0) {
                    lists.entry(term).or_default().push(Posting::new(doc, weight));
                }
            }
        }
        Overlay { segment: Arc::downgrade(segment), lists }
    }
}

impl fmt::Debug for WordIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WordIndex").field("by_name", &self.by_name).finish_non_exhaustive()
    }
}

impl Overlay {
    pub(super) fn postings(&self, term: Term) -> Option<Postings<'_>> {
        self.lists.get(&term).map(|list| Postings::List(list))
    }
}

/// Distinct and sorted by term.
pub(super) fn weighted_terms(words: &Words) -> Vec<(Term, u8)> {
    let learned = words.learned().count().max(1) as f64;
    let learned_weight = WORD_WEIGHT * (FULL_WEIGHT_WORDS / learned).sqrt().min(1.0);
    let mut terms = Vec::new();
    for (word, state) in &words.words {
        let weight = match state {
            WordState::Added => WORD_WEIGHT,
            WordState::Learned(_) => learned_weight,
            WordState::Removed | WordState::Undone => continue,
        };
        terms.push((Word::of(word).term, (weight.round() as u8).max(1)));
    }
    terms.sort_unstable();
    terms.dedup_by_key(|(term, _)| *term);
    terms
}
