//! One ranking by words and by meaning.

use super::best::{Best, Scored};
use super::collection::{Part, Selection};
use super::embedding::{Embedding, Probe};
use super::embeddings::Embeddings;
use super::plan::Plan;
use super::query::{Naming, Query};
use super::rank::{Hit, hits, named, usable, visible_parts};

/// The share of a score that comes from meaning.
const MEANING: f32 = 0.65;
/// Below this cosine, a document that shares no word with the query is not a match.
const UNRELATED: f32 = 0.1;
/// Cosines that lie closer together than this are not stretched over the whole scale.
const MIN_SPREAD: f32 = 0.15;
const STEPS: u32 = 1 << 20;

/// What is known of one visible document.
struct Evidence {
    doc: u16,
    words: u32,
    cosine: Option<f32>,
}

/// As [`rank`](super::rank), but blending in how close each document's vector is to the query's. A
/// document without a vector is ranked by its words.
///
/// Both kinds of score are scaled by their extremes among the selected documents, so here too the
/// others have no effect.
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
    let gather = |(index, (_, part)): (usize, &(usize, &Part))| -> Vec<Evidence> {
        let mut words = vec![0; part.segment.len()];
        plan.score(index, &mut words);
        let vectors = embeddings.of(part);
        let cosine = |at: usize| probe.cosine(vectors.get(at)?.as_ref()?);
        let of =
            |doc: u16| Evidence { doc, words: words[usize::from(doc)], cosine: cosine(doc.into()) };
        part.visible.iter().map(of).collect()
    };
    let evidence: Vec<_> = parts.iter().enumerate().map(gather).collect();
    let scale = Scale::of(evidence.iter().flatten());

    let mut best = Best::new(limit);
    for (&(selection, part), evidence) in parts.iter().zip(&evidence) {
        let named = named(&query, part);
        for it in evidence {
            let naming = named.binary_search_by(|(doc, _)| it.doc.cmp(doc));
            let naming = naming.map_or(Naming::None, |at| named[at].1);
            let score = scale.blend(it);
            if score >= best.floor() || naming != Naming::None {
                let score = usable(part, it.doc, score);
                best.offer(Scored {
                    naming,
                    score,
                    selection,
                    segment: &part.segment,
                    doc: it.doc,
                });
            }
        }
    }
    hits(best, u64::from(STEPS) + 1)
}

/// Brings both kinds of score to between 0 and 1.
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

    fn blend(&self, it: &Evidence) -> u32 {
        let words = it.words as f32 / self.most_words;
        let meaning = match it.cosine {
            Some(cosine) if cosine < UNRELATED && it.words == 0 => 0.0,
            Some(cosine) => (cosine - self.farthest) / self.spread,
            None => words,
        };
        let blended = (MEANING * meaning + (1.0 - MEANING) * words) * STEPS as f32;
        (blended as u32).clamp(u32::from(it.words > 0), STEPS)
    }
}
