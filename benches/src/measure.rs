//! Times and memory.

use std::time::Instant;

use anyhow::{Context, Result};

/// Durations, in seconds.
#[derive(Debug, Clone, Default)]
pub struct Samples(pub Vec<f64>);

impl Samples {
    /// The value that this share of the samples does not exceed.
    pub fn quantile(&self, share: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        let rank = (sorted.len() as f64 * share).ceil() as usize;
        sorted.get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN)
    }

    /// The middle value.
    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }
}

/// What some work gives, and the seconds that it took.
pub async fn timed<T>(work: impl Future<Output = T>) -> (T, f64) {
    let started = Instant::now();
    let outcome = std::hint::black_box(work.await);
    (outcome, started.elapsed().as_secs_f64())
}

/// Bytes in a field of Linux's status of a process: `VmRSS` is resident now, and `VmHWM` the peak.
pub fn memory_of(process: u32, field: &str) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"));
    let status = status.context("measuring memory needs Linux")?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1));
    Ok(value.context("the process has ended")?.parse::<f64>()? * 1024.0)
}

#[cfg(test)]
#[test]
fn quantiles_go_by_nearest_rank() {
    let samples = Samples((1..=200).rev().map(f64::from).collect());
    assert_eq!((samples.median(), samples.quantile(0.99)), (100.0, 198.0));
}
