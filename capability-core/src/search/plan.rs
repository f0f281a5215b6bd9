//! A query's terms, looked up and weighted by statistics of the visible documents alone.

use std::ops::Range;

use super::bits::ones;
use super::collection::Part;
use super::query::{GUESS_TRUST, Query};
use super::segment::{Column, Postings};
use super::term::{Term, Word};
use super::vector::FULL_WEIGHT;

/// Rarity is rounded to this many steps a unit, so that scores are sums of integers, which no
/// order of addition can change.
const RARITY_STEPS: f64 = 64.0;
/// Below 1, so that one rare word does not outweigh several that fit.
const RARITY_POWER: f64 = 0.8;
/// How much a document that has a word only in passing counts towards its frequency.
pub(super) const PASSING_SHARE: f64 = 0.1;
const MAX_RARITY: f64 = 1023.0;
/// As many terms as can have the greatest rarity and weight without overflowing a score.
const MAX_TERMS: usize = 16_000;
/// A longer query has enough words that match, unless none does.
pub(super) const MAX_TERMS_TO_CORRECT: usize = 4;
/// Bounds the work for a long query of unknown words.
pub(super) const MAX_CORRECTED: usize = 16;
/// How many words one prefix or typo may stand for.
pub(super) const MAX_CORRECTIONS: usize = 16;

/// One term's postings in one part.
struct Step<'a> {
    part: usize,
    rarity: u16,
    source: Source<'a>,
}

enum Source<'a> {
    Whole(Postings<'a>),
    /// The visible postings of a list, in [`Plan::kept`].
    Kept(Range<usize>),
}

pub(super) struct Plan<'a> {
    parts: &'a [(usize, &'a Part)],
    documents: usize,
    /// Ordered by part.
    steps: Vec<Step<'a>>,
    /// A document above its weight.
    kept: Vec<u32>,
    terms: usize,
    /// No score reaches this.
    pub(super) ceiling: u64,
}

impl<'a> Plan<'a> {
    pub(super) fn new(query: &Query, parts: &'a [(usize, &'a Part)]) -> Self {
        let documents = parts.iter().map(|(_, part)| part.visible.count()).sum();
        let steps = Vec::with_capacity(query.words.len() * parts.len() * 2);
        let mut plan = Self { parts, documents, steps, kept: Vec::new(), terms: 0, ceiling: 1 };
        let mut unknown: Vec<usize> = Vec::new();
        for word in &query.words {
            if !plan.add(word.term, word.trust) {
                unknown.push(word.spelling);
            }
        }
        let mut guesses = query.compounds.clone();
        if plan.terms == 0 || query.words.len() <= MAX_TERMS_TO_CORRECT {
            unknown.sort_unstable();
            let typed = unknown.iter().take(MAX_CORRECTED).map(|it| query.spellings.get(*it));
            guesses.extend(typed.flat_map(|typed| corrections(typed, parts)));
            guesses.sort_unstable();
            guesses.dedup();
        }
        for term in guesses.into_iter().filter(|term| !query.has(*term)) {
            plan.add(term, GUESS_TRUST);
        }
        plan.steps.sort_by_key(|step| step.part);
        plan
    }

    /// What a document gains from a word that it alone has, and has often.
    pub(super) fn one_rare_word(&self) -> f64 {
        f64::from(rarity(1.0, self.documents, 1.0)) * FULL_WEIGHT
    }

    /// Says whether any visible document has the term.
    fn add(&mut self, term: Term, trust: f64) -> bool {
        let first = self.steps.len();
        let mut holders = [0; 2];
        for (index, (_, part)) in self.parts.iter().enumerate() {
            for (list, holders) in [term, term.in_passing()].into_iter().zip(&mut holders) {
                let Some(postings) = part.segment.postings(list) else { continue };
                let (count, source) = self.visible_postings(part, postings);
                if count > 0 {
                    *holders += count;
                    self.steps.push(Step { part: index, rarity: 0, source });
                }
            }
        }
        if holders == [0; 2] || self.terms == MAX_TERMS {
            self.steps.truncate(first);
            return false;
        }
        let holders = holders[0] as f64 + holders[1] as f64 * PASSING_SHARE;
        let rarity = rarity(holders, self.documents, trust);
        self.steps[first..].iter_mut().for_each(|step| step.rarity = rarity);
        self.terms += 1;
        self.ceiling += u64::from(rarity) * 255;
        true
    }

    fn visible_postings(&mut self, part: &Part, postings: Postings<'a>) -> (usize, Source<'a>) {
        let sees_all = part.visible.count() == part.segment.len();
        let count = match postings {
            Postings::List(docs, _) if sees_all => docs.len(),
            Postings::Column(column) if sees_all => column.present.count(),
            Postings::Column(column) => {
                let both = column.present.words().iter().zip(part.visible.words());
                both.map(|(a, b)| (a & b).count_ones() as usize).sum()
            }
            Postings::List(docs, weights) => {
                let start = self.kept.len();
                self.kept.resize(start + docs.len(), 0);
                let (kept, mut count) = (&mut self.kept[start..], 0);
                // Writing always and advancing sometimes spares a branch that cannot be predicted.
                for (doc, weight) in docs.iter().zip(weights) {
                    kept[count] = u32::from(*doc) << 8 | u32::from(*weight);
                    count += usize::from(part.visible.contains(*doc));
                }
                self.kept.truncate(start + count);
                return (count, Source::Kept(start..start + count));
            }
        };
        (count, Source::Whole(postings))
    }

    /// Adds each visible document's score to its place in `scores`, and says whether any has one.
    /// The places of hidden documents may change too.
    pub(super) fn score(&self, index: usize, scores: &mut [u32]) -> bool {
        let part = self.parts[index].1;
        let first = self.steps.partition_point(|step| step.part < index);
        let steps = self.steps[first..].iter().take_while(|step| step.part == index);
        for step in steps.clone() {
            let rarity = u32::from(step.rarity);
            match &step.source {
                Source::Whole(Postings::List(docs, weights)) => {
                    for (doc, weight) in docs.iter().zip(*weights) {
                        scores[usize::from(*doc)] += rarity * u32::from(*weight);
                    }
                }
                Source::Whole(Postings::Column(column)) => add_column(part, column, rarity, scores),
                Source::Kept(range) => {
                    for posting in &self.kept[range.clone()] {
                        scores[(posting >> 8) as usize] += rarity * (posting & 0xff);
                    }
                }
            }
        }
        steps.count() > 0
    }
}

fn add_column(part: &Part, column: &Column, rarity: u32, scores: &mut [u32]) {
    if part.visible.count() * 8 > part.segment.len() {
        for (score, weight) in scores.iter_mut().zip(&column.weights) {
            *score += rarity * u32::from(*weight);
        }
        return;
    }
    for (at, (a, b)) in column.present.words().iter().zip(part.visible.words()).enumerate() {
        for doc in ones(a & b, at).map(usize::from) {
            scores[doc] += rarity * u32::from(column.weights[doc]);
        }
    }
}

/// BM25's inverse document frequency, flattened.
pub(super) fn rarity(holders: f64, documents: usize, trust: f64) -> u16 {
    let rarity = ((documents as f64 + 1.0) / (holders + 0.5)).ln().powf(RARITY_POWER);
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
