//! A query's terms, looked up and weighted by statistics of the visible documents alone.

use std::cmp::Reverse;

use super::collection::Part;
use super::postings::Postings;
use super::query::{GUESS_TRUST, Query};
use super::term::{Term, Word};
use super::vector::FULL_WEIGHT;

/// Rarity is rounded to this many steps a unit, so that scores are sums of integers, which no
/// order of addition can change.
const RARITY_STEPS: f64 = 64.0;
/// Below 1, so that one rare word does not outweigh several that fit.
const RARITY_POWER: f64 = 0.8;
const MAX_RARITY: f64 = 1023.0;
/// As many terms as can have the greatest rarity and weight without overflowing a score.
const MAX_TERMS: usize = 16_000;
/// A list of passing mentions is long when more than one document in this many is on it.
const SKIPPABLE_SHARE: usize = 16;
/// A longer query has enough words that match, unless none does.
pub(super) const MAX_TERMS_TO_CORRECT: usize = 4;
/// Bounds the work for a long query of unknown words.
const MAX_CORRECTED: usize = 16;
/// How many words one prefix or typo may stand for.
const MAX_CORRECTIONS: usize = 16;

/// One list or column in one part.
pub(super) struct Step<'a> {
    part: usize,
    in_passing: bool,
    /// It is long and its weights are capped, so it may be cheaper to look into than to read.
    is_skippable: bool,
    pub(super) rarity: u16,
    pub(super) postings: Postings<'a>,
}

pub(super) struct Plan<'a> {
    parts: &'a [(usize, &'a Part)],
    documents: usize,
    /// Ordered by part, and then with the skippable ones last and the rarest first.
    steps: Vec<Step<'a>>,
    terms: usize,
    /// No score reaches this.
    pub(super) ceiling: u64,
}

impl<'a> Plan<'a> {
    pub(super) fn new(query: &Query, parts: &'a [(usize, &'a Part)]) -> Self {
        let documents = parts.iter().map(|(_, part)| part.visible.count()).sum();
        let steps = Vec::with_capacity((query.words.len() + 1) * parts.len() * 2);
        let mut plan = Self { parts, documents, steps, terms: 0, ceiling: 1 };
        let mut unknown: Vec<usize> = Vec::new();
        for word in &query.words {
            if !plan.add(word.term, word.trust) {
                unknown.push(word.spelling);
            }
        }
        let mut meant = Vec::new();
        if plan.terms == 0 || query.words.len() <= MAX_TERMS_TO_CORRECT {
            unknown.sort_unstable();
            let typed = unknown.iter().take(MAX_CORRECTED).map(|it| query.spellings.get(*it));
            meant.extend(typed.flat_map(|typed| corrections(typed, parts)));
            meant.sort_unstable();
            meant.dedup();
            meant.retain(|term| !query.compounds.contains(term));
        }
        for term in meant.iter().chain(&query.compounds).filter(|term| !query.has(**term)) {
            plan.add(*term, GUESS_TRUST);
        }
        plan.steps.sort_unstable_by_key(|it| (it.part, it.is_skippable, Reverse(it.rarity)));
        plan
    }

    /// What a document gains from a word that it alone has, and has often.
    pub(super) fn one_rare_word(&self) -> f64 {
        f64::from(rarity(1, self.documents, 1.0)) * FULL_WEIGHT
    }

    /// One part's steps: those to read, and the skippable ones.
    pub(super) fn steps(&self, part: usize) -> [&[Step<'a>]; 2] {
        let rest = &self.steps[self.steps.partition_point(|step| step.part < part)..];
        let own = &rest[..rest.partition_point(|step| step.part == part)];
        own.split_at(own.partition_point(|step| !step.is_skippable)).into()
    }

    /// Says whether any visible document has the term.
    fn add(&mut self, term: Term, trust: f64) -> bool {
        let first = self.steps.len();
        for (part, (_, Part { segment, .. })) in self.parts.iter().enumerate() {
            for (postings, in_passing) in segment.postings(term).into_iter().zip([false, true]) {
                let Some(postings) = postings else { continue };
                let is_skippable = in_passing && postings.len() * SKIPPABLE_SHARE > segment.len();
                self.steps.push(Step { part, in_passing, is_skippable, rarity: 0, postings });
            }
        }
        let (steps, visible) =
            (&self.steps[first..], |step: &Step| &*self.parts[step.part].1.visible);
        let holders =
            steps.iter().filter(|it| !it.in_passing).map(|it| it.postings.count(visible(it))).sum();
        let is_known = holders > 0 || steps.iter().any(|it| it.postings.any(visible(it)));
        if !is_known || self.terms == MAX_TERMS {
            self.steps.truncate(first);
            return false;
        }
        let rarity = rarity(holders, self.documents, trust);
        self.steps[first..].iter_mut().for_each(|step| step.rarity = rarity);
        self.terms += 1;
        self.ceiling += u64::from(rarity) * 255;
        true
    }
}

/// BM25's inverse document frequency, flattened. Only titles and descriptions make a word common.
pub(super) fn rarity(holders: usize, documents: usize, trust: f64) -> u16 {
    let rarity = ((documents as f64 + 1.0) / (holders as f64 + 0.5)).ln().powf(RARITY_POWER);
    (rarity * trust * RARITY_STEPS).round().clamp(1.0, MAX_RARITY) as u16
}

/// The terms of the shortest visible words that `typed` starts or misspells.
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
