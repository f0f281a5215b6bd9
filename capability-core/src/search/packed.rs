//! The body-only postings of a fairly frequent term, in two bytes each.
//!
//! Their weights are capped, and fit six bits. The other ten hold the low bits of the document's
//! number. The high bits are those of its bucket, and a table says where each bucket starts.

use std::ops::Range;

use super::doc_set::{BLOCK, BUCKET, DocSet};
use super::prefetch::prefetch;

const WEIGHT_BITS: u32 = 6;
pub(super) const MAX_WEIGHT: u8 = (1 << WEIGHT_BITS) - 1;
const _: () = assert!(BUCKET == 1 << (u16::BITS - WEIGHT_BITS));

/// Its table, and then its postings. The table's first entry says how long the table is, and its
/// last where the postings end.
#[derive(Clone, Copy)]
pub(super) struct Packed<'a>(pub(super) &'a [u16]);

/// How many entries the table has, in a segment of this many documents.
pub(super) fn table_len(documents: usize) -> usize {
    documents.div_ceil(BUCKET) + 1
}

/// Stores a posting at a place of a list whose table holds only zeros. Postings must come in order.
#[inline]
pub(super) fn write(list: &mut [u16], at: usize, doc: u16, weight: u8) {
    list[at] = doc << WEIGHT_BITS | u16::from(weight);
    list[usize::from(doc) / BUCKET + 1] = at as u16 + 1;
}

/// Completes the table, once every posting is written.
pub(super) fn finish(table: &mut [u16]) {
    let mut start = table.len() as u16;
    for entry in table {
        start = start.max(*entry);
        *entry = start;
    }
}

impl<'a> Packed<'a> {
    pub(super) fn len(self) -> usize {
        self.0.len() - usize::from(self.0[0])
    }

    pub(super) fn prefetch(self) {
        prefetch(self.0);
    }

    /// 0 for a document that does not have the term.
    #[inline(always)]
    pub(super) fn weight(self, doc: u16) -> u8 {
        let low = doc << WEIGHT_BITS;
        let weight = |posting: &u16| Some(posting ^ low).filter(|rest| *rest <= MAX_WEIGHT.into());
        let bucket = self.bucket(usize::from(doc) / BUCKET);
        // A bucket is short, and a loop without an exit runs in vector instructions.
        bucket.iter().fold(0, |found, posting| found | weight(posting).unwrap_or(0)) as u8
    }

    /// Visits the postings in the spans of a set.
    #[inline(always)]
    pub(super) fn for_each(self, visible: &DocSet, mut visit: impl FnMut(u16, u8)) {
        for span in visible.spans() {
            for number in buckets_of(span) {
                let first = (number * BUCKET) as u16;
                for posting in self.bucket(number) {
                    visit(first | posting >> WEIGHT_BITS, *posting as u8 & MAX_WEIGHT);
                }
            }
        }
    }

    #[inline(always)]
    fn bucket(self, number: usize) -> &'a [u16] {
        &self.0[self.0[number].into()..self.0[number + 1].into()]
    }
}

fn buckets_of(span: &Range<usize>) -> Range<usize> {
    span.start * BLOCK / BUCKET..(span.end * BLOCK).div_ceil(BUCKET)
}
