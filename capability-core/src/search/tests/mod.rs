//! The fast paths, held equal to slow and obvious ones.

mod brute_force;
mod large;
mod model;
mod tokenizer;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
