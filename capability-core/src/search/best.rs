//! Keeping the best few of many scored documents.

use std::cmp::Ordering;

use super::query::Naming;
use super::segment::Segment;
use crate::Object;

#[derive(Clone, Copy)]
pub(super) struct Scored<'a> {
    pub(super) naming: Naming,
    pub(super) score: u32,
    pub(super) selection: usize,
    pub(super) segment: &'a Segment,
    pub(super) doc: u16,
}

impl Scored<'_> {
    /// The better one is the lesser.
    fn order(&self, other: &Self) -> Ordering {
        let by_text = || {
            if std::ptr::eq(self.segment, other.segment) {
                return self.doc.cmp(&other.doc);
            }
            let by_title = self.segment.title(self.doc).cmp(other.segment.title(other.doc));
            by_title.then_with(|| self.segment.name(self.doc).cmp(other.segment.name(other.doc)))
        };
        let by_score = (other.naming, other.score).cmp(&(self.naming, self.score));
        by_score.then_with(by_text).then(self.selection.cmp(&other.selection))
    }

    /// The same document, or an object that is equal in kind, title, description, content and files.
    fn repeats(&self, other: &Self) -> bool {
        fn fields(object: &Object) -> impl Eq {
            let Object { kind, title, description, content, .. } = object;
            (content.as_ref().map(|it| (&it.digest, &it.files)), kind, title, description)
        }
        let fingerprint = |it: &Self| it.segment.traits[usize::from(it.doc)].fingerprint;
        let objects = || self.segment.object(self.doc).zip(other.segment.object(other.doc));
        (self.doc == other.doc
            && std::ptr::eq(self.segment, other.segment)
            && self.selection == other.selection)
            || (fingerprint(self) == fingerprint(other)
                && objects().is_some_and(|(a, b)| fields(a) == fields(b)))
    }
}

pub(super) struct Best<'a> {
    limit: usize,
    /// The best first.
    kept: Vec<Scored<'a>>,
    floor: u32,
}

impl<'a> Best<'a> {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, kept: Vec::with_capacity(limit.min(64) + 1), floor: 1 }
    }

    /// A document that the query does not name needs at least this score.
    #[inline]
    pub(super) fn floor(&self) -> u32 {
        self.floor
    }

    /// Of two that repeat each other, the better stays.
    pub(super) fn offer(&mut self, scored: Scored<'a>) {
        let place = self.kept.partition_point(|it| it.order(&scored).is_le());
        if place == self.limit {
            return;
        }
        match self.kept.iter().position(|it| it.repeats(&scored)) {
            Some(better) if better < place => return,
            Some(worse) => _ = self.kept.remove(worse),
            None => self.kept.truncate(self.limit - 1),
        }
        self.kept.insert(place, scored);
        if let Some(worst) = self.kept.get(self.limit - 1) {
            self.floor = if worst.naming == Naming::None { worst.score } else { u32::MAX };
        }
    }

    pub(super) fn finish(self) -> Vec<Scored<'a>> {
        self.kept
    }
}
