//! One reading of a part's postings: which are added up, which swept, and which left for later.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::plan::{Place, TermPostings};
use super::postings::Postings;
use super::scorer::Scorer;
use super::scores::{Scores, Weighted};
use super::sweep::Sweep;

pub(super) type Lists<'a, 's> = SmallVec<[&'s TermPostings<'a>; 8]>;

pub(super) struct Pass<'a, 's> {
    pub(super) scorer: &'s Scorer<'a, 's>,
    /// Read whole, into the scores.
    listed: Lists<'a, 's>,
    /// Read a block at a time.
    bitmaps: Lists<'a, 's>,
    /// Left to be looked up a document at a time, the weightiest first.
    pub(super) deferred: Lists<'a, 's>,
}

/// Which blocks a pass sweeps.
#[derive(Clone, Copy)]
pub(super) enum Blocks {
    /// About this many, with the highest bounds.
    Highest(usize),
    /// Those in which a document could have this score.
    Reaching(u32),
}

impl<'a, 's> Pass<'a, 's> {
    /// Defers the lightest of the long body-only postings, as many as are worth `max_deferred`.
    pub(super) fn new(scorer: &'s Scorer<'a, 's>, max_deferred: u64) -> Self {
        let mut pass =
            Self { scorer, listed: Lists::new(), bitmaps: Lists::new(), deferred: Lists::new() };
        for list in scorer.lists {
            match (list.postings, list.place) {
                (Postings::List(_), _) => pass.listed.push(list),
                (_, Place::BodyOnly) => pass.deferred.push(list),
                _ => pass.bitmaps.push(list),
            }
        }
        pass.deferred.sort_unstable_by_key(|list| Reverse(list.idf));
        let mut worth = pass.deferred_worth();
        let mut read = 0;
        while u64::from(worth) > max_deferred {
            let list = pass.deferred[read];
            read += 1;
            worth -= pass.worth_of(list);
            if let Postings::Bitmap(_) = list.postings {
                pass.bitmaps.push(list);
            } else {
                list.postings.prefetch(&scorer.part.visible);
                pass.listed.push(list);
            }
        }
        pass.deferred.drain(..read);
        pass
    }

    /// The most that the deferred postings can add to a score.
    pub(super) fn deferred_worth(&self) -> u32 {
        self.deferred.iter().map(|list| self.worth_of(list)).sum()
    }

    /// Calls `keep` as [`Sweep::find`] does, with scores that lack the deferred postings.
    pub(super) fn find(&self, blocks: Blocks, needed: u32, keep: &mut dyn FnMut(u16, u32) -> u32) {
        let visible = &*self.scorer.part.visible;
        let is_body = |list: &&TermPostings| list.place == Place::BodyOnly;
        // The bounds leave these out.
        let mut assumed: Lists =
            self.bitmaps.iter().chain(&self.deferred).copied().filter(is_body).collect();
        assumed.sort_unstable_by_key(|body| body.term);
        let discount = |list: &TermPostings| {
            if list.place != Place::TitleOrDescription {
                return 0;
            }
            let body = assumed.binary_search_by_key(&list.term, |body| body.term);
            body.map_or(0, |at| self.worth_of(assumed[at]))
        };
        let lists = self.listed.iter().map(|list| Weighted {
            postings: list.postings,
            factor: list.idf.into(),
            discount: discount(list),
        });
        let bitmaps = self.bitmaps.iter().filter(|list| !is_body(list)).filter_map(|list| {
            let postings = list.bitmap()?;
            Some(Weighted { postings, factor: list.idf.into(), discount: discount(list) })
        });
        Scores::of(lists, visible, |scores| {
            scores.bound(bitmaps, visible);
            let min_bound = match blocks {
                Blocks::Highest(count) => scores.high_bound(visible, count).max(1),
                Blocks::Reaching(score) => {
                    score.saturating_sub(assumed.iter().map(|list| self.worth_of(list)).sum())
                }
            };
            let blocks = scores.blocks_reaching(min_bound, visible);
            Sweep::new(self.bitmaps.iter().copied(), scores, visible).find(&blocks, needed, keep);
        });
    }

    /// The most that body-only postings can add to a score.
    #[inline(always)]
    pub(super) fn worth_of(&self, body: &TermPostings<'_>) -> u32 {
        u32::from(body.idf) * u32::from(self.scorer.part.segment.max_body_weight)
    }
}
