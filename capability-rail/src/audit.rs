//! What the rail tells the host about each search and execution.

use capability_core::{MemberId, OrgId, Timestamp};
use serde::Serialize;

/// Hears of every search and execution, refused ones too. A closure is one.
pub trait Observer: Send + Sync + 'static {
    /// Called before the answer is returned, so it must not block for long.
    fn observe(&self, activity: &Activity);

    /// Whether to include the text of queries, which may be a user's whole task.
    fn wants_query_text(&self) -> bool {
        false
    }
}

impl<F: Fn(&Activity) + Send + Sync + 'static> Observer for F {
    fn observe(&self, activity: &Activity) {
        self(activity);
    }
}

/// One of the two tools.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Operation {
    /// `search_capabilities`.
    Search,
    /// `execute_capability`.
    Execute,
}

impl Operation {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Search => "search",
            Self::Execute => "execute",
        }
    }
}

/// One search or execution. It never holds arguments or results.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Activity {
    /// When it ended.
    pub at: Timestamp,
    /// The caller's organization.
    pub org: OrgId,
    /// The member; `None` for the operator, and for a credential that belongs to no member.
    pub caller: Option<MemberId>,
    /// What was asked.
    pub operation: Operation,
    /// The names that a search returned, or the one that was to be executed.
    pub names: Vec<String>,
    /// The version that was served.
    pub version: Option<u32>,
    /// `ok`, `error` when the capability ran and reported one, `cancelled`, or a failure's code.
    pub outcome: String,
    /// The query, if the observer [wants it](Observer::wants_query_text).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
}
