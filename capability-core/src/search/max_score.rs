//! Finds the best documents, while reading few postings.
//!
//! Two things are skipped. As in the MaxScore algorithm, the longest postings, which are those of
//! bodies, are looked up only for documents that could still win. As in block-max pruning, bitmaps
//! are read only in the blocks whose bound is high enough. Both need a score to beat, so the most
//! promising blocks are tried first.

use std::cmp::Reverse;

use fearless_simd::{Level, dispatch};
use smallvec::SmallVec;

use super::pass::{Blocks, Pass};
use super::prefetch::prefetch_one;
use super::query::ExactMatch;
use super::scorer::Scorer;
use super::top_k::TopK;

/// Candidates are looked up this many at a time, so that their cache misses overlap.
const LOOKUP_BATCH: usize = 128;
/// Those whose scores are whole are offered sooner, which raises the score to beat.
const OFFER_BATCH: usize = 24;
/// Of the promising blocks, no more documents than this are tried.
const MAX_PROMISING: usize = 16;

/// How far to prune. It changes no result.
#[derive(Clone, Copy)]
pub(super) struct Pruning {
    /// With fewer blocks than this, sweeping them all is faster than finding the promising ones.
    pub(super) min_blocks: usize,
    /// The percentage of the score to beat that deferred postings may be worth. More leave too many
    /// documents to look up.
    pub(super) deferred_percent: u64,
}

/// A document that could be among the best.
#[derive(Clone, Copy)]
struct Candidate {
    /// The number of the pass that found it.
    pass: usize,
    doc: u16,
    /// Its score, if it has the greatest weight in each of the postings still to be looked up.
    bound: u32,
}

/// The candidates of every pass so far. Those that wait for a later one are often beaten meanwhile.
struct Candidates<'a, 's> {
    best: &'s mut TopK<'a>,
    waiting: Vec<Candidate>,
}

impl Default for Pruning {
    fn default() -> Self {
        Self { min_blocks: 300, deferred_percent: 45 }
    }
}

/// Offers every document that could be among the best.
pub(super) fn offer_best<'a>(scorers: &[Scorer<'a, '_>], pruning: Pruning, best: &mut TopK<'a>) {
    if best.min_score() == u32::MAX {
        return;
    }
    let mut passes = Vec::with_capacity(scorers.len() + 1);
    let mut candidates = Candidates { best, waiting: Vec::with_capacity(LOOKUP_BATCH) };
    let mut scorers = scorers.iter().filter(|scorer| !scorer.lists.is_empty()).peekable();
    if let Some(first) = scorers.peek() {
        first.prefetch();
    }
    while let Some(scorer) = scorers.next() {
        if let Some(next) = scorers.peek() {
            next.prefetch();
        }
        if !candidates.best.is_full() && scorer.part.visible.block_count() >= pruning.min_blocks {
            passes.push(Pass::new(scorer, u64::MAX));
            candidates.add_promising(&passes);
        }
        let max_deferred = u64::from(candidates.best.min_score()) * pruning.deferred_percent / 100;
        passes.push(Pass::new(scorer, max_deferred));
        candidates.add_all(&passes);
    }
    candidates.complete(&passes);
}

impl<'a> Candidates<'a, '_> {
    /// Offers the best few documents that the last pass finds in the blocks with the highest bounds.
    fn add_promising(&mut self, passes: &[Pass<'a, '_>]) {
        let pass = passes.len() - 1;
        let wanted = self.best.limit().clamp(1, MAX_PROMISING);
        let mut found: SmallVec<[(u16, u32); MAX_PROMISING + 1]> = SmallVec::new();
        passes[pass].find(Blocks::Highest(wanted + 2), 1, &mut |doc, score| {
            found.insert(found.partition_point(|(_, kept)| *kept >= score), (doc, score));
            found.truncate(wanted);
            found.get(wanted - 1).map_or(1, |(_, worst)| worst + 1)
        });
        let rest = passes[pass].deferred_worth();
        let candidate = |(doc, score)| Candidate { pass, doc, bound: score + rest };
        self.waiting.extend(found.into_iter().map(candidate));
        self.complete(passes);
    }

    /// Adds every document of the last pass that could win.
    fn add_all(&mut self, passes: &[Pass<'a, '_>]) {
        let pass = passes.len() - 1;
        let rest = passes[pass].deferred_worth();
        let batch = if rest == 0 { OFFER_BATCH } else { LOOKUP_BATCH };
        let min_score = self.best.min_score();
        let needed = min_score.saturating_sub(rest);
        passes[pass].find(Blocks::Reaching(min_score), needed, &mut |doc, score| {
            self.waiting.push(Candidate { pass, doc, bound: score + rest });
            if self.waiting.len() >= batch {
                self.complete(passes);
            }
            self.best.min_score().saturating_sub(rest)
        });
        if !self.best.is_full() {
            self.complete(passes);
        }
    }

    /// The likeliest come first, which spares most of the others their lookups.
    fn complete(&mut self, passes: &[Pass<'a, '_>]) {
        let likeliest = self.best.limit().min(self.waiting.len());
        if likeliest < self.waiting.len() {
            self.waiting
                .select_nth_unstable_by_key(likeliest, |candidate| Reverse(candidate.bound));
        }
        let (first, others) = self.waiting.split_at_mut(likeliest);
        offer(first, passes, self.best);
        offer(others, passes, self.best);
        self.waiting.clear();
    }
}

/// Looks candidates up for as long as they could win, and offers those that are left.
fn offer<'a>(mut left: &mut [Candidate], passes: &[Pass<'a, '_>], best: &mut TopK<'a>) {
    for step in 0.. {
        left = at_least(left, best.min_score());
        let mut is_done = true;
        for candidate in left.iter() {
            if let Some(list) = passes[candidate.pass].deferred.get(step) {
                list.postings.prefetch_weight(candidate.doc);
                is_done = false;
            }
        }
        if is_done {
            break;
        }
        // For its instruction that counts bits.
        dispatch!(Level::new(), _ => {
            for Candidate { pass, doc, bound } in left.iter_mut() {
                if let Some(list) = passes[*pass].deferred.get(step) {
                    *bound -= passes[*pass].worth_of(list) - list.score_of(*doc);
                }
            }
        });
    }
    for Candidate { pass, doc, .. } in left.iter() {
        prefetch_one(&passes[*pass].scorer.part.segment.sort_keys[usize::from(*doc)]);
    }
    left.sort_unstable_by_key(|candidate| Reverse(candidate.bound));
    for &mut Candidate { pass, doc, bound } in left {
        if bound < best.min_score() {
            break;
        }
        best.offer(passes[pass].scorer.scored(doc, ExactMatch::None, bound));
    }
}

/// Moves the candidates whose bound is at least `needed` to the front, and returns them.
fn at_least(candidates: &mut [Candidate], needed: u32) -> &mut [Candidate] {
    let mut kept = 0;
    for at in 0..candidates.len() {
        let candidate = candidates[at];
        candidates[kept] = candidate;
        kept += usize::from(candidate.bound >= needed);
    }
    &mut candidates[..kept]
}
