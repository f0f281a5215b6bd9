//! nDCG, recall and reciprocal rank, as `trec_eval` defines them.

use std::collections::HashMap;

use serde::Serialize;

/// How good a ranking is, each from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Measures {
    /// Discounted cumulative gain of the first ten, over the best possible.
    #[serde(rename = "ndcg@10")]
    pub ndcg: f64,
    /// The share of the relevant rows that is in the first five.
    #[serde(rename = "recall@5")]
    pub recall: f64,
    /// One over the rank of the first relevant row in the first ten.
    #[serde(rename = "mrr@10")]
    pub mrr: f64,
}

impl Measures {
    /// Measures one ranking against the positive gains of the relevant rows.
    pub fn of(ranked: &[usize], gains: &HashMap<usize, f64>) -> Self {
        let found: Vec<f64> =
            ranked.iter().take(10).map(|row| gains.get(row).copied().unwrap_or(0.0)).collect();
        let mut ideal: Vec<f64> = gains.values().copied().collect();
        ideal.sort_by(|a, b| b.total_cmp(a));
        let in_first_five = found.iter().take(5).filter(|gain| **gain > 0.0).count();
        Self {
            ndcg: discounted(&found) / discounted(&ideal),
            recall: in_first_five as f64 / gains.len() as f64,
            mrr: found.iter().position(|gain| *gain > 0.0).map_or(0.0, |at| 1.0 / (at + 1) as f64),
        }
    }

    /// The mean of each measure.
    pub fn mean(all: &[Self]) -> Self {
        let mean = |of: fn(&Self) -> f64| all.iter().map(of).sum::<f64>() / all.len() as f64;
        Self { ndcg: mean(|it| it.ndcg), recall: mean(|it| it.recall), mrr: mean(|it| it.mrr) }
    }
}

fn discounted(gains: &[f64]) -> f64 {
    (2..12).zip(gains).fold(0.0, |sum, (rank, gain)| sum + gain / f64::from(rank).log2())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worked_example() {
        let gains = HashMap::from([(7, 2.0), (8, 1.0), (9, 1.0)]);
        let measures = Measures::of(&[0, 8, 1, 2, 3, 4, 7], &gains);
        // (1 / log2(3) + 2 / log2(8)) / (2 + 1 / log2(3) + 1 / log2(4))
        assert!((measures.ndcg - 0.414_444).abs() < 1e-5, "{measures:?}");
        assert_eq!((measures.recall, measures.mrr), (1.0 / 3.0, 0.5));
        assert_eq!(Measures::of(&[], &gains), Measures { ndcg: 0.0, recall: 0.0, mrr: 0.0 });
    }
}
