//! One model's vectors, laid out beside the segments that they belong to.

use std::fmt;
use std::sync::{Arc, Weak};

use foldhash::{HashMap, HashSet};

use super::bits::Bits;
use super::collection::{Part, Selection};
use super::embedding::{Direction, Embedding, Passage};
use super::rank::visible_parts;
use super::segment::Segment;
use crate::Digest;

/// Unused vectors are kept up to this many, for sources that index afresh on each request.
const SPARE_VECTORS: usize = 4096;
/// What a vector costs beside its values: its digest and its place, in the map and in a table.
const OVERHEAD_BYTES: usize = 160;

/// The vectors of one model that are in memory, for [`rank_hybrid`](super::rank_hybrid).
#[derive(Default)]
pub struct Embeddings {
    block: Block,
    /// By the segment's address, which the table's weak reference keeps from being reused.
    tables: HashMap<usize, Table>,
}

/// Vectors end to end, in about the order that a search reads them. Each in an allocation of its
/// own, they take ten times as long to read.
#[derive(Default)]
struct Block {
    values: Vec<i8>,
    places: HashMap<Digest, Place>,
}

#[derive(Clone, Copy)]
struct Place {
    start: usize,
    dimensions: u32,
    inverse_length: f32,
}

struct Table {
    segment: Weak<Segment>,
    digests: Vec<Digest>,
    places: Vec<Option<Place>>,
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
                table.fill(&self.block);
                table
            });
        }
        self.tables.retain(|_, table| table.segment.strong_count() > 0);
        let places: usize = self.tables.values().map(|table| table.places.len()).sum();
        if self.block.places.len() > places + places / 4 + SPARE_VECTORS {
            self.drop_unused();
        }
    }

    fn drop_unused(&mut self) {
        let old = std::mem::take(&mut self.block);
        for table in self.tables.values_mut() {
            for (digest, place) in table.digests.iter().zip(&mut table.places) {
                *place = place.map(|place| self.block.add(*digest, old.at(place)));
            }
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
        let before = self.block.places.len();
        for (digest, vector) in vectors {
            self.block.add(digest, vector.direction());
        }
        if self.block.places.len() > before {
            self.tables.values_mut().for_each(|table| table.fill(&self.block));
        }
    }

    /// The dimensions of one of its vectors.
    pub fn dimensions(&self) -> Option<usize> {
        self.block.places.values().next().map(|place| place.dimensions as usize)
    }

    /// Roughly how much memory it holds, in bytes.
    pub fn bytes(&self) -> usize {
        self.block.values.len() + self.block.places.len() * OVERHEAD_BYTES
    }

    /// Looks up a document's vector. A part that is not attached has none.
    pub(super) fn of<'a>(&'a self, part: &Part) -> impl Fn(u16) -> Option<Direction<'a>> {
        let places = self.tables.get(&address(part)).map_or(&[][..], |table| &table.places);
        move |doc| Some(self.block.at((*places.get(usize::from(doc))?)?))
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

impl Block {
    fn add(&mut self, digest: Digest, vector: Direction) -> Place {
        *self.places.entry(digest).or_insert_with(|| {
            let (start, dimensions) = (self.values.len(), vector.values.len() as u32);
            self.values.extend_from_slice(vector.values);
            Place { start, dimensions, inverse_length: vector.inverse_length }
        })
    }

    fn at(&self, Place { start, dimensions, inverse_length }: Place) -> Direction<'_> {
        Direction { values: &self.values[start..][..dimensions as usize], inverse_length }
    }
}

impl Table {
    fn new(segment: &Arc<Segment>) -> Self {
        let lacking = Bits::all(segment.len());
        Self {
            segment: Arc::downgrade(segment),
            digests: lacking.iter().map(|doc| passage(segment, doc).digest()).collect(),
            places: vec![None; segment.len()],
            lacking,
        }
    }

    fn fill(&mut self, from: &Block) {
        for doc in self.lacking.clone().iter() {
            if let Some(place) = from.places.get(&self.digests[usize::from(doc)]) {
                self.places[usize::from(doc)] = Some(*place);
                self.lacking.set(doc, false);
            }
        }
    }
}

impl fmt::Debug for Embeddings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Embeddings").field("len", &self.block.places.len()).finish_non_exhaustive()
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

        assert_eq!(embeddings.block.values.len(), 2 * (5..10).len());
        let vector_of = embeddings.of(&kept.parts[0]);
        assert_eq!([0, 1, 2].map(|doc| vector_of(doc).unwrap().values), [[1, 5], [1, 6], [1, 7]]);
    }
}
