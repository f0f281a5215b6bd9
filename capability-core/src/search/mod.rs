//! Ranking: BM25F over what one caller may see.
//!
//! A source indexes its [`Document`]s once, as a [`Collection`], and for each request selects those
//! that the caller may see. [`rank`] scores any number of selections together. Its statistics come
//! from the selected documents alone, so hidden ones change no score.
//!
//! ```
//! use capability_core::search::{Collection, Document, rank};
//!
//! let tools: Collection = [
//!     Document::new("bookRoom", "Book a room").description("Reserves a meeting room"),
//!     Document::new("payroll", "Run payroll").description("Reserves funds and pays salaries"),
//! ]
//! .into_iter()
//! .collect();
//!
//! let hits = rank("reserving", &[tools.select(|name| name != "payroll")], 5);
//! assert_eq!(hits.len(), 1);
//! assert_eq!(hits[0].name, "bookRoom");
//! ```

mod bitmap;
mod builder;
mod catalog;
mod collection;
mod corrections;
mod dictionary;
mod doc_set;
mod document;
mod embedding;
mod embeddings;
mod explain;
mod fit;
mod hybrid;
mod idf;
mod learning;
mod lexicon;
mod max_score;
mod packed;
mod pass;
mod plan;
mod postings;
mod prefetch;
mod query;
mod rank;
mod scorer;
mod scores;
mod segment;
mod spellings;
mod strings;
mod sweep;
mod term;
#[cfg(test)]
mod tests;
mod top_k;
mod tuning;
mod vector;
mod word_index;
mod words;

pub(crate) use self::internal::*;
pub use collection::{Collection, Selection};
pub use document::Document;
pub use explain::{MatchExplanation, MatchedField, WordScore};
pub(crate) use learning::stem_of;
pub use query::ExactMatch;
pub use rank::{Hit, rank};

/// The parts of the index that the rail drives. Other crates reach them through `crate::internal`.
pub(crate) mod internal {
    pub use super::catalog::{CatalogIndex, IndexBatch, IndexShard};
    pub use super::collection::tuned_collection;
    pub use super::embedding::{Embedding, Passage};
    pub use super::embeddings::Embeddings;
    pub use super::fit::{MIN_HYBRID_FIT, MIN_WORD_FIT};
    pub use super::hybrid::rank_hybrid;
    pub use super::learning::{WordsByName, query_words, shared_words, stemmed_words};
    pub use super::rank::{RankOptions, Ranking, object_of, rank_with};
    pub use super::tuning::{TextTuning, Tuning};
    pub use super::vector::TermVector;
    pub use super::word_index::WordIndex;
}
