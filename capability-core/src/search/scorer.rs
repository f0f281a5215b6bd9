//! Finding the best documents of one part.

use super::best::{Best, Scored};
use super::bits::ones;
use super::collection::Part;
use super::plan::Step;
use super::query::{Naming, Query};
use super::vector::MAX_PASSING_WEIGHT;

/// Scores are tested this many at a time, which the compiler turns into vector instructions.
const LANES: usize = 32;
/// With more skippable lists, those alone could lift nearly any document to the top.
const MAX_LISTS_TO_SKIP: usize = 5;
/// Scanning every score costs as much as reading postings for one document in this many.
const SCAN_SHARE: usize = 8;

pub(super) struct Scorer<'a, 'p> {
    pub(super) selection: usize,
    pub(super) part: &'a Part,
    /// Those to read, and the skippable ones.
    pub(super) steps: [&'p [Step<'a>]; 2],
}

impl<'a> Scorer<'a, '_> {
    /// `scores` is room to work in, and holds only zeros before and after.
    pub(super) fn offer_best(&self, query: &Query, scores: &mut Vec<u32>, best: &mut Best<'a>) {
        let ([read, mut skipped], visible) = (self.steps, &*self.part.visible);
        for (doc, naming) in self.named(query) {
            best.offer(self.scored(doc, naming, look_up(read, doc) + look_up(skipped, doc)));
        }
        let room = self.part.segment.len().next_multiple_of(LANES);
        scores.resize(scores.len().max(room), 0);
        let scores = &mut scores[..room];
        self.add(read, scores);
        if skipped.len() > MAX_LISTS_TO_SKIP {
            self.add(std::mem::take(&mut skipped), scores);
        }
        let mut finish = Finish::new(self, skipped, best);
        if skipped.len() < self.steps[1].len()
            || read.iter().map(|it| it.postings.len()).sum::<usize>() * SCAN_SHARE > room
        {
            finish.scan(scores);
        } else {
            for step in read {
                step.postings.for_each(visible, |doc, _| {
                    finish.consider(doc, std::mem::take(&mut scores[usize::from(doc)]))
                });
            }
        }
        // Documents that are only on the skipped lists may still win. Any other that this finds
        // was already offered with a higher score.
        if finish.slack >= best.floor() {
            self.add(skipped, scores);
            Finish::new(self, &[], best).scan(scores);
        }
    }

    /// Adds each visible document's score to its place. Those of hidden ones may change too.
    pub(super) fn add(&self, steps: &[Step], scores: &mut [u32]) {
        steps.iter().for_each(|it| it.postings.add_to(scores, it.rarity, &self.part.visible));
    }

    /// The visible documents that the query names, each at its highest level, the last first.
    pub(super) fn named(&self, query: &Query) -> Vec<(u16, Naming)> {
        let (Part { segment, visible }, mut named) = (self.part, Vec::new());
        for (term, naming) in &query.labels {
            if let [Some(postings), _] = segment.postings(*term) {
                postings.for_each(visible, |doc, _| {
                    named.extend(visible.contains(doc).then_some((doc, *naming)))
                });
            }
        }
        named.sort_unstable_by(|a, b| b.cmp(a));
        named.dedup_by_key(|(doc, _)| *doc);
        named
    }

    /// Takes a quarter off the score of what the caller cannot use yet.
    pub(super) fn scored(&self, doc: u16, naming: Naming, score: u32) -> Scored<'a> {
        let segment = &*self.part.segment;
        let score =
            if segment.traits[usize::from(doc)].demoted { score - score / 4 } else { score };
        Scored { naming, score, selection: self.selection, segment, doc }
    }
}

/// Completes scores with what the skipped lists hold, for documents that could be among the best.
struct Finish<'f, 'a> {
    scorer: &'f Scorer<'a, 'f>,
    skipped: &'f [Step<'a>],
    /// The most that the skipped lists can add.
    slack: u32,
    /// The least score that is worth completing.
    needed: u32,
    best: &'f mut Best<'a>,
}

impl<'f, 'a> Finish<'f, 'a> {
    fn new(scorer: &'f Scorer<'a, 'f>, skipped: &'f [Step<'a>], best: &'f mut Best<'a>) -> Self {
        let slack =
            skipped.iter().map(|it| u32::from(it.rarity) * u32::from(MAX_PASSING_WEIGHT)).sum();
        Self { scorer, skipped, slack, needed: best.floor().saturating_sub(slack).max(1), best }
    }

    #[inline]
    fn consider(&mut self, doc: u16, score: u32) {
        if score >= self.needed && self.scorer.part.visible.contains(doc) {
            self.complete(doc, score);
        }
    }

    fn complete(&mut self, doc: u16, score: u32) {
        let mut most = score + self.slack;
        for Step { rarity, postings, .. } in self.skipped {
            most -= u32::from(*rarity)
                * u32::from(MAX_PASSING_WEIGHT.saturating_sub(postings.weight(doc)));
            if most < self.best.floor() {
                return;
            }
        }
        self.best.offer(self.scorer.scored(doc, Naming::None, most));
        self.needed = self.best.floor().saturating_sub(self.slack).max(1);
    }

    /// Considers every document, and leaves the scores at zero.
    fn scan(&mut self, scores: &mut [u32]) {
        let visible = self.scorer.part.visible.words();
        for (at, lanes) in scores.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let needed = self.needed;
            if lanes.iter().fold(false, |any, score| any | (*score >= needed)) {
                let high = lanes
                    .iter()
                    .enumerate()
                    .fold(0, |bits, (lane, score)| bits | u32::from(*score >= needed) << lane);
                for doc in ones(u64::from(high) << (at % 2 * LANES) & visible[at / 2], at / 2) {
                    self.consider(doc, lanes[usize::from(doc) % LANES]);
                }
            }
            *lanes = [0; LANES];
        }
    }
}

fn look_up(steps: &[Step], doc: u16) -> u32 {
    steps.iter().map(|it| u32::from(it.rarity) * u32::from(it.postings.weight(doc))).sum()
}
