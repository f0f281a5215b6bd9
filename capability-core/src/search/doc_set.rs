//! A set of one segment's documents.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u64x8};
use smallvec::SmallVec;

use super::prefetch::prefetch;

/// The documents of a block share one word of a bitmap, and are scored together.
pub(super) const BLOCK: usize = 64;
/// The documents of a group share one bound on their scores.
pub(super) const GROUP: usize = 16;
pub(super) const GROUPS_PER_BLOCK: usize = BLOCK / GROUP;
/// Spans begin and end at multiples of this many documents, or at the segment's end.
pub(super) const BUCKET: usize = 1024;
/// Each span costs two searches in every list that is read, so there are at most this many.
const MAX_SPANS: usize = 12;

/// One bit for each document of a segment.
#[derive(Debug, Clone, Default)]
pub(super) struct DocSet {
    words: Vec<u64>,
    /// Ranges of blocks, in order, outside which it has no document.
    spans: SmallVec<[Range<usize>; 2]>,
    count: usize,
    documents: usize,
}

/// Collects the documents of a [`DocSet`].
#[derive(Debug, Clone)]
pub(super) struct DocSetBuilder {
    words: Vec<u64>,
    documents: usize,
}

impl DocSet {
    pub(super) fn all(documents: usize) -> Self {
        let mut all = DocSetBuilder::new(documents);
        all.add_range(0..documents);
        all.finish()
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    pub(super) fn is_full(&self) -> bool {
        self.count == self.documents
    }

    /// Whether most of the documents in its spans are missing from it.
    pub(super) fn is_sparse(&self) -> bool {
        self.count * 2 < self.block_count() * BLOCK
    }

    /// The bits of a bucket's documents.
    #[inline(always)]
    pub(super) fn bucket<S: Simd>(&self, simd: S, number: usize) -> [u8x64<S>; 2] {
        let rest = &self.words[number * (BUCKET / BLOCK)..];
        let mut padded = [0; BUCKET / BLOCK];
        let words = rest.first_chunk().unwrap_or_else(|| {
            padded[..rest.len()].copy_from_slice(rest);
            &padded
        });
        let (low, high) = words.split_at(8);
        [u64x8::from_slice(simd, low).bitcast(), u64x8::from_slice(simd, high).bitcast()]
    }

    pub(super) fn words(&self) -> &[u64] {
        &self.words
    }

    pub(super) fn spans(&self) -> &[Range<usize>] {
        &self.spans
    }

    /// The buckets that its spans cover.
    #[inline(always)]
    pub(super) fn buckets(&self) -> impl Iterator<Item = usize> {
        self.spans.iter().flat_map(buckets_of)
    }

    /// Its spans as ranges of groups.
    #[inline(always)]
    pub(super) fn group_spans(&self) -> impl Iterator<Item = Range<usize>> {
        self.spans.iter().map(|span| span.start * GROUPS_PER_BLOCK..span.end * GROUPS_PER_BLOCK)
    }

    /// How many blocks its spans cover.
    pub(super) fn block_count(&self) -> usize {
        self.spans.iter().map(Range::len).sum()
    }

    pub(super) fn prefetch(&self) {
        if !self.is_full() {
            self.spans.iter().for_each(|span| prefetch(&self.words[span.clone()]));
        }
    }

    #[inline]
    pub(super) fn contains(&self, doc: u16) -> bool {
        self.words[usize::from(doc) / BLOCK] >> (usize::from(doc) % BLOCK) & 1 == 1
    }

    pub(super) fn remove(&mut self, doc: u16) {
        self.count -= usize::from(self.contains(doc));
        self.words[usize::from(doc) / BLOCK] &= !(1 << (usize::from(doc) % BLOCK));
    }

    /// Those of its documents that pass a test.
    pub(super) fn filter(&self, mut passes: impl FnMut(u16) -> bool) -> Self {
        let mut kept = DocSetBuilder::new(self.documents);
        self.iter().filter(|doc| passes(*doc)).for_each(|doc| kept.add(doc));
        kept.finish()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = u16> {
        self.words.iter().enumerate().flat_map(|(block, word)| set_bits(*word, block))
    }
}

impl DocSetBuilder {
    /// Starts with none of a segment's documents.
    pub(super) fn new(documents: usize) -> Self {
        Self { words: vec![0; documents.div_ceil(BLOCK)], documents }
    }

    pub(super) fn add(&mut self, doc: u16) {
        self.words[usize::from(doc) / BLOCK] |= 1 << (usize::from(doc) % BLOCK);
    }

    pub(super) fn add_range(&mut self, docs: Range<usize>) {
        let mut next = docs.start;
        while next < docs.end {
            let in_block = (BLOCK - next % BLOCK).min(docs.end - next);
            self.words[next / BLOCK] |= u64::MAX >> (BLOCK - in_block) << (next % BLOCK);
            next += in_block;
        }
    }

    pub(super) fn add_all(&mut self, other: &DocSet) {
        self.words.iter_mut().zip(&other.words).for_each(|(ours, theirs)| *ours |= theirs);
    }

    pub(super) fn keep_only(&mut self, other: &DocSet) {
        self.words.iter_mut().zip(&other.words).for_each(|(ours, theirs)| *ours &= theirs);
    }

    pub(super) fn finish(self) -> DocSet {
        let Self { words, documents } = self;
        let max_gap = words.len() / MAX_SPANS;
        let mut spans: SmallVec<[Range<usize>; 2]> = SmallVec::new();
        for (start, bucket) in (0..).step_by(BUCKET / BLOCK).zip(words.chunks(BUCKET / BLOCK)) {
            if bucket.iter().all(|word| *word == 0) {
                continue;
            }
            let end = start + bucket.len();
            match spans.last_mut() {
                Some(last) if start - last.end <= max_gap => last.end = end,
                _ => spans.push(start..end),
            }
        }
        let count = words.iter().map(|word| word.count_ones() as usize).sum();
        DocSet { words, spans, count, documents }
    }
}

/// The buckets of a span.
#[inline(always)]
pub(super) fn buckets_of(span: &Range<usize>) -> Range<usize> {
    span.start * BLOCK / BUCKET..(span.end * BLOCK).div_ceil(BUCKET)
}

/// The documents whose bits are set in the word of a block.
#[inline(always)]
pub(super) fn set_bits(mut word: u64, block: usize) -> impl Iterator<Item = u16> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros())?;
        word &= word - 1;
        Some((block * BLOCK) as u16 + bit as u16)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_cover_the_documents_and_leave_out_long_gaps() {
        let ranges = [3..70, 128..192, 5000..5001, 9990..10_000];
        let mut docs = DocSetBuilder::new(10_000);
        ranges.iter().for_each(|range| docs.add_range(range.clone()));
        let docs = docs.finish();

        assert!(docs.iter().map(usize::from).eq(ranges.into_iter().flatten()));
        assert_eq!(docs.count(), 67 + 64 + 1 + 10);
        assert_eq!(docs.spans(), [0..16, 64..80, 144..157]);
    }
}
