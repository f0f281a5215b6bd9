//! The arguments and results of the two tools, as they are written on the wire.

mod failure;
mod request;
mod result;
mod status;

pub use failure::{Failure, FailureCode};
pub use request::{ExecuteRequest, SearchRequest, SearchType};
pub use result::{Execution, Match, Placement, PluginSummary, SearchResult};
pub use status::{Action, ActionType, Readiness, Status};
