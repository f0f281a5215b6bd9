//! Scores the documents of one part.

use smallvec::SmallVec;

use super::collection::Part;
use super::plan::{Place, Plan, TermPostings};
use super::postings::Postings;
use super::prefetch::prefetch;
use super::query::{ExactMatch, Query};
use super::scores::{Scores, Weighted};
use super::sweep::Sweep;
use super::top_k::{Scored, TopK};

pub(super) struct Scorer<'a, 'p> {
    /// Its place among the plan's parts.
    index: usize,
    selection: usize,
    pub(super) part: &'a Part,
    pub(super) lists: &'p [TermPostings<'a>],
}

/// One for each part of a plan.
pub(super) fn scorers<'a, 'p>(plan: &'p Plan<'a>) -> SmallVec<[Scorer<'a, 'p>; 4]> {
    let scorer = |(index, &(selection, part)): (usize, &(usize, &'a Part))| Scorer {
        index,
        selection,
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

    /// Reads ahead what every search of the part reads.
    pub(super) fn prefetch(&self) {
        for list in self.lists {
            match list.postings {
                Postings::List(list) => prefetch(list),
                Postings::Bitmap(bitmap) if list.place != Place::BodyOnly => {
                    bitmap.prefetch_peaks(&self.part.visible);
                }
                _ => {}
            }
        }
    }

    /// By document, the score of each visible one.
    pub(super) fn all_scores(&self) -> Vec<u32> {
        let visible = &*self.part.visible;
        let lists = self.lists.iter().map(|list| Weighted {
            postings: list.postings,
            factor: list.idf.into(),
            discount: 0,
        });
        Scores::of(lists, visible, |scores| Sweep::new(self.lists.iter(), scores, visible).all())
    }

    /// The visible exact matches, each at its highest level, in descending order of document.
    pub(super) fn exact_matches(&self, query: &Query) -> Vec<(u16, ExactMatch)> {
        let Part { segment, visible } = self.part;
        let mut matches = Vec::new();
        for (term, exact_match) in &query.exact_terms {
            if let [Some(postings), _] = segment.dictionary.postings(*term) {
                postings.for_each_doc(visible, |doc| matches.push((doc, *exact_match)));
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
