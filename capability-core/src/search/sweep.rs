//! Scores every visible document of a segment, a block at a time.
//!
//! Lists are added into a buffer first. Bitmaps are then added in registers, so their scores never
//! reach memory.

use std::cell::Cell;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i16x32, u16x32, u32x16};

use super::bitmap::Bitmap;
use super::doc_set::{BLOCK, DocSet, set_bits};
use super::plan::{Place, TermPostings};
use super::postings::Postings;

/// The scores of a block's documents, on whole cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Scores([u32; BLOCK]);

/// The same in registers: the even and the odd documents of its first half, and then of its second.
type Sums<S> = [u32x16<S>; 4];

/// One instruction multiplies and adds the weights of two bitmaps.
#[derive(Clone, Copy)]
struct Pair<'a> {
    bitmaps: [&'a Bitmap; 2],
    /// The second one's in the high half.
    factors: u32,
}

thread_local! {
    /// Holds only zeros between sweeps.
    static BUFFER: Cell<Vec<Scores>> = const { Cell::new(Vec::new()) };
}

/// Calls `keep` with each visible document whose score is at least `needed`, which is not 0. It
/// returns what is needed from then on.
pub(super) fn sweep(
    lists: &[TermPostings<'_>],
    visible: &DocSet,
    mut needed: u32,
    keep: &mut dyn FnMut(u16, u32) -> u32,
) {
    let mut buffer = BUFFER.take();
    buffer.resize(buffer.len().max(visible.words().len()), Scores([0; BLOCK]));
    for list in lists {
        match list.postings {
            Postings::Bitmap(bitmap) => bitmap.prefetch_blocks(visible),
            listed => listed.prefetch(visible),
        }
    }
    add_lists(lists, visible, &mut buffer);
    let is_body = |list: &&TermPostings| list.place == Place::BodyOnly;
    let (mains, _) = pairs(lists.iter().filter(|list| !is_body(list)));
    let (bodies, body_bound) = pairs(lists.iter().filter(is_body));

    dispatch!(Level::new(), simd => {
        for span in visible.spans() {
            for block in span.clone() {
                let mut sums = take(simd, &mut buffer[block]);
                let shown = visible.words()[block];
                if shown == 0 {
                    continue;
                }
                add_pairs(simd, &mains, block, &mut sums);
                // Words of bodies weigh little, so most blocks cannot win even with all of them.
                if at_least(&sums, needed.saturating_sub(body_bound)) & shown == 0 {
                    continue;
                }
                add_pairs(simd, &bodies, block, &mut sums);
                let high = at_least(&sums, needed) & shown;
                if high != 0 {
                    needed = keep_each(high, block, &store(&sums), needed, keep);
                }
            }
        }
    });
    BUFFER.set(buffer);
}

/// Hidden documents within the spans are scored too, since testing each costs more than it saves.
fn add_lists(lists: &[TermPostings<'_>], visible: &DocSet, buffer: &mut [Scores]) {
    for list in lists {
        let factor = u32::from(list.idf);
        list.postings.for_each_listed(visible, |doc, weight| {
            let doc = usize::from(doc);
            buffer[doc / BLOCK].0[doc % BLOCK] += factor * u32::from(weight);
        });
    }
}

/// The bitmaps among some postings, and the most that they can add to a score.
fn pairs<'a>(lists: impl Iterator<Item = &'a TermPostings<'a>>) -> (Vec<Pair<'a>>, u32) {
    let mut bitmaps = lists.filter_map(|list| match list.postings {
        Postings::Bitmap(bitmap) => Some((bitmap, u32::from(list.idf))),
        _ => None,
    });
    let mut pairs = Vec::new();
    let mut bound = 0;
    while let Some((first, factor)) = bitmaps.next() {
        let (second, second_factor) = bitmaps.next().unwrap_or((first, 0));
        pairs.push(Pair { bitmaps: [first, second], factors: second_factor << 16 | factor });
        bound += factor * u32::from(first.max_weight());
        bound += second_factor * u32::from(second.max_weight());
    }
    (pairs, bound)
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

/// Leaves zeros.
#[inline(always)]
fn take<S: Simd>(simd: S, scores: &mut Scores) -> Sums<S> {
    let (first, second) = scores.0.split_at(BLOCK / 2);
    let first =
        u32x16::from_slice(simd, &first[..16]).deinterleave(u32x16::from_slice(simd, &first[16..]));
    let second = u32x16::from_slice(simd, &second[..16])
        .deinterleave(u32x16::from_slice(simd, &second[16..]));
    *scores = Scores([0; BLOCK]);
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
