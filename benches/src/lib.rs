//! What the benchmarks share: catalogs loaded through the public API, the peers that they are
//! measured against, and the measures.
//!
//! ```
//! use capability_benches::Row;
//! use capability_benches::peers::openwork;
//!
//! let rows = [Row::new("greet", "Say hello", ""), Row::new("translate", "Change language", "")];
//! assert_eq!(openwork::search(&rows, |_| true, "transl", 5), [1]);
//! ```

mod catalog;
pub mod http;
mod measure;
mod model;
pub mod peers;
pub mod quality;
mod texts;

pub use catalog::{ORG, Row, admin, publish};
pub use measure::{Samples, memory_of, timed};
pub use model::open_model;
pub use texts::{Length, Texts, with_typo};
