//! One ranking by words and by meaning.

use fearless_simd::{Level, dispatch};

use super::collection::{Selection, visible_parts};
use super::doc_set::set_bits;
use super::embedding::{Embedding, QueryVector};
use super::embeddings::Embeddings;
use super::fit::{MIN_HYBRID_FIT, MIN_WORD_FIT, hybrid_fit, word_fit};
use super::plan::Plan;
use super::query::{ExactMatch, Query};
use super::rank::{RankOptions, Ranking};
use super::scorer::{Scorer, score_of, scorers};
use super::sweep::sweep;
use super::top_k::{Scored, TopK};

/// Similarity adds a bonus worth at most this many rare matching words. So words decide the order
/// when many of them match, and similarity decides when few do.
const MAX_BONUS_IN_RARE_WORDS: f64 = 2.0;
/// Below this cosine, a document that shares no word with the query is not a match.
const MIN_COSINE: f32 = 0.1;
/// Cosines that lie closer together than this are not stretched over the whole scale.
const MIN_SPREAD: f32 = 0.15;
/// Among this many documents, the farthest is taken to be unrelated to the query.
const DOCUMENTS_FOR_BASELINE: usize = 20;

/// One visible document's score by words, and its cosine to the query if it has a vector.
struct Candidate {
    doc: u16,
    word_score: u32,
    cosine: Option<f32>,
}

/// As [`rank_with`](super::rank_with), but blending in how close each document's vector is to the query's. A
/// document without a vector is ranked by its words.
///
/// Cosines are scaled by their extremes among the selected documents, so here too the others have
/// no effect.
pub fn rank_hybrid(
    query: &str,
    vector: &Embedding,
    embeddings: &Embeddings,
    selections: &[Selection],
    limit: usize,
    options: &RankOptions,
) -> Ranking {
    let parts = visible_parts(selections);
    let overlays = options.words.overlays(&parts);
    let query = Query::parse(query);
    let query_vector = QueryVector::new(vector);
    let plan = Plan::new(&query, &parts, &overlays, &options.tuning);
    let scorers = scorers(&plan);
    let gather = |scorer: &Scorer| -> Vec<Candidate> {
        let part = scorer.part;
        let mut word_score = vec![0; part.segment.len()];
        sweep(scorer.lists, &part.visible, 1, &mut |doc, score| {
            word_score[usize::from(doc)] = score;
            1
        });
        let vector_of = embeddings.of(part);
        let mut candidates = Vec::with_capacity(part.visible.count());
        dispatch!(Level::new(), simd => {
            for (block, word) in part.visible.words().iter().enumerate() {
                for doc in set_bits(*word, block) {
                    let cosine = match vector_of(doc) {
                        Some(vector) => query_vector.cosine(simd, vector),
                        None => None,
                    };
                    candidates.push(Candidate { doc, word_score: word_score[usize::from(doc)], cosine });
                }
            }
        });
        candidates
    };
    let candidates: Vec<_> = scorers.iter().map(gather).collect();
    let max_bonus = (plan.rare_word_score() * MAX_BONUS_IN_RARE_WORDS) as u32;
    let scale = Scale::of(candidates.iter().flatten());

    let mut best = TopK::new(limit);
    for (scorer, candidates) in scorers.iter().zip(&candidates) {
        let exact_matches = scorer.exact_matches(&query);
        for candidate in candidates {
            let exact_match = exact_matches.binary_search_by(|(doc, _)| candidate.doc.cmp(doc));
            let exact_match = exact_match.map_or(ExactMatch::None, |at| exact_matches[at].1);
            let score =
                candidate.word_score + (scale.similarity(candidate) * max_bonus as f32) as u32;
            if score >= best.min_score() || exact_match != ExactMatch::None {
                best.offer(scorer.scored(candidate.doc, exact_match, score));
            }
        }
    }
    let best = best.finish();
    let fit_by_words = |first: &Scored<'_>| {
        word_fit(&query, &plan, first, score_of(plan.lists_around(first), first.doc))
    };
    let by_words = best.first().map_or(0.0, fit_by_words);
    let fit = hybrid_fit(scale.closeness, by_words);
    // A document that has no vector yet may be the one that fits.
    let is_judged_by_words = scale.lacks_vectors && by_words >= MIN_WORD_FIT;
    let score_bound = plan.score_bound + u64::from(max_bonus);
    let ranking = Ranking::of(&best, &query, &plan, score_bound, options);
    Ranking { fit, weak: fit < MIN_HYBRID_FIT && !is_judged_by_words, ..ranking }
}

/// Maps cosines to a similarity between 0 and 1.
struct Scale {
    max_word_score: f32,
    farthest: f32,
    spread: f32,
    /// The nearest cosine, from 0 for an unrelated text to 1. Some models put all texts close
    /// together, so "unrelated" is measured where there are enough documents.
    closeness: f32,
    lacks_vectors: bool,
}

impl Scale {
    fn of<'a>(all: impl Iterator<Item = &'a Candidate>) -> Self {
        let mut max_word_score = 1;
        let mut farthest = 1.0_f32;
        let mut nearest = -1.0_f32;
        let mut vectors = 0;
        let mut lacks_vectors = false;
        for candidate in all {
            lacks_vectors |= candidate.cosine.is_none();
            max_word_score = max_word_score.max(candidate.word_score);
            if let Some(cosine) = candidate.cosine {
                vectors += 1;
                farthest = farthest.min(cosine);
                nearest = nearest.max(cosine);
            }
        }
        let spread = (nearest - farthest).max(MIN_SPREAD);
        let baseline = if vectors < DOCUMENTS_FOR_BASELINE {
            0.0
        } else {
            farthest.clamp(0.0, 1.0 - MIN_SPREAD)
        };
        Self {
            max_word_score: max_word_score as f32,
            farthest: nearest - spread,
            spread,
            closeness: (nearest - baseline) / (1.0 - baseline),
            lacks_vectors,
        }
    }

    /// A document that has no vector yet gets its score by words, as a fraction of the highest.
    fn similarity(&self, candidate: &Candidate) -> f32 {
        match candidate.cosine {
            Some(cosine) if cosine < MIN_COSINE && candidate.word_score == 0 => 0.0,
            Some(cosine) => ((cosine - self.farthest) / self.spread).min(1.0),
            None => candidate.word_score as f32 / self.max_word_score,
        }
    }
}
