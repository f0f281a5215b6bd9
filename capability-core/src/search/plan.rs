//! A query's terms, looked up and weighted by statistics of the visible documents alone.

use std::sync::Arc;

use smallvec::SmallVec;

use super::collection::Part;
use super::doc_set::DocSet;
use super::idf::Idf;
use super::postings::Postings;
use super::query::Query;
use super::term::{Term, Word};
use super::top_k::Scored;
use super::tuning::Tuning;
use super::vector::FULL_WEIGHT;
use super::word_index::Overlay;

/// The weight of a word that a prefix or a typo may stand for. A typed word has 1.
pub(super) const CORRECTION_BOOST: f64 = 0.5;
/// With more terms, each at the highest IDF and weight, a score could overflow.
const MAX_TERMS: usize = 16_000;
/// Typos are corrected in queries of up to this many words, and in any query that matches nothing.
pub(super) const MAX_TERMS_TO_CORRECT: usize = 4;
/// Bounds the work for a long query of unknown words.
const MAX_WORDS_CORRECTED: usize = 16;
/// How many words one prefix or typo may stand for.
pub(super) const MAX_CORRECTIONS: usize = 16;

/// A term that some visible document has.
pub(super) struct PlanTerm<'a> {
    pub(super) term: Term,
    pub(super) source: TermSource<'a>,
    /// How many visible documents have it anywhere but in the body.
    pub(super) frequency: usize,
}

/// How a term came from the query. The numbers are places in the query's `spellings`.
#[derive(Clone, Copy)]
pub(super) enum TermSource<'a> {
    Typed { spelling: usize, is_action: bool },
    Correction { spelling: usize, word: &'a str },
    Compound([usize; 2]),
}

/// Where the documents of a list have its term.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    TitleOrDescription,
    BodyOnly,
    Learned,
}

/// One query term's postings in one part.
#[derive(Clone, Copy)]
pub(super) struct TermPostings<'a> {
    /// Its place in the plan's `terms`.
    pub(super) term: usize,
    pub(super) place: Place,
    pub(super) idf: u16,
    pub(super) postings: Postings<'a>,
}

pub(super) struct Plan<'a> {
    pub(super) parts: &'a [(usize, &'a Part)],
    /// One for each part, or none at all.
    overlays: &'a [Arc<Overlay>],
    idf: Idf,
    pub(super) terms: Vec<PlanTerm<'a>>,
    /// For each part, in the order of terms and then of places.
    lists: SmallVec<[Vec<TermPostings<'a>>; 4]>,
    /// No score reaches this.
    pub(super) score_bound: u64,
}

impl TermSource<'_> {
    /// Whether the term stands for this word of the query.
    pub(super) fn stands_for(self, typed: usize) -> bool {
        match self {
            Self::Typed { spelling, .. } | Self::Correction { spelling, .. } => spelling == typed,
            Self::Compound(parts) => parts.contains(&typed),
        }
    }
}

impl TermPostings<'_> {
    /// What it adds to a visible document's score.
    pub(super) fn score_of(&self, doc: u16) -> u32 {
        u32::from(self.idf) * u32::from(self.postings.weight(doc))
    }
}

impl<'a> Plan<'a> {
    pub(super) fn new(
        query: &Query,
        parts: &'a [(usize, &'a Part)],
        overlays: &'a [Arc<Overlay>],
        tuning: &Tuning,
    ) -> Self {
        let documents = parts.iter().map(|(_, part)| part.visible.count()).sum();
        for (_, part) in parts {
            query.terms().for_each(|term| part.segment.dictionary.prefetch(term));
            part.visible.prefetch();
        }
        let expected_terms = query.words.len() + 1;
        let mut plan = Self {
            parts,
            overlays,
            idf: Idf::new(documents, query.words.len(), tuning),
            terms: Vec::with_capacity(expected_terms),
            lists: parts.iter().map(|_| Vec::with_capacity(expected_terms * 2)).collect(),
            score_bound: 1,
        };
        let mut unknown: Vec<usize> = Vec::new();
        for word in &query.words {
            let source = TermSource::Typed { spelling: word.spelling, is_action: word.is_action };
            let boost = if word.is_filler { tuning.filler_boost } else { 1.0 };
            if !plan.add(word.term, source, boost) {
                unknown.push(word.spelling);
            }
        }
        if plan.terms.is_empty() || query.words.len() <= MAX_TERMS_TO_CORRECT {
            plan.add_corrections(query, unknown);
        }
        if tuning.compound_boost > 0.0 {
            for (term, words) in query.compounds.iter().filter(|(term, _)| !query.has(*term)) {
                plan.add(*term, TermSource::Compound(*words), tuning.compound_boost);
            }
        }
        plan
    }

    /// The score for a word that only one document has, at full weight.
    pub(super) fn rare_word_score(&self) -> f64 {
        f64::from(self.idf.factors(1, 0, 1.0).main) * FULL_WEIGHT
    }

    /// The postings of the part at `index`.
    pub(super) fn lists(&self, index: usize) -> &[TermPostings<'a>] {
        &self.lists[index]
    }

    /// The postings of the part that holds a document.
    pub(super) fn lists_around(&self, scored: &Scored<'_>) -> &[TermPostings<'a>] {
        self.lists(scored.part)
    }

    fn add_corrections(&mut self, query: &Query, mut unknown: Vec<usize>) {
        unknown.sort_unstable();
        let mut corrected = Vec::new();
        for spelling in unknown.into_iter().take(MAX_WORDS_CORRECTED) {
            for word in corrections(query.spellings.get(spelling), self.parts) {
                corrected.push((Word::of(word).term, spelling, word));
            }
        }
        corrected.sort_unstable();
        corrected.dedup_by_key(|(term, ..)| *term);
        for (term, spelling, word) in corrected {
            let is_compound = query.compounds.iter().any(|(compound, _)| *compound == term);
            if !is_compound && !query.has(term) {
                self.add(term, TermSource::Correction { spelling, word }, CORRECTION_BOOST);
            }
        }
    }

    /// Adds a term's postings. Returns `false`, and adds nothing, if no visible document has it.
    fn add(&mut self, term: Term, source: TermSource<'a>, boost: f64) -> bool {
        if self.terms.len() == MAX_TERMS {
            return false;
        }
        let number = self.terms.len();
        if !self.look_up(term) {
            return false;
        }
        let mut main = 0;
        let mut body_only = 0;
        for (list, visible) in self.last_lists() {
            if list.place != Place::BodyOnly {
                main += list.postings.count(visible);
            } else if self.idf.counts_bodies() {
                body_only += list.postings.count(visible);
            }
        }
        let is_seen = main + body_only > 0
            || self.last_lists().any(|(list, visible)| list.postings.any(visible));
        if !is_seen {
            for lists in &mut self.lists {
                lists.truncate(lists.partition_point(|list| list.term < number));
            }
            return false;
        }
        let factors = self.idf.factors(main, body_only, boost);
        for lists in &mut self.lists {
            for list in lists.iter_mut().rev().take_while(|list| list.term == number) {
                let is_body = list.place == Place::BodyOnly;
                list.idf = if is_body { factors.body_only } else { factors.main };
            }
        }
        self.terms.push(PlanTerm { term, source, frequency: main });
        self.score_bound += u64::from(factors.main) * 255;
        true
    }

    /// Appends the next term's postings to each part's. Returns whether any part has some.
    fn look_up(&mut self, term: Term) -> bool {
        let mut is_found = false;
        for (index, (_, part)) in self.parts.iter().enumerate() {
            let [main, body_only] = part.segment.dictionary.postings(term);
            let learned = self.overlays.get(index).and_then(|overlay| overlay.postings(term));
            let found = [
                (main, Place::TitleOrDescription),
                (body_only, Place::BodyOnly),
                (learned, Place::Learned),
            ];
            for (postings, place) in found {
                let Some(postings) = postings else { continue };
                let is_counted = self.idf.counts_bodies() && !part.visible.is_full();
                if place != Place::BodyOnly || is_counted {
                    postings.prefetch(&part.visible);
                }
                self.lists[index].push(TermPostings {
                    term: self.terms.len(),
                    place,
                    idf: 0,
                    postings,
                });
                is_found = true;
            }
        }
        is_found
    }

    /// The postings that were just looked up, each with the visible documents of its part.
    fn last_lists(&self) -> impl Iterator<Item = (&TermPostings<'a>, &DocSet)> {
        self.lists.iter().zip(self.parts).flat_map(|(lists, (_, part))| {
            let last = lists.iter().rev().take_while(|list| list.term == self.terms.len());
            last.map(|list| (list, &*part.visible))
        })
    }
}

/// The shortest visible words of which `typed` is a prefix or a misspelling.
fn corrections<'a>(typed: &str, parts: &[(usize, &'a Part)]) -> Vec<&'a str> {
    let mut words = Vec::new();
    for &(_, part) in parts {
        let near = part.segment.lexicon.near(typed);
        let seen = near.filter(|(_, docs)| docs.iter().any(|doc| part.visible.contains(*doc)));
        words.extend(seen.map(|(word, _)| word));
    }
    words.sort_unstable_by_key(|word| (word.len(), *word));
    words.dedup();
    words.truncate(MAX_CORRECTIONS);
    words
}
