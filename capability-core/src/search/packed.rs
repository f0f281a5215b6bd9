//! The body-only postings of a fairly frequent term, in two bytes each.
//!
//! Their weights are capped, and fit six bits. The other ten hold the low bits of the document's
//! number. The high bits are those of its bucket, and a table says where each bucket starts.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64, u16x32};

use super::doc_set::{BUCKET, DocSet, buckets_of, set_bits};
use super::prefetch::prefetch;

/// No list has fewer postings, so this many can be read at once.
pub(super) const LANES: usize = 32;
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

    pub(super) fn prefetch(self, visible: &DocSet) {
        for buckets in visible.spans().iter().map(buckets_of) {
            prefetch(&self.0[self.0[buckets.start].into()..self.0[buckets.end].into()]);
        }
    }

    /// 0 for a document that does not have the term.
    #[inline(always)]
    pub(super) fn weight(self, doc: u16) -> u8 {
        let low = doc << WEIGHT_BITS;
        let weight = |posting: &u16| Some(posting ^ low).filter(|rest| *rest <= MAX_WEIGHT.into());
        let bucket = self.bucket_of(doc);
        // A bucket is short, and a loop without an exit runs in vector instructions.
        bucket.iter().fold(0, |found, posting| found | weight(posting).unwrap_or(0)) as u8
    }

    /// Visits the postings in the spans of a set.
    #[inline(always)]
    pub(super) fn for_each(self, visible: &DocSet, mut visit: impl FnMut(u16, u8)) {
        for span in visible.spans() {
            for number in buckets_of(span) {
                for posting in self.bucket(number) {
                    visit(doc_of(*posting, number), *posting as u8 & MAX_WEIGHT);
                }
            }
        }
    }

    pub(super) fn count(self, visible: &DocSet) -> usize {
        let mut count = 0;
        dispatch!(Level::new(), simd => {
            self.test(simd, visible, #[inline(always)] |_, _, lanes| count += lanes.count_ones() as usize);
        });
        count
    }

    #[inline(always)]
    pub(super) fn for_each_visible(self, visible: &DocSet, mut visit: impl FnMut(u16, u8)) {
        dispatch!(Level::new(), simd => {
            self.test(simd, visible, #[inline(always)] |number, postings, lanes| {
                for lane in set_bits(lanes, 0) {
                    let posting = postings[usize::from(lane)];
                    visit(doc_of(posting, number), posting as u8 & MAX_WEIGHT);
                }
            });
        });
    }

    /// Tests many postings of a bucket at once. `visit` gets the bucket's number, the postings, and a
    /// bit for each of them that is visible.
    #[inline(always)]
    fn test<S: Simd>(self, simd: S, visible: &DocSet, mut visit: impl FnMut(usize, &[u16], u64)) {
        let last_start = self.0.len() - LANES;
        for span in visible.spans() {
            for number in buckets_of(span) {
                let [low, high] = visible.bucket(simd, number);
                let end = usize::from(self.0[number + 1]);
                for start in (usize::from(self.0[number])..end).step_by(LANES) {
                    let first = start.min(last_start);
                    let postings = &self.0[first..first + LANES];
                    let docs = u16x32::from_slice(simd, postings) >> WEIGHT_BITS;
                    let bytes: u16x32<S> =
                        low.concat_swizzle_dyn(high, (docs >> 3).bitcast::<u8x64<S>>()).bitcast();
                    let lanes = ((bytes >> (docs & 7)) & 1).simd_eq(1).to_bitmask();
                    let in_bucket = (1 << (end - start).min(LANES)) - 1;
                    visit(number, postings, lanes & in_bucket << (start - first));
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn bucket_of(self, doc: u16) -> &'a [u16] {
        self.bucket(usize::from(doc) / BUCKET)
    }

    #[inline(always)]
    fn bucket(self, number: usize) -> &'a [u16] {
        &self.0[self.0[number].into()..self.0[number + 1].into()]
    }
}

#[inline(always)]
fn doc_of(posting: u16, bucket: usize) -> u16 {
    (bucket * BUCKET) as u16 | posting >> WEIGHT_BITS
}
