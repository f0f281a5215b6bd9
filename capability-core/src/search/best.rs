//! Keeping the best few of many scored documents.

use std::cmp::Ordering;

use crate::Object;
use foldhash::HashSet;
use std::hash::{Hash, Hasher};

use super::query::Naming;
use super::segment::Segment;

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
}

/// Objects that are equal in kind, title, description, content and files appear once.
struct Identity<'a>(&'a Object);

impl<'a> Identity<'a> {
    fn fields(&self) -> impl Eq + use<'a> {
        let Object { kind, title, description, content, .. } = self.0;
        (content.as_ref().map(|it| (&it.digest, &it.files)), kind, title, description)
    }
}

impl PartialEq for Identity<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.fields() == other.fields()
    }
}

impl Eq for Identity<'_> {}

impl Hash for Identity<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.0.content.as_ref().map(|it| &it.digest), &self.0.title).hash(hasher);
    }
}

pub(super) struct Best<'a> {
    limit: usize,
    kept: Vec<Scored<'a>>,
    /// The worst of `limit` documents that are in hand.
    bar: Option<Scored<'a>>,
    identities: HashSet<Identity<'a>>,
}

impl<'a> Best<'a> {
    pub(super) fn new(limit: usize) -> Self {
        let kept = Vec::with_capacity(limit.min(64) * 2);
        Self { limit, kept, bar: None, identities: HashSet::default() }
    }

    /// A document that the query does not name needs at least this score.
    pub(super) fn floor(&self) -> u32 {
        match self.bar {
            Some(Scored { naming: Naming::None, score, .. }) => score,
            Some(_) => u32::MAX,
            None => 1,
        }
    }

    pub(super) fn offer(&mut self, scored: Scored<'a>) {
        if self.bar.is_none_or(|bar| scored.order(&bar).is_lt()) {
            self.kept.push(scored);
            if self.kept.len() / 2 >= self.limit {
                self.trim();
            }
        }
    }

    pub(super) fn finish(mut self) -> Vec<Scored<'a>> {
        self.trim();
        self.kept
    }

    fn trim(&mut self) {
        self.kept.sort_unstable_by(Scored::order);
        self.identities.clear();
        self.kept.retain(|it| {
            let identity = it.segment.object(it.doc).map(|object| Identity(object));
            identity.is_none_or(|identity| self.identities.insert(identity))
        });
        self.kept.truncate(self.limit);
        self.bar = self.kept.last().copied().filter(|_| self.kept.len() == self.limit);
    }
}
