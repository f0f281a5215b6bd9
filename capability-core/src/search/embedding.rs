//! What is embedded of a document, and the vector that comes back.

use fearless_simd::prelude::*;
use fearless_simd::{i8x64, i16x32, i32x16};

use crate::Digest;

/// Models read a few hundred tokens, and endpoints refuse much more.
const PASSAGE_BYTES: usize = 2048;
/// With more, a dot product could overflow.
const MAX_DIMENSIONS: usize = 1 << 16;
const LANES: usize = 64;

/// The text that stands for a document's meaning: its title in words, and its description. A body
/// is left out because it makes the vector less specific.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Passage(String);

impl Passage {
    /// The passage of a document.
    pub fn new(title: &str, description: &str) -> Self {
        let mut text = String::with_capacity(title.len() + description.len() + 8);
        let mut previous = ' ';
        for letter in title.chars() {
            if previous.is_lowercase() && letter.is_uppercase() {
                text.push(' ');
            }
            text.push(if matches!(letter, '_' | '-') { ' ' } else { letter });
            previous = letter;
        }
        text.push_str(": ");
        text.push_str(description);
        text.truncate(text.floor_char_boundary(PASSAGE_BYTES));
        Self(text)
    }

    /// As much of a query as is worth embedding.
    pub fn of_query(query: &str) -> Self {
        let query = query.trim();
        Self(query[..query.floor_char_boundary(PASSAGE_BYTES)].to_owned())
    }

    /// What a model is given.
    pub fn text(&self) -> &str {
        &self.0
    }

    /// The key under which its vector is stored.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.0)
    }
}

/// A vector, quantized to one byte for each dimension. Only its direction is kept.
#[derive(Debug, Clone, PartialEq)]
pub struct Embedding {
    values: Vec<i8>,
    inverse_length: f32,
}

impl Embedding {
    /// `None` for a vector that is empty, has over 65,536 dimensions or holds what is not a number.
    pub fn new(vector: &[f32]) -> Option<Self> {
        if !vector.iter().all(|value| value.is_finite()) {
            return None;
        }
        let peak = vector.iter().fold(f32::MIN_POSITIVE, |peak, value| peak.max(value.abs()));
        Self::of_values(vector.iter().map(|value| (value / peak * 127.0).round() as i8).collect())
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        Self::of_values(bytes.iter().map(|byte| byte.cast_signed()).collect())
    }

    /// For storing.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.values.iter().map(|value| value.cast_unsigned()).collect()
    }

    /// How many dimensions it has.
    pub fn dimensions(&self) -> usize {
        self.values.len()
    }

    fn of_values(values: Vec<i8>) -> Option<Self> {
        (1..=MAX_DIMENSIONS).contains(&values.len()).then(|| {
            let square: i32 = values.iter().map(|value| i32::from(*value).pow(2)).sum();
            Self { values, inverse_length: 1.0 / (square.max(1) as f32).sqrt() }
        })
    }

    pub(super) fn borrowed(&self) -> EmbeddingRef<'_> {
        EmbeddingRef { values: &self.values, inverse_length: self.inverse_length }
    }
}

/// A borrowed embedding.
#[derive(Clone, Copy)]
pub(super) struct EmbeddingRef<'a> {
    pub(super) values: &'a [i8],
    pub(super) inverse_length: f32,
}

/// A query's embedding, converted to `i16` once for all of its dot products.
pub(super) struct QueryVector {
    values: Vec<i16>,
    inverse_length: f32,
}

impl QueryVector {
    pub(super) fn new(query: &Embedding) -> Self {
        let values = query.values.iter().map(|value| i16::from(*value)).collect();
        Self { values, inverse_length: query.inverse_length }
    }

    /// `None` if the two cannot be from the same model.
    #[inline(always)]
    pub(super) fn cosine<S: Simd>(&self, simd: S, other: EmbeddingRef) -> Option<f32> {
        if self.values.len() != other.values.len() {
            return None;
        }
        Some(
            dot(simd, &self.values, other.values) as f32
                * self.inverse_length
                * other.inverse_length,
        )
    }
}

#[inline(always)]
fn dot<S: Simd>(simd: S, a: &[i16], b: &[i8]) -> i32 {
    let (a, a_rest) = a.as_chunks::<LANES>();
    let (b, b_rest) = b.as_chunks::<LANES>();
    let mut sums = i32x16::splat(simd, 0);
    for (a, b) in a.iter().zip(b) {
        let (low, high) = i8x64::from_slice(simd, b).widen();
        sums += low.pairwise_dot_product(i16x32::from_slice(simd, &a[..LANES / 2]))
            + high.pairwise_dot_product(i16x32::from_slice(simd, &a[LANES / 2..]));
    }
    let rest = a_rest.iter().zip(b_rest).map(|(a, b)| i32::from(*a) * i32::from(*b));
    sums.reduce_sum() + rest.sum::<i32>()
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    fn cosine(a: &Embedding, b: &Embedding) -> Option<f32> {
        dispatch!(Level::new(), simd => QueryVector::new(a).cosine(simd, b.borrowed()))
    }

    #[test]
    fn a_title_is_spelled_as_words() {
        assert_eq!(
            Passage::new("listOpen_pull-requests", "Why").text(),
            "list Open pull requests: Why"
        );
        assert_eq!(Passage::new("é", &"é".repeat(5000)).text().len(), PASSAGE_BYTES);
    }

    #[test]
    fn bytes_keep_the_cosine_to_two_places() {
        let wave = |step: f32| (0..100).map(|n| (n as f32 * step).sin() + 0.3).collect::<Vec<_>>();
        let (a, b) = (wave(0.7), wave(0.71));
        let product = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let exact = product(&a, &b) / (product(&a, &a) * product(&b, &b)).sqrt();
        let stored = Embedding::from_bytes(&Embedding::new(&b).unwrap().to_bytes()).unwrap();
        let cosine = cosine(&Embedding::new(&a).unwrap(), &stored).unwrap();
        assert!((cosine - exact).abs() < 0.005, "{cosine} against {exact}");
    }

    #[test]
    fn broken_vectors_are_refused() {
        assert_eq!(Embedding::new(&[]), None);
        assert_eq!(Embedding::new(&[1.0, f32::NAN]), None);
        let zero = Embedding::new(&[0.0, 0.0]).unwrap();
        assert_eq!(cosine(&zero, &zero), Some(0.0));
    }
}
