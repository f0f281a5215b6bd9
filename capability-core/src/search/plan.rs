//! A query's terms, looked up and weighted by statistics of the visible documents alone.

use std::cmp::Reverse;

use super::collection::Part;
use super::postings::Postings;
use super::query::{GUESS_BOOST, Query};
use super::term::{Term, Word};
use super::vector::FULL_WEIGHT;

/// Inverse document frequency (IDF) is multiplied by this and rounded. Scores are then sums of
/// integers, and do not depend on the order of addition.
const IDF_SCALE: f64 = 64.0;
/// Below 1, so that one rare word does not outweigh several common ones.
const IDF_EXPONENT: f64 = 0.8;
const MAX_IDF: f64 = 1023.0;
/// With more terms, each at the highest IDF and weight, a score could overflow.
const MAX_TERMS: usize = 16_000;
/// A body-only list may be skipped when more than one document in this many is on it.
const SKIPPABLE_SHARE: usize = 16;
/// Typos are corrected in queries of up to this many words, and in any query that matches nothing.
pub(super) const MAX_TERMS_TO_CORRECT: usize = 4;
/// Bounds the work for a long query of unknown words.
const MAX_WORDS_CORRECTED: usize = 16;
/// How many words one prefix or typo may stand for.
const MAX_CORRECTIONS: usize = 16;

/// One query term's postings in one part.
pub(super) struct TermPostings<'a> {
    part: usize,
    body_only: bool,
    /// The list is long and its weights are low, so looking up the few best documents in it may be
    /// cheaper than reading all of it.
    is_skippable: bool,
    pub(super) idf: u16,
    pub(super) postings: Postings<'a>,
}

pub(super) struct Plan<'a> {
    parts: &'a [(usize, &'a Part)],
    documents: usize,
    /// Ordered by part. Within a part, the skippable ones come last, and a higher IDF comes first.
    lists: Vec<TermPostings<'a>>,
    terms: usize,
    /// No score reaches this.
    pub(super) score_bound: u64,
}

impl<'a> Plan<'a> {
    pub(super) fn new(query: &Query, parts: &'a [(usize, &'a Part)]) -> Self {
        let documents = parts.iter().map(|(_, part)| part.visible.count()).sum();
        let lists = Vec::with_capacity((query.words.len() + 1) * parts.len() * 2);
        let mut plan = Self { parts, documents, lists, terms: 0, score_bound: 1 };
        let mut unknown: Vec<usize> = Vec::new();
        for word in &query.words {
            if !plan.add(word.term, word.boost) {
                unknown.push(word.spelling);
            }
        }
        let mut corrected = Vec::new();
        if plan.terms == 0 || query.words.len() <= MAX_TERMS_TO_CORRECT {
            unknown.sort_unstable();
            let typed = unknown
                .iter()
                .take(MAX_WORDS_CORRECTED)
                .map(|spelling| query.spellings.get(*spelling));
            corrected.extend(typed.flat_map(|typed| corrections(typed, parts)));
            corrected.sort_unstable();
            corrected.dedup();
            corrected.retain(|term| !query.compounds.contains(term));
        }
        for term in corrected.iter().chain(&query.compounds).filter(|term| !query.has(**term)) {
            plan.add(*term, GUESS_BOOST);
        }
        plan.lists.sort_unstable_by_key(|list| (list.part, list.is_skippable, Reverse(list.idf)));
        plan
    }

    /// The score for a word that only one document has, at full weight.
    pub(super) fn rare_word_score(&self) -> f64 {
        f64::from(idf(1, self.documents, 1.0)) * FULL_WEIGHT
    }

    /// One part's postings: those that must be read, and the skippable ones.
    pub(super) fn lists(&self, part: usize) -> [&[TermPostings<'a>]; 2] {
        let rest = &self.lists[self.lists.partition_point(|list| list.part < part)..];
        let own = &rest[..rest.partition_point(|list| list.part == part)];
        own.split_at(own.partition_point(|list| !list.is_skippable)).into()
    }

    /// Adds a term's postings. Returns `false`, and adds nothing, if no visible document has it.
    fn add(&mut self, term: Term, boost: f64) -> bool {
        let first = self.lists.len();
        for (part, (_, Part { segment, .. })) in self.parts.iter().enumerate() {
            for (postings, body_only) in segment.postings(term).into_iter().zip([false, true]) {
                let Some(postings) = postings else { continue };
                let is_skippable = body_only && postings.len() * SKIPPABLE_SHARE > segment.len();
                self.lists.push(TermPostings { part, body_only, is_skippable, idf: 0, postings });
            }
        }
        let lists = &self.lists[first..];
        let visible = |list: &TermPostings| &*self.parts[list.part].1.visible;
        let counted = lists.iter().filter(|list| !list.body_only);
        let doc_frequency = counted.map(|list| list.postings.count(visible(list))).sum();
        let is_known =
            doc_frequency > 0 || lists.iter().any(|list| list.postings.any(visible(list)));
        if !is_known || self.terms == MAX_TERMS {
            self.lists.truncate(first);
            return false;
        }
        let idf = idf(doc_frequency, self.documents, boost);
        self.lists[first..].iter_mut().for_each(|list| list.idf = idf);
        self.terms += 1;
        self.score_bound += u64::from(idf) * 255;
        true
    }
}

/// BM25's IDF, flattened by [`IDF_EXPONENT`]. `doc_frequency` counts only the documents that have
/// the word in their title or description.
pub(super) fn idf(doc_frequency: usize, documents: usize, boost: f64) -> u16 {
    let idf = ((documents as f64 + 1.0) / (doc_frequency as f64 + 0.5)).ln().powf(IDF_EXPONENT);
    (idf * boost * IDF_SCALE).round().clamp(1.0, MAX_IDF) as u16
}

/// The terms of the shortest visible words of which `typed` is a prefix or a misspelling.
fn corrections(typed: &str, parts: &[(usize, &Part)]) -> Vec<Term> {
    let mut words = Vec::new();
    for (_, part) in parts {
        let near = part.segment.lexicon.near(typed);
        let seen = near.filter(|(_, docs)| docs.iter().any(|doc| part.visible.contains(*doc)));
        words.extend(seen.map(|(word, _)| (word.len(), word)));
    }
    words.sort_unstable();
    words.dedup();
    words.into_iter().take(MAX_CORRECTIONS).map(|(_, word)| Word::of(word).term).collect()
}
