//! One ranking over the selections of every source.

use std::hint::black_box;
use std::sync::Arc;

use super::collection::{Selection, visible_parts};
use super::explain::{MatchExplanation, explain, unmatched_words};
use super::fit::{MIN_WORD_FIT, word_fit};
use super::max_score::{Pruning, offer_best};
use super::plan::Plan;
use super::query::Query;
use super::scorer::scorers;
use super::top_k::{Scored, TopK};
use super::tuning::Tuning;
use super::word_index::WordIndex;
use crate::Object;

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
    /// Spares a lookup in the catalog, which in a large one costs as much as the ranking.
    pub(crate) object: Option<Arc<Object>>,
}

/// The object that a hit is, if it is one of a catalog's.
pub fn object_of(hit: &Hit) -> Option<&Object> {
    hit.object.as_deref()
}

/// How to rank, beside the query and the documents.
#[derive(Debug, Clone, Default)]
pub struct RankOptions {
    /// The organization's learned and added words.
    pub words: WordIndex,
    /// Whether to explain each hit.
    pub explain: bool,
    /// The parameters. The documents must have been indexed with the same.
    pub tuning: Tuning,
}

/// The hits, and what else ranking found out.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ranking {
    /// The best first.
    pub hits: Vec<Hit>,
    /// How well the best one fits. It is comparable among rankings with a model, or without.
    pub fit: f64,
    /// Whether even the best one fits poorly.
    pub weak: bool,
    /// If asked for, one for each hit.
    pub explanations: Vec<MatchExplanation>,
    /// If asked to explain, the words of the query that no document has.
    pub unmatched_words: Vec<String>,
}

/// The best `limit` documents for a query, best first. Ties break by title, then name.
///
/// The result depends only on the selected documents: not on the others in their collections, nor
/// on how they are spread over selections.
pub fn rank(query: &str, selections: &[Selection], limit: usize) -> Vec<Hit> {
    rank_with(query, selections, limit, &RankOptions::default()).hits
}

/// As [`rank`], with an organization's words and a verdict on the best hit.
pub fn rank_with(
    query: &str,
    selections: &[Selection],
    limit: usize,
    options: &RankOptions,
) -> Ranking {
    rank_within(query, selections, limit, options, Pruning::default())
}

pub(super) fn rank_within(
    query: &str,
    selections: &[Selection],
    limit: usize,
    options: &RankOptions,
    pruning: Pruning,
) -> Ranking {
    let parts = visible_parts(selections);
    let overlays = options.words.overlays(&parts);
    let query = Query::parse(query);
    let plan = Plan::new(&query, &parts, &overlays, &options.tuning);
    let mut best = TopK::new(limit);
    let scorers = scorers(&plan);
    scorers.iter().for_each(|scorer| scorer.offer_exact_matches(&query, &mut best));
    offer_best(&scorers, pruning, &mut best);
    let best = best.finish();
    let ranking = Ranking::of(&best, &query, &plan, plan.score_bound, options);
    let fit = best.first().map_or(0.0, |first| word_fit(&query, &plan, first, first.full_score));
    Ranking { fit, weak: fit < MIN_WORD_FIT, ..ranking }
}

impl Ranking {
    /// All but the verdict. Scores become fractions of `score_bound`, rounded up to four places
    /// because digits cost tokens.
    pub(super) fn of(
        best: &[Scored<'_>],
        query: &Query,
        plan: &Plan<'_>,
        score_bound: u64,
        options: &RankOptions,
    ) -> Self {
        let hit = |scored: &Scored<'_>| {
            let points = scored.exact_match as u64 * 10_000
                + (u64::from(scored.score) * 9_999).div_ceil(score_bound);
            let name = scored.segment.name(scored.doc).to_owned();
            let object = scored.segment.object(scored.doc).cloned();
            Hit { selection: scored.selection, name, score: points as f64 / 10_000.0, object }
        };
        // Reads ahead, so that the cache misses of all hits overlap.
        for scored in best {
            black_box((
                scored.segment.name(scored.doc).len(),
                scored.segment.title(scored.doc).len(),
            ));
        }
        let mut ranking = Self { hits: best.iter().map(hit).collect(), ..Self::default() };
        if options.explain {
            ranking.explanations =
                best.iter().map(|scored| explain(query, plan, scored, score_bound)).collect();
            ranking.unmatched_words = unmatched_words(query, plan);
        }
        ranking
    }
}
