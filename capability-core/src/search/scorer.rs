//! Scores the documents of one part.

use smallvec::SmallVec;

use super::collection::Part;
use super::plan::{Plan, TermPostings};
use super::query::{ExactMatch, Query};
use super::sweep::sweep;
use super::top_k::{Scored, TopK};

pub(super) struct Scorer<'a, 'p> {
    /// Its place among the plan's parts.
    index: usize,
    selection: usize,
    /// How many its segment has, visible or not.
    pub(super) documents: usize,
    pub(super) part: &'a Part,
    pub(super) lists: &'p [TermPostings<'a>],
}

/// One for each part of a plan.
pub(super) fn scorers<'a, 'p>(plan: &'p Plan<'a>) -> SmallVec<[Scorer<'a, 'p>; 4]> {
    let scorer = |(index, &(selection, part)): (usize, &(usize, &'a Part))| Scorer {
        index,
        selection,
        documents: part.segment.len(),
        part,
        lists: plan.lists(index),
    };
    plan.parts.iter().enumerate().map(scorer).collect()
}

impl<'a> Scorer<'a, '_> {
    pub(super) fn offer_exact_matches(&self, query: &Query, best: &mut TopK<'a>) {
        for (doc, exact_match) in self.exact_matches(query) {
            best.offer(self.scored(doc, exact_match, score_of(self.lists, doc)));
        }
    }

    /// Scores every visible document, and offers those that could be among the best.
    pub(super) fn sweep(&self, best: &mut TopK<'a>) {
        sweep(self.lists, &self.part.visible, best.min_score(), &mut |doc, score| {
            best.offer(self.scored(doc, ExactMatch::None, score));
            best.min_score()
        });
    }

    /// The visible exact matches, each at its highest level, in descending order of document.
    pub(super) fn exact_matches(&self, query: &Query) -> Vec<(u16, ExactMatch)> {
        let Part { segment, visible } = self.part;
        let mut matches = Vec::new();
        let mut found = Vec::new();
        for (term, exact_match) in &query.exact_terms {
            if let [Some(postings), _] = segment.dictionary.postings(*term) {
                postings.gather(visible, 1, 1, 0, &mut found);
                matches.extend(found.drain(..).map(|candidate| (candidate.doc, *exact_match)));
            }
        }
        matches.sort_unstable_by(|a, b| b.cmp(a));
        matches.dedup_by_key(|(doc, _)| *doc);
        matches
    }

    /// Takes a quarter off the score of what the caller cannot use yet.
    pub(super) fn scored(&self, doc: u16, exact_match: ExactMatch, full_score: u32) -> Scored<'a> {
        let segment = &*self.part.segment;
        let keys = segment.sort_keys[usize::from(doc)];
        let score = if keys.demoted { full_score - full_score / 4 } else { full_score };
        Scored {
            exact_match,
            score,
            full_score,
            selection: self.selection,
            part: self.index,
            segment,
            doc,
            keys,
        }
    }
}

pub(super) fn score_of(lists: &[TermPostings], doc: u16) -> u32 {
    lists.iter().map(|list| list.score_of(doc)).sum()
}
