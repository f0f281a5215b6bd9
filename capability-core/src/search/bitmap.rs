//! The postings of a frequent term: a bit for each document, and a weight for each bit that is set.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask8x64, u8x64};

use super::doc_set::{BLOCK, DocSet, GROUP, GROUPS_PER_BLOCK, set_bits};
use super::prefetch::{prefetch, prefetch_one};

/// Smaller than a list, and read a block at a time in vector instructions.
#[derive(Debug)]
#[repr(align(64))]
pub(super) struct Bitmap {
    words: Box<[u64]>,
    /// Where each block's weights start.
    starts: Box<[u16]>,
    /// In the order of documents, and padded so that a whole block can be read from any start.
    weights: Box<[u8]>,
    /// The greatest weight in each group. Body-only terms have none, since their cap is bound enough.
    peaks: Box<[u8]>,
}

impl Bitmap {
    /// Room for `postings` among `documents`, to be [set](Self::set) and then
    /// [finished](Self::finish).
    pub(super) fn with_room(postings: usize, documents: usize, has_peaks: bool) -> Self {
        let blocks = documents.div_ceil(BLOCK);
        Self {
            words: vec![0; blocks].into(),
            starts: vec![0; blocks].into(),
            weights: vec![0; postings + BLOCK].into(),
            peaks: vec![0; if has_peaks { blocks * GROUPS_PER_BLOCK } else { 0 }].into(),
        }
    }

    /// Stores the posting that has `earlier` documents before it.
    #[inline]
    pub(super) fn set(&mut self, earlier: usize, doc: u16, weight: u8) {
        self.words[usize::from(doc) / BLOCK] |= 1 << (usize::from(doc) % BLOCK);
        self.weights[earlier] = weight;
        if let Some(peak) = self.peaks.get_mut(usize::from(doc) / GROUP) {
            *peak = weight.max(*peak);
        }
    }

    pub(super) fn finish(&mut self) {
        let mut earlier = 0;
        for (start, word) in self.starts.iter_mut().zip(&self.words) {
            *start = earlier;
            earlier += word.count_ones() as u16;
        }
    }

    pub(super) fn len(&self) -> usize {
        self.weights.len() - BLOCK
    }

    #[inline(always)]
    pub(super) fn peaks(&self) -> &[u8] {
        &self.peaks
    }

    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>() + self.words.len() * 10 + self.weights.len() + self.peaks.len()
    }

    pub(super) fn count(&self, visible: &DocSet) -> usize {
        dispatch!(Level::new(), _ => {
            let mut count = 0;
            for span in visible.spans() {
                let both = self.words[span.clone()].iter().zip(&visible.words()[span.clone()]);
                for (ours, theirs) in both {
                    count += (ours & theirs).count_ones() as usize;
                }
            }
            count
        })
    }

    pub(super) fn any(&self, visible: &DocSet) -> bool {
        self.words.iter().zip(visible.words()).any(|(ours, theirs)| ours & theirs != 0)
    }

    /// 0 for a document that does not have the term.
    #[inline(always)]
    pub(super) fn weight(&self, doc: u16) -> u8 {
        let block = usize::from(doc) / BLOCK;
        let bit = usize::from(doc) % BLOCK;
        let word = self.words[block];
        let earlier =
            usize::from(self.starts[block]) + (word & !(u64::MAX << bit)).count_ones() as usize;
        let has_term = (word >> bit & 1) as usize;
        // Without the term, it reads a weight that is likely to be in the cache.
        self.weights[earlier * has_term] * has_term as u8
    }

    /// The weight of each document of a block.
    #[inline(always)]
    pub(super) fn block<S: Simd>(&self, simd: S, block: usize) -> u8x64<S> {
        let start = usize::from(self.starts[block]);
        let weights = u8x64::from_slice(simd, &self.weights[start..start + BLOCK]);
        weights.expand(mask8x64::from_bitmask(simd, self.words[block]))
    }

    pub(super) fn prefetch_bits(&self, visible: &DocSet) {
        visible.spans().iter().for_each(|span| prefetch(&self.words[span.clone()]));
    }

    /// Reads ahead the blocks in the spans of a set.
    pub(super) fn prefetch_blocks(&self, visible: &DocSet) {
        self.prefetch_bits(visible);
        for span in visible.spans() {
            let starts = &self.starts[span.clone()];
            prefetch(starts);
            let end = if span.end == self.starts.len() {
                self.len()
            } else {
                self.starts[span.end].into()
            };
            let start = if span.start == 0 { 0 } else { starts[0].into() };
            prefetch(&self.weights[start..end]);
        }
    }

    pub(super) fn prefetch_peaks(&self, visible: &DocSet) {
        visible.group_spans().for_each(|groups| prefetch(&self.peaks[groups]));
    }

    /// Reads ahead what says where a block's weights are.
    #[inline(always)]
    pub(super) fn prefetch_start(&self, block: usize) {
        prefetch_one(&self.words[block]);
        prefetch_one(&self.starts[block]);
    }

    #[inline(always)]
    pub(super) fn prefetch_weights(&self, block: usize) {
        let start = usize::from(self.starts[block]);
        prefetch_one(&self.weights[start]);
        prefetch_one(&self.weights[start + BLOCK - 1]);
    }

    pub(super) fn docs(&self) -> impl Iterator<Item = u16> {
        self.words.iter().enumerate().flat_map(|(block, word)| set_bits(*word, block))
    }
}
