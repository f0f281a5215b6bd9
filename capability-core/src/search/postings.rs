//! The documents of one segment that have a term, with its weight in each.

use super::bitmap::Bitmap;
use super::doc_set::{BLOCK, DocSet, set_bits};
use super::packed::Packed;
use super::prefetch::{hint, prefetch, prefetch_one};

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

    pub(super) fn count(self, visible: &DocSet) -> usize {
        match self {
            _ if visible.is_full() => self.len(),
            Self::Bitmap(bitmap) => bitmap.count(visible),
            Self::Packed(packed) => packed.count(visible),
            Self::List(list) => {
                let postings = in_spans(list, visible).flatten();
                postings.filter(|posting| visible.contains(posting.doc())).count()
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
    #[inline(always)]
    pub(super) fn weight(self, doc: u16) -> u8 {
        match self {
            Self::List(list) => weight_in(list, doc),
            Self::Packed(packed) => packed.weight(doc),
            Self::Bitmap(bitmap) => bitmap.weight(doc),
        }
    }

    /// Reads ahead what says where the rest is.
    #[inline]
    pub(super) fn prefetch_head(self) {
        match self {
            Self::List(list) => prefetch(&list[..list.len().min(1)]),
            Self::Packed(packed) => prefetch_one(&packed.0[0]),
            Self::Bitmap(bitmap) => hint(bitmap),
        }
    }

    /// Reads ahead where a document's weight is, or what says where.
    #[inline(always)]
    pub(super) fn prefetch_weight(self, doc: u16) {
        match self {
            Self::List(_) => {}
            Self::Packed(packed) => prefetch(packed.bucket_of(doc)),
            Self::Bitmap(bitmap) => bitmap.prefetch_start(usize::from(doc) / BLOCK),
        }
    }

    /// Reads ahead what says which documents in the spans of a set have the term.
    pub(super) fn prefetch(self, visible: &DocSet) {
        match self {
            Self::List(list) => prefetch(list),
            Self::Packed(packed) => packed.prefetch(visible),
            Self::Bitmap(bitmap) => bitmap.prefetch_bits(visible),
        }
    }

    /// Visits the visible documents.
    pub(super) fn for_each_doc(self, visible: &DocSet, mut visit: impl FnMut(u16)) {
        match self {
            Self::Bitmap(bitmap) => {
                bitmap.docs().filter(|doc| visible.contains(*doc)).for_each(visit)
            }
            _ => self.for_each_listed(visible, |doc, _| {
                if visible.contains(doc) {
                    visit(doc);
                }
            }),
        }
    }

    /// Visits the visible postings, unless they are a bitmap. Where few documents in the spans are
    /// hidden it visits those too, since testing each costs more than it saves.
    #[inline(always)]
    pub(super) fn for_each_listed(self, visible: &DocSet, mut visit: impl FnMut(u16, u8)) {
        match self {
            Self::List(list) if visible.is_sparse() => {
                for run in in_spans(list, visible).flat_map(|run| run.chunks(64)) {
                    // Without a branch, which could not be predicted.
                    let bit = |posting: &Posting| u64::from(visible.contains(posting.doc()));
                    let shown = run.iter().rev().fold(0, |bits, posting| bits << 1 | bit(posting));
                    for at in set_bits(shown, 0) {
                        let posting = run[usize::from(at)];
                        visit(posting.doc(), posting.weight);
                    }
                }
            }
            Self::List(list) => {
                for run in in_spans(list, visible) {
                    run.iter().for_each(|posting| visit(posting.doc(), posting.weight));
                }
            }
            Self::Packed(packed) if visible.is_sparse() => packed.for_each_visible(visible, visit),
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

#[inline(always)]
fn weight_in(list: &[Posting], doc: u16) -> u8 {
    let at = list.partition_point(|posting| posting.doc() < doc);
    list.get(at).map_or(0, |posting| posting.weight * u8::from(posting.doc() == doc))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::packed;

    const DOCUMENTS: u16 = 5001;

    #[test]
    fn every_form_answers_as_its_postings_do() {
        let weight = |doc: u16| if doc.is_multiple_of(3) { (doc % 64) as u8 } else { 0 };
        let present = || (0..DOCUMENTS).filter(|doc| weight(*doc) > 0);
        let list: Vec<_> = present().map(|doc| Posting::new(doc, weight(doc))).collect();
        let mut bitmap = Bitmap::with_room(list.len(), DOCUMENTS.into(), true);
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
            for shows in shown {
                let visible = DocSet::all(DOCUMENTS.into()).filter(shows);
                let seen: Vec<_> = present().filter(|doc| shows(*doc)).collect();
                assert_eq!(postings.count(&visible), seen.len());
                assert_eq!(postings.any(&visible), !seen.is_empty());
                let mut found = Vec::new();
                postings.for_each_doc(&visible, |doc| found.push(doc));
                assert_eq!(found, seen);
            }
        }
    }
}
