//! One ranking by words and by meaning.

use fearless_simd::{Level, dispatch};

use super::collection::{Selection, visible_parts};
use super::doc_set::set_bits;
use super::embedding::{Embedding, QueryVector};
use super::embeddings::Embeddings;
use super::fit::{MIN_HYBRID_FIT, MIN_WORD_FIT, hybrid_fit, word_fit};
use super::plan::Plan;
use super::prefetch::prefetch;
use super::query::{ExactMatch, Query};
use super::rank::{RankOptions, Ranking};
use super::scorer::{Scorer, score_of, scorers};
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
/// Each vector is fetched this many documents ahead.
const PREFETCH_DISTANCE: u16 = 48;

/// By document, one part's scores by words and its cosines to the query. A document that is hidden,
/// or has no vector, has a cosine that is not a number.
struct Signals {
    by_words: Vec<u32>,
    cosines: Vec<f32>,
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
    let signals: Vec<_> =
        scorers.iter().map(|scorer| Signals::of(scorer, &query_vector, embeddings)).collect();
    let max_bonus = (plan.rare_word_score() * MAX_BONUS_IN_RARE_WORDS) as u32;
    let scale = Scale::of(&signals, parts.iter().map(|(_, part)| part.visible.count()).sum());

    let mut best = TopK::new(limit);
    for (scorer, signals) in scorers.iter().zip(signals) {
        let scores = scale.blend(signals, max_bonus);
        for (doc, exact_match) in scorer.exact_matches(&query) {
            best.offer(scorer.scored(doc, exact_match, scores[usize::from(doc)]));
        }
        for (doc, score) in (0..=u16::MAX).zip(scores) {
            if score >= best.min_score() {
                best.offer(scorer.scored(doc, ExactMatch::None, score));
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

impl Signals {
    fn of(scorer: &Scorer<'_, '_>, query: &QueryVector, embeddings: &Embeddings) -> Self {
        let visible = &*scorer.part.visible;
        let by_words = scorer.all_scores();
        let vector_of = embeddings.of(scorer.part);
        let mut cosines = vec![f32::NAN; by_words.len()];
        dispatch!(Level::new(), simd => {
            for (block, word) in visible.words().iter().enumerate() {
                for doc in set_bits(*word, block) {
                    if let Some(later) = vector_of(doc + PREFETCH_DISTANCE) {
                        prefetch(later.values);
                    }
                    if let Some(vector) = vector_of(doc) {
                        cosines[usize::from(doc)] = query.cosine(simd, vector).unwrap_or(f32::NAN);
                    }
                }
            }
        });
        Self { by_words, cosines }
    }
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
    fn of(all: &[Signals], visible: usize) -> Self {
        let max_word_score =
            all.iter().flat_map(|signals| &signals.by_words).fold(1, |max, it| max.max(*it));
        let mut farthest = 1.0_f32;
        let mut nearest = -1.0_f32;
        let mut vectors = 0;
        for signals in all {
            for cosine in signals.cosines.iter().copied() {
                // No comparison holds for what is not a number.
                farthest = if cosine < farthest { cosine } else { farthest };
                nearest = if cosine > nearest { cosine } else { nearest };
                vectors += usize::from(!cosine.is_nan());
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
            lacks_vectors: vectors < visible,
        }
    }

    /// By document, its score by words with the bonus for its similarity. A hidden one has 0.
    fn blend(&self, Signals { mut by_words, cosines }: Signals, max_bonus: u32) -> Vec<u32> {
        dispatch!(Level::new(), _ => {
            for (score, cosine) in by_words.iter_mut().zip(&cosines) {
                *score += (self.similarity(*score, *cosine) * max_bonus as f32) as u32;
            }
        });
        by_words
    }

    /// A document that has no vector yet gets its score by words, as a fraction of the highest.
    #[inline(always)]
    fn similarity(&self, word_score: u32, cosine: f32) -> f32 {
        if cosine.is_nan() {
            word_score as f32 / self.max_word_score
        } else if cosine < MIN_COSINE && word_score == 0 {
            0.0
        } else {
            ((cosine - self.farthest) / self.spread).min(1.0)
        }
    }
}
