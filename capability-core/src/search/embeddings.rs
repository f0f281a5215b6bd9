//! One model's vectors, laid out beside the segments that they belong to.

use std::fmt;
use std::sync::{Arc, Weak};

use foldhash::{HashMap, HashSet};

use super::collection::{Part, Selection, visible_parts};
use super::doc_set::DocSet;
use super::embedding::{Embedding, EmbeddingRef, Passage};
use super::segment::Segment;
use crate::Digest;

/// Unused vectors are kept up to this many, for sources that index afresh on each request.
const SPARE_VECTORS: usize = 4096;
/// What a vector costs beside its values: its digest and its location, in the map and in a table.
const OVERHEAD_BYTES: usize = 160;

/// The vectors of one model that are in memory, for [`rank_hybrid`](super::rank_hybrid).
#[derive(Default)]
pub struct Embeddings {
    arena: Arena,
    /// By the segment's address, which the table's weak reference keeps from being reused.
    tables: HashMap<usize, Table>,
}

/// Vectors end to end, in about the order that a search reads them. In separate allocations
/// they take ten times as long to read.
#[derive(Default)]
struct Arena {
    values: Vec<i8>,
    locations: HashMap<Digest, Location>,
}

#[derive(Clone, Copy)]
struct Location {
    start: usize,
    dimensions: u32,
    inverse_length: f32,
}

/// The location of each document's vector, for one segment.
struct Table {
    segment: Weak<Segment>,
    digests: Vec<Digest>,
    /// The documents in the order of their digests.
    by_digest: Vec<u16>,
    locations: Vec<Option<Location>>,
    lacking: DocSet,
}

fn passage(segment: &Segment, doc: u16) -> Passage {
    Passage::new(segment.title(doc), segment.description(doc))
}

impl Embeddings {
    /// Whether it is [attached](Self::attach) to all of these documents.
    pub fn is_attached(&self, selections: &[Selection]) -> bool {
        visible_parts(selections).iter().all(|(_, part)| self.tables.contains_key(&part.address()))
    }

    /// Links these documents to their vectors: the ones in memory now, and any that are added
    /// later.
    pub fn attach(&mut self, selections: &[Selection]) {
        for (_, part) in visible_parts(selections) {
            self.tables
                .entry(part.address())
                .or_insert_with(|| Table::new(&part.segment, &self.arena));
        }
        self.tables.retain(|_, table| table.segment.strong_count() > 0);
        let locations: usize = self.tables.values().map(|table| table.locations.len()).sum();
        if self.arena.locations.len() > locations + locations / 4 + SPARE_VECTORS {
            self.drop_unused();
        }
    }

    fn drop_unused(&mut self) {
        let old = std::mem::take(&mut self.arena);
        for table in self.tables.values_mut() {
            for (digest, location) in table.digests.iter().zip(&mut table.locations) {
                *location = location.map(|location| self.arena.add(*digest, old.at(location)));
            }
        }
    }

    /// Whether any of these attached documents has no vector.
    pub fn lacks_any(&self, selections: &[Selection]) -> bool {
        self.lacking(selections).next().is_some()
    }

    /// The distinct passages of the attached documents that have no vector.
    pub fn missing(&self, selections: &[Selection]) -> Vec<(Digest, Passage)> {
        let mut seen = HashSet::default();
        let distinct = self.lacking(selections).filter(|(digest, ..)| seen.insert(*digest));
        distinct.map(|(digest, segment, doc)| (digest, passage(segment, doc))).collect()
    }

    /// Adds vectors, each under its passage's digest.
    pub fn extend(&mut self, vectors: impl IntoIterator<Item = (Digest, Embedding)>) {
        for (digest, vector) in vectors {
            let location = self.arena.add(digest, vector.borrowed());
            self.tables.values_mut().for_each(|table| table.fill(digest, location));
        }
    }

    /// The dimensions of one of its vectors.
    pub fn dimensions(&self) -> Option<usize> {
        self.arena.locations.values().next().map(|location| location.dimensions as usize)
    }

    /// Roughly how much memory it holds, in bytes.
    pub fn bytes(&self) -> usize {
        self.arena.values.len() + self.arena.locations.len() * OVERHEAD_BYTES
    }

    /// Looks up a document's vector. A part that is not attached has none.
    pub(super) fn of<'a>(&'a self, part: &Part) -> impl Fn(u16) -> Option<EmbeddingRef<'a>> {
        let locations = self.tables.get(&part.address()).map_or(&[][..], |table| &table.locations);
        #[inline(always)]
        move |doc| Some(self.arena.at((*locations.get(usize::from(doc))?)?))
    }

    fn lacking<'a>(
        &'a self,
        selections: &'a [Selection],
    ) -> impl Iterator<Item = (Digest, &'a Segment, u16)> {
        let parts = visible_parts(selections).into_iter();
        let attached =
            parts.filter_map(|(_, part)| Some((part, self.tables.get(&part.address())?)));
        attached.flat_map(|(part, table)| {
            let docs = table.lacking.iter().filter(|doc| part.visible.contains(*doc));
            docs.map(|doc| (table.digests[usize::from(doc)], &*part.segment, doc))
        })
    }
}

impl Arena {
    fn add(&mut self, digest: Digest, vector: EmbeddingRef) -> Location {
        *self.locations.entry(digest).or_insert_with(|| {
            let start = self.values.len();
            let dimensions = vector.values.len() as u32;
            self.values.extend_from_slice(vector.values);
            Location { start, dimensions, inverse_length: vector.inverse_length }
        })
    }

    #[inline(always)]
    fn at(&self, Location { start, dimensions, inverse_length }: Location) -> EmbeddingRef<'_> {
        EmbeddingRef { values: &self.values[start..][..dimensions as usize], inverse_length }
    }
}

impl Table {
    fn new(segment: &Arc<Segment>, arena: &Arena) -> Self {
        let all = DocSet::all(segment.len());
        let digests: Vec<_> = all.iter().map(|doc| passage(segment, doc).digest()).collect();
        let mut by_digest: Vec<_> = all.iter().collect();
        by_digest.sort_unstable_by_key(|doc| &digests[usize::from(*doc)]);
        let locations: Vec<_> =
            digests.iter().map(|digest| arena.locations.get(digest).copied()).collect();
        let lacking = all.filter(|doc| locations[usize::from(doc)].is_none());
        Self { segment: Arc::downgrade(segment), digests, by_digest, locations, lacking }
    }

    /// Gives a vector to the documents that have its passage.
    fn fill(&mut self, digest: Digest, location: Location) {
        let digest_of = |doc: &u16| self.digests[usize::from(*doc)];
        let rest = &self.by_digest[self.by_digest.partition_point(|doc| digest_of(doc) < digest)..];
        for doc in rest.iter().take_while(|doc| digest_of(doc) == digest) {
            self.locations[usize::from(*doc)] = Some(location);
            self.lacking.remove(*doc);
        }
    }
}

impl fmt::Debug for Embeddings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Embeddings")
            .field("len", &self.arena.locations.len())
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::{Collection, Document};

    /// Attaches documents with these titles, and gives each the vector `[1, its number]`.
    fn embedded(embeddings: &mut Embeddings, titles: impl Iterator<Item = usize>) -> Selection {
        let document = |title: usize| Document::new(title.to_string(), title.to_string());
        let selection = [titles.map(document).collect::<Collection>().all()];
        embeddings.attach(&selection);
        let vector = |(digest, passage): (Digest, Passage)| {
            let number: usize = passage.text().trim_end_matches(": ").parse().unwrap();
            (digest, Embedding::from_bytes(&[1, number as u8]).unwrap())
        };
        embeddings.extend(embeddings.missing(&selection).into_iter().map(vector));
        selection[0].clone()
    }

    #[test]
    fn unused_vectors_go_and_the_others_stay_with_their_documents() {
        let mut embeddings = Embeddings::default();
        let gone = embedded(&mut embeddings, 0..SPARE_VECTORS + 100);
        let kept = embedded(&mut embeddings, 5..8);
        drop(gone);
        let _later = embedded(&mut embeddings, 7..10);

        assert_eq!(embeddings.arena.values.len(), 2 * (5..10).len());
        let vector_of = embeddings.of(&kept.parts[0]);
        assert_eq!([0, 1, 2].map(|doc| vector_of(doc).unwrap().values), [[1, 5], [1, 6], [1, 7]]);
    }
}
