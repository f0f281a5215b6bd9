//! One ranking by words and by meaning.

use super::best::Best;
use super::collection::Selection;
use super::embedding::{Embedding, Probe};
use super::embeddings::Embeddings;
use super::plan::Plan;
use super::query::{Naming, Query};
use super::rank::{Hit, hits, visible_parts};
use super::scorer::Scorer;

/// The nearest vector gains as much over the farthest as this many rare words give. So words decide
/// where many of them match, and meaning where few do.
const MEANING_IN_WORDS: f64 = 2.0;
/// Below this cosine, a document that shares no word with the query is not a match.
const UNRELATED: f32 = 0.1;
/// Cosines that lie closer together than this are not stretched over the whole scale.
const MIN_SPREAD: f32 = 0.15;

/// What is known of one visible document.
struct Evidence {
    doc: u16,
    words: u32,
    cosine: Option<f32>,
}

/// As [`rank`](super::rank), but blending in how close each document's vector is to the query's. A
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
) -> Vec<Hit> {
    let parts = visible_parts(selections);
    let (query, probe) = (Query::parse(query), Probe::new(vector));
    let plan = Plan::new(&query, &parts);
    let scorer = |(index, &(selection, part))| Scorer { selection, part, steps: plan.steps(index) };
    let scorers: Vec<_> = parts.iter().enumerate().map(scorer).collect();
    let gather = |scorer: &Scorer| -> Vec<Evidence> {
        let (part, mut words) = (scorer.part, vec![0; scorer.part.segment.len()]);
        scorer.steps.iter().for_each(|steps| scorer.add(steps, &mut words));
        let vector_of = embeddings.of(part);
        let cosine = |doc| probe.cosine(vector_of(doc)?);
        let of = |doc: u16| Evidence { doc, words: words[usize::from(doc)], cosine: cosine(doc) };
        part.visible.iter().map(of).collect()
    };
    let evidence: Vec<_> = scorers.iter().map(gather).collect();
    let most_meaning = (plan.one_rare_word() * MEANING_IN_WORDS) as u32;
    let scale = Scale::of(evidence.iter().flatten());

    let mut best = Best::new(limit);
    for (scorer, evidence) in scorers.iter().zip(&evidence) {
        let named = scorer.named(&query);
        for it in evidence {
            let naming = named.binary_search_by(|(doc, _)| it.doc.cmp(doc));
            let naming = naming.map_or(Naming::None, |at| named[at].1);
            let score = it.words + (scale.meaning(it) * most_meaning as f32) as u32;
            if score >= best.floor() || naming != Naming::None {
                best.offer(scorer.scored(it.doc, naming, score));
            }
        }
    }
    hits(best, plan.ceiling + u64::from(most_meaning))
}

/// Brings closeness in meaning to between 0 and 1.
struct Scale {
    most_words: f32,
    farthest: f32,
    spread: f32,
}

impl Scale {
    fn of<'a>(all: impl Iterator<Item = &'a Evidence>) -> Self {
        let (mut most_words, mut farthest, mut nearest) = (1, 1.0_f32, -1.0_f32);
        for it in all {
            most_words = most_words.max(it.words);
            if let Some(cosine) = it.cosine {
                (farthest, nearest) = (farthest.min(cosine), nearest.max(cosine));
            }
        }
        let spread = (nearest - farthest).max(MIN_SPREAD);
        Self { most_words: most_words as f32, farthest: nearest - spread, spread }
    }

    /// Until a document has a vector, its words stand in for it.
    fn meaning(&self, it: &Evidence) -> f32 {
        match it.cosine {
            Some(cosine) if cosine < UNRELATED && it.words == 0 => 0.0,
            Some(cosine) => ((cosine - self.farthest) / self.spread).min(1.0),
            None => it.words as f32 / self.most_words,
        }
    }
}
