//! The REST catalog: each operation of an OpenAPI document as a capability.

mod arguments;
mod backend;
mod body;
mod catalog;
mod error;
mod limits;
mod listing;
mod media;
mod openapi;
#[cfg(feature = "rest")]
mod remote;
mod target;

pub use catalog::RestCatalog;
pub use error::RestError;
pub use limits::RestLimits;
pub use openapi::{Audience, OpenApi, RestOperation};
