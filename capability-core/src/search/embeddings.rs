//! One model's vectors, laid out beside the segments that they belong to.

use std::fmt;
use std::sync::{Arc, Weak};

use foldhash::{HashMap, HashSet};

use super::bits::Bits;
use super::collection::{Part, Selection};
use super::embedding::{Embedding, Passage};
use super::rank::visible_parts;
use super::segment::Segment;
use crate::Digest;

/// Unused vectors are kept up to this many, for sources that index afresh on each request.
const SPARE_VECTORS: usize = 4096;
/// What a vector costs beside its values: its allocation, its digest and its place in a table.
const OVERHEAD_BYTES: usize = 160;

/// The vectors of one model that are in memory, for [`rank_hybrid`](super::rank_hybrid).
#[derive(Default)]
#[doc(hidden)]
pub struct Embeddings {
    by_digest: HashMap<Digest, Embedding>,
    /// By the segment's address, which the table's weak reference keeps from being reused.
    tables: HashMap<usize, Table>,
}

struct Table {
    segment: Weak<Segment>,
    digests: Vec<Digest>,
    vectors: Vec<Option<Embedding>>,
    lacking: Bits,
}

fn address(part: &Part) -> usize {
    Arc::as_ptr(&part.segment).addr()
}

fn passage(segment: &Segment, doc: u16) -> Passage {
    Passage::new(segment.title(doc), segment.description(doc))
}

impl Embeddings {
    /// Whether it is [attached](Self::attach) to all of these documents.
    pub fn is_attached(&self, selections: &[Selection]) -> bool {
        visible_parts(selections).iter().all(|(_, part)| self.tables.contains_key(&address(part)))
    }

    /// Gives these documents their vectors, those in hand and those that come later.
    pub fn attach(&mut self, selections: &[Selection]) {
        for (_, part) in visible_parts(selections) {
            self.tables.entry(address(part)).or_insert_with(|| {
                let mut table = Table::new(&part.segment);
                table.fill(&self.by_digest);
                table
            });
        }
        self.tables.retain(|_, table| table.segment.strong_count() > 0);
        let places: usize = self.tables.values().map(|table| table.vectors.len()).sum();
        if self.by_digest.len() > places + places / 4 + SPARE_VECTORS {
            self.by_digest.retain(|_, vector| vector.is_shared());
        }
    }

    /// Whether any of these attached documents has no vector.
    pub fn lacks_any(&self, selections: &[Selection]) -> bool {
        self.lacking(selections).next().is_some()
    }

    /// The distinct passages of those that have none.
    pub fn missing(&self, selections: &[Selection]) -> Vec<(Digest, Passage)> {
        let mut seen = HashSet::default();
        let distinct = self.lacking(selections).filter(|(digest, ..)| seen.insert(*digest));
        distinct.map(|(digest, segment, doc)| (digest, passage(segment, doc))).collect()
    }

    /// Adds vectors, each under its passage's digest.
    pub fn extend(&mut self, vectors: impl IntoIterator<Item = (Digest, Embedding)>) {
        let added: HashMap<_, _> = vectors.into_iter().collect();
        if !added.is_empty() {
            self.tables.values_mut().for_each(|table| table.fill(&added));
            self.by_digest.extend(added);
        }
    }

    /// The dimensions of one of its vectors.
    pub fn dimensions(&self) -> Option<usize> {
        self.by_digest.values().next().map(Embedding::dimensions)
    }

    /// Roughly how much memory it holds, in bytes.
    pub fn bytes(&self) -> usize {
        self.by_digest.len() * (self.dimensions().unwrap_or(0) + OVERHEAD_BYTES)
    }

    /// By document; empty for a part that is not attached.
    pub(super) fn of(&self, part: &Part) -> &[Option<Embedding>] {
        self.tables.get(&address(part)).map_or(&[], |table| &table.vectors)
    }

    fn lacking<'a>(
        &'a self,
        selections: &'a [Selection],
    ) -> impl Iterator<Item = (Digest, &'a Segment, u16)> {
        let parts = visible_parts(selections).into_iter();
        let attached = parts.filter_map(|(_, part)| Some((part, self.tables.get(&address(part))?)));
        attached.flat_map(|(part, table)| {
            let docs = table.lacking.iter().filter(|doc| part.visible.contains(*doc));
            docs.map(|doc| (table.digests[usize::from(doc)], &*part.segment, doc))
        })
    }
}

impl Table {
    fn new(segment: &Arc<Segment>) -> Self {
        let lacking = Bits::all(segment.len());
        Self {
            segment: Arc::downgrade(segment),
            digests: lacking.iter().map(|doc| passage(segment, doc).digest()).collect(),
            vectors: vec![None; segment.len()],
            lacking,
        }
    }

    fn fill(&mut self, from: &HashMap<Digest, Embedding>) {
        for doc in self.lacking.clone().iter() {
            if let Some(vector) = from.get(&self.digests[usize::from(doc)]) {
                self.vectors[usize::from(doc)] = Some(vector.clone());
                self.lacking.set(doc, false);
            }
        }
    }
}

impl fmt::Debug for Embeddings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Embeddings").field("len", &self.by_digest.len()).finish_non_exhaustive()
    }
}
