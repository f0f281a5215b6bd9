//! One ranking over the selections of every source.

use super::collection::{Part, Selection};
use super::plan::Plan;
use super::query::Query;
use super::scorer::Scorer;
use super::top_k::{Scored, TopK};

/// A document that matches a query.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The index of the selection that holds it.
    pub selection: usize,
    /// The document's name.
    pub name: String,
    /// Below 1 for a match by words, and from 1 up for an exact match of a name or title.
    pub score: f64,
}

/// The best `limit` documents for a query, best first. Ties break by title, then name.
///
/// The result depends only on the selected documents: not on the others in their collections, nor
/// on how they are spread over selections.
pub fn rank(query: &str, selections: &[Selection], limit: usize) -> Vec<Hit> {
    let parts = visible_parts(selections);
    let query = Query::parse(query);
    let plan = Plan::new(&query, &parts);
    let mut best = TopK::new(limit);
    let mut scores = Vec::new();
    for (index, &(selection, part)) in parts.iter().enumerate() {
        let scorer = Scorer { selection, part, lists: plan.lists(index) };
        scorer.offer_best(&query, &mut scores, &mut best);
    }
    hits(best, plan.score_bound)
}

pub(super) fn visible_parts(selections: &[Selection]) -> Vec<(usize, &Part)> {
    let numbered = selections.iter().enumerate();
    let parts = numbered
        .flat_map(|(index, selection)| selection.parts.iter().map(move |part| (index, part)));
    parts.filter(|(_, part)| part.visible.count() > 0).collect()
}

/// Scores become fractions of `score_bound`, rounded up to four places because digits cost tokens.
pub(super) fn hits(best: TopK<'_>, score_bound: u64) -> Vec<Hit> {
    let hit = |scored: Scored<'_>| {
        let points = scored.exact_match as u64 * 10_000
            + (u64::from(scored.score) * 9_999).div_ceil(score_bound);
        let name = scored.segment.name(scored.doc).to_owned();
        Hit { selection: scored.selection, name, score: points as f64 / 10_000.0 }
    };
    best.finish().into_iter().map(hit).collect()
}
