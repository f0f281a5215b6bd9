//! A segment's scores while its lists are added up, and a bound for each group of documents.

use std::cell::Cell;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u32x16};

use super::bitmap::Bitmap;
use super::doc_set::{BLOCK, BUCKET, DocSet, GROUP, GROUPS_PER_BLOCK, set_bits};
use super::postings::Postings;

/// Room for any document's number, so that no index is checked.
const DOCUMENTS: usize = 1 << u16::BITS;
const LANES: usize = 16;
const BLOCKS_PER_VECTOR: usize = LANES / GROUPS_PER_BLOCK;

/// The scores of a block's documents, on whole cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Block([u32; BLOCK]);

pub(super) struct Scores {
    blocks: Vec<Block>,
    /// By group. No document scores more than its group's bound plus the worth of the body-only
    /// postings that were not added.
    bounds: Vec<u32>,
    /// By bucket, a bit for each group that has a score.
    written: Vec<u64>,
}

/// Postings, and what they count for.
#[derive(Clone, Copy)]
pub(super) struct Weighted<P> {
    pub(super) postings: P,
    pub(super) factor: u32,
    /// Taken off the bound of its documents: the worth of the same term's body-only postings, if
    /// those are not added. No document is in both.
    pub(super) discount: u32,
}

thread_local! {
    /// Holds only zeros.
    static SPARE: Cell<Option<Scores>> = const { Cell::new(None) };
}

impl Scores {
    /// Lends the scores of some lists.
    pub(super) fn of<'a, T>(
        lists: impl Iterator<Item = Weighted<Postings<'a>>>,
        visible: &DocSet,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mut scores = SPARE.take().unwrap_or_else(|| Self {
            blocks: vec![Block([0; BLOCK]); DOCUMENTS / BLOCK],
            bounds: vec![0; DOCUMENTS / GROUP],
            written: vec![0; DOCUMENTS / BUCKET],
        });
        lists.for_each(|list| scores.add(list, visible));
        scores.note_written(visible);
        let result = work(&mut scores);
        scores.clear(visible);
        SPARE.set(Some(scores));
        result
    }

    #[inline(always)]
    pub(super) fn of_block(&self, block: usize) -> &[u32; BLOCK] {
        &self.blocks[block].0
    }

    /// Adds to each group's bound the most that some bitmaps give there.
    pub(super) fn bound<'a>(
        &mut self,
        bitmaps: impl Iterator<Item = Weighted<&'a Bitmap>>,
        visible: &DocSet,
    ) {
        let mut has_bitmap = false;
        for Weighted { postings: bitmap, factor, discount } in bitmaps {
            has_bitmap = true;
            dispatch!(Level::new(), _ => {
                for groups in visible.group_spans() {
                    let peaks = &bitmap.peaks()[groups.clone()];
                    for (bound, peak) in self.bounds[groups].iter_mut().zip(peaks) {
                        *bound += (factor * u32::from(*peak)).saturating_sub(discount);
                    }
                }
            });
        }
        if has_bitmap && visible.is_sparse() {
            self.hide(visible);
        }
    }

    /// Takes the bounds from the groups that have no visible document.
    fn hide(&mut self, visible: &DocSet) {
        dispatch!(Level::new(), _ => {
            for span in visible.spans() {
                let (bounds, _) = self.bounds.as_chunks_mut::<GROUPS_PER_BLOCK>();
                for (bounds, word) in bounds[span.clone()].iter_mut().zip(&visible.words()[span.clone()]) {
                    for (group, bound) in bounds.iter_mut().enumerate() {
                        *bound *= u32::from((word >> (group * GROUP)) as u16 != 0);
                    }
                }
            }
        });
    }

    /// A bound that about so many groups reach, or about 16 if more are asked for.
    pub(super) fn high_bound(&self, visible: &DocSet, groups: usize) -> u32 {
        let mut highest = dispatch!(Level::new(), simd => {
            let mut highest = u32x16::splat(simd, 0);
            for span in visible.spans() {
                for block in span.clone().step_by(BLOCKS_PER_VECTOR) {
                    highest = highest.max(self.bounds_from(simd, block));
                }
            }
            highest.to_array()
        });
        highest.sort_unstable();
        highest[LANES - groups.clamp(1, LANES)]
    }

    /// The blocks that have a visible document, and a group whose bound is at least `needed`.
    pub(super) fn blocks_reaching(&self, needed: u32, visible: &DocSet) -> Vec<u16> {
        let mut blocks = Vec::with_capacity(visible.block_count());
        dispatch!(Level::new(), simd => {
            for bucket in visible.buckets() {
                let mut groups = self.at_least(simd, bucket, needed);
                // The first group of each block stands for all four.
                groups |= groups >> 1;
                groups |= groups >> 2;
                for group in set_bits(groups & 0x1111_1111_1111_1111, bucket) {
                    blocks.push(group / GROUPS_PER_BLOCK as u16);
                }
            }
        });
        let word_of = |block: &u16| visible.words().get(usize::from(*block));
        blocks.retain(|block| word_of(block).is_some_and(|word| *word != 0));
        blocks
    }

    fn add(&mut self, list: Weighted<Postings<'_>>, visible: &DocSet) {
        let Weighted { postings, factor, discount } = list;
        let blocks = &mut self.blocks[..DOCUMENTS / BLOCK];
        let bounds = &mut self.bounds[..DOCUMENTS / GROUP];
        postings.for_each_listed(
            visible,
            #[inline(always)]
            |doc, weight| {
                let doc = usize::from(doc);
                let score = &mut blocks[doc / BLOCK].0[doc % BLOCK];
                *score += factor * u32::from(weight);
                let bound = &mut bounds[doc / GROUP];
                // Never 0, so that the bound tells which groups were written.
                *bound = (score.saturating_sub(discount) | 1).max(*bound);
            },
        );
    }

    fn note_written(&mut self, visible: &DocSet) {
        dispatch!(Level::new(), simd => {
            for bucket in visible.buckets() {
                self.written[bucket] = self.at_least(simd, bucket, 1);
            }
        });
    }

    fn clear(&mut self, visible: &DocSet) {
        dispatch!(Level::new(), _ => {
            for bucket in visible.buckets() {
                self.bounds.as_chunks_mut::<{ BUCKET / GROUP }>().0[bucket] = [0; _];
                for group in set_bits(self.written[bucket], bucket) {
                    let doc = usize::from(group) * GROUP;
                    self.blocks[doc / BLOCK].0[doc % BLOCK..][..GROUP].fill(0);
                }
            }
        });
    }

    /// A bit for each group of a bucket whose bound is at least `needed`.
    #[inline(always)]
    fn at_least<S: Simd>(&self, simd: S, bucket: usize, needed: u32) -> u64 {
        let mut groups = 0;
        for vector in 0..BUCKET / GROUP / LANES {
            let bounds =
                self.bounds_from(simd, bucket * BUCKET / BLOCK + vector * BLOCKS_PER_VECTOR);
            groups |= bounds.simd_ge(needed).to_bitmask() << (vector * LANES);
        }
        groups
    }

    #[inline(always)]
    fn bounds_from<S: Simd>(&self, simd: S, block: usize) -> u32x16<S> {
        u32x16::from_slice(simd, &self.bounds[block * GROUPS_PER_BLOCK..][..LANES])
    }
}
