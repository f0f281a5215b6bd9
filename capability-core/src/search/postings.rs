//! The documents of one segment that have a term, with its weight in each.

use std::hint::black_box;

use super::bitmap::Bitmap;
use super::candidate::Candidate;
use super::doc_set::{BLOCK, DocSet};
use super::packed::{self, Packed};
use super::prefetch::prefetch;

/// How many postings around an interpolated position are searched first.
const WINDOW: usize = 64;

/// A document's number and a weight, in three bytes.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Posting {
    doc: [u8; 2],
    weight: u8,
}

#[derive(Clone, Copy)]
pub(super) enum Postings<'a> {
    /// In the order of documents.
    List(&'a [Posting]),
    Packed(Packed<'a>),
    Bitmap(&'a Bitmap),
}

impl Posting {
    pub(super) fn new(doc: u16, weight: u8) -> Self {
        Self { doc: doc.to_le_bytes(), weight }
    }

    #[inline]
    fn doc(&self) -> u16 {
        u16::from_le_bytes(self.doc)
    }
}

impl Postings<'_> {
    pub(super) fn len(self) -> usize {
        match self {
            Self::List(list) => list.len(),
            Self::Packed(packed) => packed.len(),
            Self::Bitmap(bitmap) => bitmap.len(),
        }
    }

    /// No weight is greater.
    pub(super) fn max_weight(self) -> u8 {
        match self {
            Self::List(list) => list.iter().fold(0, |max, posting| max.max(posting.weight)),
            Self::Packed(_) => packed::MAX_WEIGHT,
            Self::Bitmap(bitmap) => bitmap.max_weight(),
        }
    }

    pub(super) fn count(self, visible: &DocSet) -> usize {
        match self {
            _ if visible.is_full() => self.len(),
            Self::Bitmap(bitmap) => bitmap.count(visible),
            _ => {
                let mut count = 0;
                self.for_each_listed(visible, |doc, _| count += usize::from(visible.contains(doc)));
                count
            }
        }
    }

    pub(super) fn any(self, visible: &DocSet) -> bool {
        match self {
            Self::List(list) => list.iter().any(|posting| visible.contains(posting.doc())),
            Self::Packed(_) => self.count(visible) > 0,
            Self::Bitmap(bitmap) => bitmap.any(visible),
        }
    }

    /// 0 for a document that does not have the term.
    pub(super) fn weight(self, doc: u16) -> u8 {
        match self {
            Self::List(list) => weight_in(list, doc),
            Self::Packed(packed) => packed.weight(doc),
            Self::Bitmap(bitmap) => bitmap.weight(doc),
        }
    }

    /// The same, and faster in a long list, for a segment of this many documents.
    #[inline(always)]
    pub(super) fn weight_among(self, doc: u16, documents: usize) -> u8 {
        match self {
            Self::List(list) => weight_in(interpolated(list, doc, documents).unwrap_or(list), doc),
            Self::Packed(packed) => packed.weight(doc),
            Self::Bitmap(bitmap) => bitmap.weight(doc),
        }
    }

    /// Reads ahead what [`count`](Self::count) reads.
    pub(super) fn prefetch(self, visible: &DocSet) {
        match self {
            Self::List(list) => prefetch(list),
            Self::Packed(packed) => packed.prefetch(),
            Self::Bitmap(bitmap) if visible.is_full() => _ = black_box(bitmap.len()),
            Self::Bitmap(bitmap) => bitmap.prefetch_bits(visible),
        }
    }

    /// Appends the visible documents whose weight, times a factor, is at least `needed`.
    pub(super) fn gather(
        self,
        visible: &DocSet,
        needed: u32,
        factor: u32,
        part: u16,
        found: &mut Vec<Candidate>,
    ) {
        let Ok(min_weight) = u8::try_from(needed.div_ceil(factor).max(1)) else { return };
        if let Self::Bitmap(bitmap) = self {
            return bitmap.gather(visible, min_weight, factor, part, found);
        }
        let mut kept = found.len();
        found.resize(kept + self.len(), Candidate::default());
        let slots = &mut found[..];
        self.for_each_listed(visible, |doc, weight| {
            // Writing every posting is faster than a branch that cannot be predicted.
            slots[kept] = Candidate { part, doc, score: factor * u32::from(weight) };
            kept += usize::from((weight >= min_weight) & visible.contains(doc));
        });
        found.truncate(kept);
    }

    /// Visits the postings in the spans of a set, visible or not, unless they are a bitmap.
    #[inline(always)]
    pub(super) fn for_each_listed(self, visible: &DocSet, mut visit: impl FnMut(u16, u8)) {
        match self {
            Self::List(list) => {
                for run in in_spans(list, visible) {
                    run.iter().for_each(|posting| visit(posting.doc(), posting.weight));
                }
            }
            Self::Packed(packed) => packed.for_each(visible, visit),
            Self::Bitmap(_) => {}
        }
    }
}

/// The runs of a list that lie in the spans of a set.
#[inline]
fn in_spans<'a>(
    mut list: &'a [Posting],
    visible: &'a DocSet,
) -> impl Iterator<Item = &'a [Posting]> {
    let blocks = visible.words().len();
    visible.spans().iter().map(move |span| {
        let before = |list: &[Posting], block: usize| match block {
            0 => 0,
            _ if block == blocks => list.len(),
            _ => list.partition_point(|posting| usize::from(posting.doc()) < block * BLOCK),
        };
        list = &list[before(list, span.start)..];
        let (run, rest) = list.split_at(before(list, span.end));
        list = rest;
        run
    })
}

/// The short part of the list where the document must be, if interpolation finds it. Searching only
/// that part saves most cache misses.
#[inline(always)]
fn interpolated(list: &[Posting], doc: u16, documents: usize) -> Option<&[Posting]> {
    let last_start = list.len().checked_sub(WINDOW)?;
    let guess = u32::from(doc) * list.len() as u32 / documents as u32;
    let start = (guess as usize).saturating_sub(WINDOW / 2).min(last_start);
    let window = &list[start..start + WINDOW];
    let is_after_start = (start == 0) | (window[0].doc() <= doc);
    let is_before_end = (start == last_start) | (doc <= window[WINDOW - 1].doc());
    (is_after_start & is_before_end).then_some(window)
}

#[inline(always)]
fn weight_in(list: &[Posting], doc: u16) -> u8 {
    let at = list.partition_point(|posting| posting.doc() < doc);
    list.get(at).map_or(0, |posting| posting.weight * u8::from(posting.doc() == doc))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weight_is_found_however_the_documents_are_spread() {
        let even = (0..2000).step_by(3).collect();
        let clustered = (0..300).chain([900]).chain(1700..1990).collect();
        for docs in [even, clustered, vec![7], Vec::new()] {
            let list: Vec<_> = docs.iter().map(|doc| Posting::new(*doc, 9)).collect();
            for doc in 0..2100 {
                let expected = if docs.contains(&doc) { 9 } else { 0 };
                assert_eq!(
                    Postings::List(&list).weight_among(doc, 2100),
                    expected,
                    "document {doc}"
                );
            }
        }
    }

    const DOCUMENTS: u16 = 5001;

    #[test]
    fn every_form_answers_as_its_postings_do() {
        let weight = |doc: u16| if doc.is_multiple_of(3) { (doc % 64) as u8 } else { 0 };
        let present = || (0..DOCUMENTS).filter(|doc| weight(*doc) > 0);
        let list: Vec<_> = present().map(|doc| Posting::new(doc, weight(doc))).collect();
        let mut bitmap = Bitmap::with_room(list.len(), DOCUMENTS.into());
        present().enumerate().for_each(|(earlier, doc)| bitmap.set(earlier, doc, weight(doc)));
        bitmap.finish();
        let table_len = packed::table_len(DOCUMENTS.into());
        let mut packed = vec![0; table_len + list.len()];
        for (at, doc) in (table_len..).zip(present()) {
            packed::write(&mut packed, at, doc, weight(doc));
        }
        packed::finish(&mut packed[..table_len]);
        let shown: [fn(u16) -> bool; 4] = [
            |_| true,
            |doc| doc % 7 == 0,
            |doc| (100..300).contains(&doc) || (3000..3100).contains(&doc),
            |doc| doc % 3 == 1,
        ];
        for postings in
            [Postings::List(&list), Postings::Packed(Packed(&packed)), Postings::Bitmap(&bitmap)]
        {
            assert!((0..DOCUMENTS).all(|doc| postings.weight(doc) == weight(doc)));
            assert_eq!(postings.max_weight(), 63);
            for shows in shown {
                let visible = DocSet::all(DOCUMENTS.into()).filter(shows);
                let seen: Vec<_> = present().filter(|doc| shows(*doc)).collect();
                assert_eq!(postings.count(&visible), seen.len());
                assert_eq!(postings.any(&visible), !seen.is_empty());

                let scored = |doc: &u16| Candidate {
                    part: 2,
                    doc: *doc,
                    score: 7 * u32::from(weight(*doc)),
                };
                let high: Vec<_> = seen.iter().map(scored).filter(|it| it.score >= 211).collect();
                let mut found = Vec::new();
                postings.gather(&visible, 211, 7, 2, &mut found);
                assert_eq!(found, high);
            }
        }
    }
}
