//! Other search engines, given the same fields and filter. Each returns row numbers, best first.

pub mod fts5;
pub mod openwork;
pub mod tantivy;

/// The weights of title, description and body in the BM25 peers.
const FIELD_WEIGHTS: [f32; 3] = [1.0, 1.0, 0.3];
