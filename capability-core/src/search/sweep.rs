//! Scores whole blocks of documents. Bitmaps are added in registers, so their scores never reach
//! memory.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i16x32, u16x32, u32x16};
use smallvec::SmallVec;

use super::bitmap::Bitmap;
use super::doc_set::{BLOCK, DocSet, set_bits};
use super::plan::TermPostings;
use super::scores::Scores;

/// With fewer than one block in this many, each is fetched on its own.
const SPARSE_SHARE: usize = 6;

/// A block's scores: of the even and the odd documents of its first half, and then of its second.
type Sums<S> = [u32x16<S>; 4];

/// One instruction multiplies and adds the weights of two bitmaps.
#[derive(Clone, Copy)]
struct Pair<'a> {
    bitmaps: [&'a Bitmap; 2],
    /// The second one's in the high half.
    factors: u32,
}

/// Adds some bitmaps to the scores of the lists.
pub(super) struct Sweep<'a> {
    pairs: SmallVec<[Pair<'a>; 8]>,
    scores: &'a Scores,
    visible: &'a DocSet,
}

impl<'a> Sweep<'a> {
    /// Takes the bitmaps among some postings.
    pub(super) fn new(
        lists: impl Iterator<Item = &'a TermPostings<'a>>,
        scores: &'a Scores,
        visible: &'a DocSet,
    ) -> Self {
        let mut bitmaps = lists.filter_map(|list| Some((list.bitmap()?, u32::from(list.idf))));
        let mut pairs = SmallVec::new();
        while let Some((first, factor)) = bitmaps.next() {
            let (second, second_factor) = bitmaps.next().unwrap_or((first, 0));
            pairs.push(Pair { bitmaps: [first, second], factors: second_factor << 16 | factor });
        }
        Self { pairs, scores, visible }
    }

    /// Calls `keep` with each visible document of some blocks whose score is at least `needed`. It
    /// returns what is needed from then on.
    pub(super) fn find(
        &self,
        blocks: &[u16],
        mut needed: u32,
        keep: &mut dyn FnMut(u16, u32) -> u32,
    ) {
        self.prefetch(blocks);
        dispatch!(Level::new(), simd => {
            for block in blocks {
                let block = usize::from(*block);
                let sums = self.sums(simd, block);
                let high = at_least(&sums, needed) & self.visible.words()[block];
                if high != 0 {
                    needed = keep_each(high, block, &store(&sums), needed, keep);
                }
            }
        });
    }

    /// The score of each document, and 0 for a hidden one.
    pub(super) fn all(&self) -> Vec<u32> {
        let mut all = vec![[0; BLOCK]; self.visible.words().len()];
        dispatch!(Level::new(), simd => {
            for (block, (scores, word)) in all.iter_mut().zip(self.visible.words()).enumerate() {
                if *word != 0 {
                    scores.copy_from_slice(store(&self.sums(simd, block)).as_flattened());
                    set_bits(!word, 0).for_each(|hidden| scores[usize::from(hidden)] = 0);
                }
            }
        });
        all.into_flattened()
    }

    fn prefetch(&self, blocks: &[u16]) {
        // The last pair may hold one bitmap twice.
        let distinct = |pair: &Pair| if pair.factors >> 16 == 0 { 1 } else { 2 };
        let bitmaps = self.pairs.iter().flat_map(|pair| &pair.bitmaps[..distinct(pair)]);
        if blocks.len() * SPARSE_SHARE > self.visible.block_count() {
            bitmaps.for_each(|bitmap| bitmap.prefetch_blocks(self.visible));
            return;
        }
        for bitmap in bitmaps.clone() {
            blocks.iter().for_each(|block| bitmap.prefetch_start((*block).into()));
        }
        for bitmap in bitmaps {
            blocks.iter().for_each(|block| bitmap.prefetch_weights((*block).into()));
        }
    }

    #[inline(always)]
    fn sums<S: Simd>(&self, simd: S, block: usize) -> Sums<S> {
        let mut sums = load(simd, self.scores.of_block(block));
        add_pairs(simd, &self.pairs, block, &mut sums);
        sums
    }
}

#[inline(always)]
fn add_pairs<S: Simd>(simd: S, pairs: &[Pair<'_>], block: usize, sums: &mut Sums<S>) {
    for Pair { bitmaps: [first, second], factors } in pairs {
        let factors: i16x32<S> = u32x16::splat(simd, *factors).bitcast();
        // Each 16-bit lane holds the weights of an even and an odd document.
        let first: u16x32<S> = first.block(simd, block).bitcast();
        let (low, high) = first.interleave(second.block(simd, block).bitcast::<u16x32<S>>());
        sums[0] += weighted(low & 0xff, factors);
        sums[1] += weighted(low >> 8, factors);
        sums[2] += weighted(high & 0xff, factors);
        sums[3] += weighted(high >> 8, factors);
    }
}

#[inline(always)]
fn weighted<S: Simd>(weights: u16x32<S>, factors: i16x32<S>) -> u32x16<S> {
    weights.cast_signed().pairwise_dot_product(factors).cast_unsigned()
}

#[inline(always)]
fn load<S: Simd>(simd: S, scores: &[u32; BLOCK]) -> Sums<S> {
    let (first, second) = scores.split_at(BLOCK / 2);
    let first =
        u32x16::from_slice(simd, &first[..16]).deinterleave(u32x16::from_slice(simd, &first[16..]));
    let second = u32x16::from_slice(simd, &second[..16])
        .deinterleave(u32x16::from_slice(simd, &second[16..]));
    [first.0, first.1, second.0, second.1]
}

/// In the order of documents.
#[inline(always)]
fn in_order<S: Simd>(sums: &Sums<S>) -> [u32x16<S>; 4] {
    let first = sums[0].interleave(sums[1]);
    let second = sums[2].interleave(sums[3]);
    [first.0, first.1, second.0, second.1]
}

#[inline(always)]
fn store<S: Simd>(sums: &Sums<S>) -> [[u32; 16]; 4] {
    let sums = in_order(sums);
    [sums[0].to_array(), sums[1].to_array(), sums[2].to_array(), sums[3].to_array()]
}

/// A bit for each document whose score is at least `needed`.
#[inline(always)]
fn at_least<S: Simd>(sums: &Sums<S>, needed: u32) -> u64 {
    let sums = in_order(sums);
    sums[0].simd_ge(needed).to_bitmask()
        | sums[1].simd_ge(needed).to_bitmask() << 16
        | sums[2].simd_ge(needed).to_bitmask() << 32
        | sums[3].simd_ge(needed).to_bitmask() << 48
}

#[inline(never)]
fn keep_each(
    docs: u64,
    block: usize,
    scores: &[[u32; 16]; 4],
    mut needed: u32,
    keep: &mut dyn FnMut(u16, u32) -> u32,
) -> u32 {
    for doc in set_bits(docs, block) {
        let score = scores.as_flattened()[usize::from(doc) % BLOCK];
        if score >= needed {
            needed = keep(doc, score);
        }
    }
    needed
}
