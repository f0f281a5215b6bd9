//! Integration tests, in one binary to save link time.

#![allow(clippy::unwrap_used, reason = "helpers of tests may panic")]

#[cfg(feature = "git")]
mod git;
