//! Finds the best documents of a query with few words, while reading few postings.
//!
//! As in the MaxScore algorithm, each term leads in turn, the rarest first. Its documents are looked
//! up in the later terms' postings for as long as they could still be among the best. Once the best
//! are good enough, the frequent terms need not lead. A document that an earlier term led is found
//! again with a part of its score, which [`TopK`] drops.
//!
//! When a lead has so many documents that sweeping is cheaper, that finishes the search.
//!
//! Each step covers all parts at once, so that its cache misses overlap.

use std::cmp::Reverse;
use std::hint::black_box;

use fearless_simd::{Level, dispatch};
use smallvec::SmallVec;

use super::candidate::Candidate;
use super::plan::{Place, Plan, TermPostings, TermSource};
use super::postings::Postings;
use super::query::ExactMatch;
use super::scorer::Scorer;
use super::top_k::TopK;

/// With more words, their bodies alone could add so much that no document is ruled out.
const MAX_WORDS: usize = 5;
/// With corrections and compounds.
const MAX_TERMS: usize = 24;
/// Fewer blocks are swept sooner than the lookups are set up.
const MIN_BLOCKS: usize = 256;
/// About one posting in this many weighs over half of the most, as a word of a title does.
const HEAVY_SHARE: usize = 8;

/// One term's postings of one place, in every part.
struct Row<'a> {
    term: usize,
    place: Place,
    factor: u32,
    /// The most that it adds to a score.
    bound: u32,
    /// The bound of the same term's body-only postings, if no document can be on both.
    body_bound: u32,
    /// By part.
    postings: SmallVec<[Postings<'a>; 4]>,
}

struct Search<'a, 's> {
    scorers: &'s [Scorer<'a, 's>],
    /// The body-only rows, with the highest bound first.
    bodies: &'s [Row<'a>],
    best: &'s mut TopK<'a>,
}

/// How many lookups are worth trying before a sweep; 0 for a query that needs one anyway.
pub(super) fn budget(plan: &Plan<'_>) -> usize {
    let words = plan.terms.iter().filter(|term| matches!(term.source, TermSource::Typed { .. }));
    if words.count() > MAX_WORDS || plan.terms.len() > MAX_TERMS {
        return 0;
    }
    let blocks: usize = plan.parts.iter().map(|(_, part)| part.visible.block_count()).sum();
    // One lookup costs about as much as sweeping one block.
    if blocks < MIN_BLOCKS { 0 } else { blocks }
}

/// Offers every document that could be among the best, and returns `true`; or gives up once that
/// would take more lookups than its budget.
pub(super) fn offer_best<'a>(
    plan: &Plan<'a>,
    scorers: &[Scorer<'a, '_>],
    mut budget: usize,
    best: &mut TopK<'a>,
) -> bool {
    if budget == 0 || u16::try_from(scorers.len()).is_err() {
        return false;
    }
    let rows = rows(plan, scorers);
    let (leads, bodies) = rows.split_at(rows.partition_point(|row| row.place != Place::BodyOnly));
    let body_bound: u32 = bodies.iter().map(|row| row.bound).sum();
    let mut search = Search { scorers, bodies, best };
    let mut candidates = Vec::new();
    for (at, lead) in leads.iter().enumerate() {
        let later = &leads[at + 1..];
        let rest = body_bound - lead.body_bound + later.iter().map(Row::gain).sum::<u32>();
        let needed = search.needed(rest);
        if needed > lead.bound {
            continue;
        }
        let share = if needed > lead.bound / 2 { HEAVY_SHARE } else { 1 };
        let lookups = plan.terms[lead.term].frequency / share * (later.len() + 1);
        let Some(left) = budget.checked_sub(lookups) else { return false };
        budget = left;
        search.lead(lead, later, rest, &mut candidates);
    }
    // What is left are the documents that have the words only in their bodies.
    body_bound < best.min_score()
}

/// The rarest first, and the body-only ones last.
fn rows<'a>(plan: &Plan<'a>, scorers: &[Scorer<'a, '_>]) -> Vec<Row<'a>> {
    let mut rows: Vec<Row> = Vec::with_capacity(plan.terms.len() * 2);
    for (part, scorer) in scorers.iter().enumerate() {
        for &TermPostings { term, place, idf, postings } in scorer.lists {
            let known = rows.iter().position(|row| row.term == term && row.place == place);
            let at = known.unwrap_or_else(|| {
                let postings = SmallVec::from_elem(Postings::List(&[]), scorers.len());
                rows.push(Row {
                    term,
                    place,
                    factor: idf.into(),
                    bound: 0,
                    body_bound: 0,
                    postings,
                });
                rows.len() - 1
            });
            let max_weight = match (postings, place) {
                (Postings::List(_) | Postings::Packed(_), Place::BodyOnly) => {
                    scorer.part.segment.max_body_weight
                }
                _ => postings.max_weight(),
            };
            let row = &mut rows[at];
            row.bound = row.bound.max(row.factor * u32::from(max_weight));
            row.postings[part] = postings;
        }
    }
    rows.sort_unstable_by_key(|row| (row.place == Place::BodyOnly, Reverse(row.factor)));
    let body_start = rows.partition_point(|row| row.place != Place::BodyOnly);
    let (leads, bodies) = rows.split_at_mut(body_start);
    for main in leads.iter_mut().filter(|row| row.place == Place::TitleOrDescription) {
        main.body_bound =
            bodies.iter().find(|row| row.term == main.term).map_or(0, |row| row.bound);
    }
    rows
}

impl Row<'_> {
    /// What it can add beyond its term's body-only bound.
    fn gain(&self) -> u32 {
        self.bound.saturating_sub(self.body_bound)
    }
}

impl<'a> Search<'a, '_> {
    /// The later rows and the bodies can give `rest` at most.
    fn lead(
        &mut self,
        lead: &Row<'_>,
        later: &[Row<'_>],
        mut rest: u32,
        candidates: &mut Vec<Candidate>,
    ) {
        let needed = self.needed(rest);
        candidates.clear();
        for ((part, scorer), postings) in (0..=u16::MAX).zip(self.scorers).zip(&lead.postings) {
            postings.gather(&scorer.part.visible, needed, lead.factor, part, candidates);
        }
        let mut left = &mut candidates[..];
        for row in later {
            self.add(row, left);
            rest -= row.gain();
            left = at_least(left, self.needed(rest));
        }
        // The likeliest are completed first, which spares most of the others their lookups.
        let likeliest = left.len().min(self.best.limit().saturating_mul(2));
        if likeliest < left.len() {
            left.select_nth_unstable_by_key(likeliest, |candidate| Reverse(candidate.score));
        }
        let (first, others) = left.split_at_mut(likeliest);
        self.complete(first, lead, rest);
        self.complete(others, lead, rest);
    }

    /// Adds the body-only words, which can give `rest` at most, and offers the candidates.
    fn complete(&mut self, mut left: &mut [Candidate], lead: &Row<'_>, mut rest: u32) {
        for row in self.bodies.iter().filter(|row| lead.body_bound == 0 || row.term != lead.term) {
            left = at_least(left, self.needed(rest));
            self.add(row, left);
            rest -= row.bound;
        }
        left = at_least(left, self.needed(0));
        for Candidate { part, doc, .. } in left.iter() {
            black_box(self.scorers[usize::from(*part)].part.segment.sort_keys[usize::from(*doc)]);
        }
        left.sort_unstable_by_key(|candidate| Reverse(candidate.score));
        for &mut Candidate { part, doc, score } in left {
            if score < self.best.min_score() {
                break;
            }
            self.best.offer(self.scorers[usize::from(part)].scored(doc, ExactMatch::None, score));
        }
    }

    /// The least score with which a document can win, if it gains `rest` at most.
    fn needed(&self, rest: u32) -> u32 {
        self.best.min_score().saturating_sub(rest)
    }

    fn add(&self, row: &Row<'_>, candidates: &mut [Candidate]) {
        let postings = &row.postings[..];
        // For its instruction that counts bits.
        dispatch!(Level::new(), _ => {
            for Candidate { part, doc, score } in candidates {
                let documents = self.scorers[usize::from(*part)].documents;
                *score += row.factor * u32::from(postings[usize::from(*part)].weight_among(*doc, documents));
            }
        });
    }
}

/// Moves the candidates whose score is at least `needed` to the front, and returns them.
fn at_least(candidates: &mut [Candidate], needed: u32) -> &mut [Candidate] {
    let mut kept = 0;
    for at in 0..candidates.len() {
        let candidate = candidates[at];
        candidates[kept] = candidate;
        kept += usize::from(candidate.score >= needed);
    }
    &mut candidates[..kept]
}
