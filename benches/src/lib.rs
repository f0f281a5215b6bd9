//! Ranking, speed and load benchmarks.
