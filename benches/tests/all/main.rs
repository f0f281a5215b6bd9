//! The benchmarks' own checks.

#![cfg(test)]

mod floors;
mod peers;
mod sets;
