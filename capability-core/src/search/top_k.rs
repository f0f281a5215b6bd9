//! Collects the `k` best of many scored documents.

use std::cmp::Ordering;

use super::query::ExactMatch;
use super::segment::{Segment, SortKeys};
use crate::Object;

#[derive(Clone, Copy)]
pub(super) struct Scored<'a> {
    pub(super) exact_match: ExactMatch,
    pub(super) score: u32,
    /// The score before any demotion.
    pub(super) full_score: u32,
    pub(super) selection: usize,
    /// Its place among the plan's parts.
    pub(super) part: usize,
    pub(super) segment: &'a Segment,
    pub(super) doc: u16,
    pub(super) keys: SortKeys,
}

impl Scored<'_> {
    /// Ranking order: the better document sorts first.
    fn order(&self, other: &Self) -> Ordering {
        let by_score = (other.exact_match, other.score).cmp(&(self.exact_match, self.score));
        by_score.then_with(|| self.order_by_text(other)).then(self.selection.cmp(&other.selection))
    }

    /// By title, then name.
    fn order_by_text(&self, other: &Self) -> Ordering {
        if std::ptr::eq(self.segment, other.segment) {
            return self.keys.text_order.cmp(&other.keys.text_order);
        }
        let by_title = self.segment.title(self.doc).cmp(other.segment.title(other.doc));
        by_title.then_with(|| self.segment.name(self.doc).cmp(other.segment.name(other.doc)))
    }

    /// Whether both are the same document, or objects with the same kind, title, description,
    /// content and files.
    fn is_duplicate_of(&self, other: &Self) -> bool {
        fn fields(object: &Object) -> impl Eq {
            let content = object.content().map(|content| (content.digest(), content.files()));
            (content, object.kind(), object.title(), object.description())
        }
        let is_same_document = self.doc == other.doc
            && std::ptr::eq(self.segment, other.segment)
            && self.selection == other.selection;
        if is_same_document {
            return true;
        }
        if self.keys.fingerprint != other.keys.fingerprint {
            return false;
        }
        let objects = self.segment.object(self.doc).zip(other.segment.object(other.doc));
        objects.is_some_and(|(ours, theirs)| fields(ours) == fields(theirs))
    }
}

pub(super) struct TopK<'a> {
    limit: usize,
    /// The best first.
    kept: Vec<Scored<'a>>,
    min_score: u32,
}

impl<'a> TopK<'a> {
    pub(super) fn new(limit: usize) -> Self {
        let min_score = if limit == 0 { u32::MAX } else { 1 };
        Self { limit, kept: Vec::with_capacity(limit.min(64) + 1), min_score }
    }

    pub(super) fn limit(&self) -> usize {
        self.limit
    }

    pub(super) fn is_full(&self) -> bool {
        self.kept.len() == self.limit
    }

    /// The lowest score with which a document that is no exact match can still be kept.
    #[inline]
    pub(super) fn min_score(&self) -> u32 {
        self.min_score
    }

    /// Keeps the document if it is among the best so far. Of two duplicates, the better one stays.
    pub(super) fn offer(&mut self, scored: Scored<'a>) {
        let place = self.kept.partition_point(|kept| kept.order(&scored).is_le());
        if place == self.limit {
            return;
        }
        match self.kept.iter().position(|kept| kept.is_duplicate_of(&scored)) {
            Some(better) if better < place => return,
            Some(worse) => _ = self.kept.remove(worse),
            None => self.kept.truncate(self.limit - 1),
        }
        self.kept.insert(place, scored);
        if let Some(worst) = self.kept.get(self.limit - 1) {
            self.min_score =
                if worst.exact_match == ExactMatch::None { worst.score } else { u32::MAX };
        }
    }

    pub(super) fn finish(self) -> Vec<Scored<'a>> {
        self.kept
    }
}
