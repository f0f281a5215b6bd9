//! One ranking over the selections of every source.

use super::best::{Best, Scored};
use super::collection::{Part, Selection};
use super::plan::Plan;
use super::query::{Naming, Query};

/// Scores are tested this many at a time, which the compiler turns into vector instructions.
const LANES: usize = 32;

/// A document that matches a query.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The index of the selection that holds it.
    pub selection: usize,
    /// The document's name.
    pub name: String,
    /// Below 1 for a match by words, and from 1 up for a document that the query names.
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
    let mut best = Best::new(limit);
    let mut scores = Vec::new();
    for (index, &(selection, part)) in parts.iter().enumerate() {
        let segment = &*part.segment;
        scores.clear();
        scores.resize(segment.len().next_multiple_of(LANES), 0);
        let any = plan.score(index, &mut scores);
        let scored = |doc: u16, naming, score| Scored {
            naming,
            score: usable(part, doc, score),
            selection,
            segment,
            doc,
        };
        for (doc, naming) in named(&query, part) {
            best.offer(scored(doc, naming, std::mem::take(&mut scores[usize::from(doc)])));
        }
        if !any {
            continue;
        }
        let mut floor = best.floor();
        for (at, lanes) in scores.as_chunks::<LANES>().0.iter().enumerate() {
            if !lanes.iter().fold(false, |any, score| any | (*score >= floor)) {
                continue;
            }
            for (doc, score) in ((at * LANES) as u16..).zip(lanes) {
                if *score >= floor && part.visible.contains(doc) {
                    best.offer(scored(doc, Naming::None, *score));
                    floor = best.floor();
                }
            }
        }
    }
    hits(best, plan.ceiling)
}

pub(super) fn visible_parts(selections: &[Selection]) -> Vec<(usize, &Part)> {
    let numbered = selections.iter().enumerate();
    let parts = numbered.flat_map(|(index, it)| it.parts.iter().map(move |part| (index, part)));
    parts.filter(|(_, part)| part.visible.count() > 0).collect()
}

/// The visible documents that the query names, each at its highest level.
pub(super) fn named(query: &Query, part: &Part) -> Vec<(u16, Naming)> {
    let mut named = Vec::new();
    for (term, naming) in &query.labels {
        let docs = part.segment.docs_with(*term).filter(|doc| part.visible.contains(*doc));
        named.extend(docs.map(|doc| (doc, *naming)));
    }
    named.sort_unstable_by(|a, b| b.cmp(a));
    named.dedup_by_key(|(doc, _)| *doc);
    named
}

/// Takes a quarter off the score of what the caller cannot use yet.
pub(super) fn usable(part: &Part, doc: u16, score: u32) -> u32 {
    if part.segment.traits[usize::from(doc)].demoted { score - score / 4 } else { score }
}

/// Scores become shares of `ceiling`, rounded up to four places because agents pay for digits.
pub(super) fn hits(best: Best<'_>, ceiling: u64) -> Vec<Hit> {
    let hit = |it: Scored<'_>| {
        let steps = it.naming as u64 * 10_000 + (u64::from(it.score) * 9_999).div_ceil(ceiling);
        let name = it.segment.name(it.doc).to_owned();
        Hit { selection: it.selection, name, score: steps as f64 / 10_000.0 }
    };
    best.finish().into_iter().map(hit).collect()
}
