//! Finds the best documents of a query with few words, while reading few postings.
//!
//! As in the MaxScore algorithm, each list leads in turn, the rarest first. Its documents are looked
//! up in the later lists for as long as they could still be among the best. Once the best are good
//! enough, the long lists need not lead. A document that an earlier list led is found again with a
//! part of its score, which [`TopK`] drops.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::plan::{Place, TermPostings};
use super::postings::{Candidate, Postings};
use super::query::ExactMatch;
use super::scorer::Scorer;
use super::top_k::TopK;

/// Postings, and the most that they add to a score.
#[derive(Clone, Copy)]
struct Bounded<'a> {
    postings: Postings<'a>,
    factor: u32,
    bound: u32,
    /// The bound of the same term's body-only postings, which have none of these documents.
    body_bound: u32,
    term: usize,
}

/// One part's postings, each kind with the highest bound first.
struct Lists<'a, 'p> {
    scorer: &'p Scorer<'a, 'p>,
    leads: SmallVec<[Bounded<'a>; 4]>,
    bodies: SmallVec<[Bounded<'a>; 4]>,
}

/// Offers the best of the documents that are on any list but the body-only ones, and then of the
/// rest, if they could win.
pub(super) fn offer_best<'a>(scorers: &[Scorer<'a, '_>], best: &mut TopK<'a>) {
    let parts: SmallVec<[Lists; 1]> = scorers.iter().map(Lists::new).collect();
    let rounds = parts.iter().map(|part| part.leads.len()).max().unwrap_or(0);
    let mut candidates = Vec::new();
    // The rarest list of every part goes first, so that the score to beat rises early.
    for round in 0..rounds {
        parts.iter().for_each(|part| part.lead(round, &mut candidates, best));
    }
    for part in &parts {
        if part.bodies.iter().map(|list| list.bound).sum::<u32>() >= best.min_score() {
            part.scorer.sweep(best);
        }
    }
}

impl Bounded<'_> {
    /// What it can add beyond its term's body-only bound.
    fn gain(&self) -> u32 {
        self.bound.saturating_sub(self.body_bound)
    }
}

impl<'a, 'p> Lists<'a, 'p> {
    fn new(scorer: &'p Scorer<'a, 'p>) -> Self {
        let mut lists = Self { scorer, leads: SmallVec::new(), bodies: SmallVec::new() };
        for &TermPostings { term, place, idf, postings } in scorer.lists {
            let max_weight = match postings {
                Postings::List(_) if place == Place::BodyOnly => scorer.part.segment.max_body_weight,
                _ => postings.max_weight(),
            };
            let factor = u32::from(idf);
            let bound = factor * u32::from(max_weight);
            let list = Bounded { postings, factor, bound, body_bound: 0, term };
            if place != Place::BodyOnly {
                lists.leads.push(list);
                continue;
            }
            // A term's postings come in the order of their places.
            if let Some(main) = lists.leads.last_mut().filter(|main| main.term == term) {
                main.body_bound = bound;
            }
            lists.bodies.push(list);
        }
        lists.leads.sort_unstable_by_key(|list| Reverse(list.factor));
        lists.bodies.sort_unstable_by_key(|list| Reverse(list.bound));
        lists
    }

    fn lead(&self, round: usize, candidates: &mut Vec<Candidate>, best: &mut TopK<'a>) {
        let Some([lead, later @ ..]) = self.leads.get(round..) else { return };
        let body_bound = self.bodies.iter().map(|list| list.bound).sum::<u32>() - lead.body_bound;
        let mut rest = body_bound + later.iter().map(Bounded::gain).sum::<u32>();
        let needed = best.min_score().saturating_sub(rest);
        if needed > lead.bound {
            return;
        }
        candidates.clear();
        lead.postings.gather(&self.scorer.part.visible, needed, lead.factor, candidates);
        let mut left = &mut candidates[..];
        for list in later {
            list.postings.add_to(left, list.factor);
            rest -= list.gain();
            left = at_least(left, best.min_score().saturating_sub(rest));
        }
        // The likeliest are completed first, which spares most of the others their lookups.
        let likeliest = left.len().min(best.limit());
        if likeliest < left.len() {
            left.select_nth_unstable_by_key(likeliest, |candidate| Reverse(candidate.score));
        }
        let (first, others) = left.split_at_mut(likeliest);
        self.complete(first, lead, body_bound, best);
        self.complete(others, lead, body_bound, best);
    }

    /// Adds the body-only words, which can give `rest` at most, and offers the candidates.
    fn complete(
        &self,
        mut left: &mut [Candidate],
        lead: &Bounded<'_>,
        mut rest: u32,
        best: &mut TopK<'a>,
    ) {
        let may_have = |list: &&Bounded| lead.body_bound == 0 || list.term != lead.term;
        for list in self.bodies.iter().filter(may_have) {
            left = at_least(left, best.min_score().saturating_sub(rest));
            list.postings.add_to(left, list.factor);
            rest -= list.bound;
        }
        for Candidate { doc, score } in left {
            if *score >= best.min_score() {
                best.offer(self.scorer.scored(*doc, ExactMatch::None, *score));
            }
        }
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
