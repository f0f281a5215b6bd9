//! A set of one segment's documents.

/// One bit for each document of a segment.
#[derive(Debug, Clone, Default)]
pub(super) struct Bits {
    words: Vec<u64>,
    count: usize,
}

impl Bits {
    pub(super) fn none(documents: usize) -> Self {
        Self { words: vec![0; documents.div_ceil(64)], count: 0 }
    }

    pub(super) fn all(documents: usize) -> Self {
        let mut words = vec![u64::MAX; documents / 64];
        words.extend((!documents.is_multiple_of(64)).then(|| (1 << (documents % 64)) - 1));
        Self { words, count: documents }
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    pub(super) fn words(&self) -> &[u64] {
        &self.words
    }

    #[inline]
    pub(super) fn contains(&self, doc: u16) -> bool {
        self.words[usize::from(doc / 64)] >> (doc % 64) & 1 == 1
    }

    pub(super) fn set(&mut self, doc: u16, present: bool) {
        if self.contains(doc) != present {
            self.words[usize::from(doc / 64)] ^= 1 << (doc % 64);
            self.count = if present { self.count + 1 } else { self.count - 1 };
        }
    }

    pub(super) fn within(&self, other: &Self) -> Self {
        let words: Vec<_> = self.words.iter().zip(&other.words).map(|(a, b)| a & b).collect();
        Self { count: words.iter().map(|word| word.count_ones() as usize).sum(), words }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = u16> {
        self.words.iter().enumerate().flat_map(|(at, word)| ones(*word, at))
    }
}

/// The documents in the word at one index of a bitmap.
#[inline]
pub(super) fn ones(mut word: u64, index: usize) -> impl Iterator<Item = u16> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros())?;
        word &= word - 1;
        Some((index * 64) as u16 + bit as u16)
    })
}
