//! What the commit log says about a commit.

use serde::{Deserialize, Serialize};

use crate::store::{LogEntry, StoreError};
use crate::{CommitId, Principal, Timestamp};

/// One change within a commit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// What was done, such as `grant` or `publish`.
    pub action: String,
    /// What it was done to.
    pub what: String,
}

/// Who changed what, and when.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LoggedCommit {
    /// The organization's revision after it.
    pub revision: u64,
    /// Its id.
    pub commit: CommitId,
    /// When it was made.
    pub at: Timestamp,
    /// `operator` or `member:<id>`.
    pub actor: String,
    /// Its changes, in order.
    pub events: Vec<Event>,
}

impl TryFrom<LogEntry> for LoggedCommit {
    type Error = StoreError;

    fn try_from(entry: LogEntry) -> Result<Self, StoreError> {
        let LogEntry { head, at, actor, summary } = entry;
        let events = serde_json::from_str(&summary).map_err(StoreError::corrupt)?;
        Ok(Self { revision: head.sequence, commit: head.commit, at, actor, events })
    }
}

pub(super) fn actor(who: &Principal) -> String {
    who.member.as_ref().map_or("operator".into(), |id| format!("member:{id}"))
}

pub(super) fn summary(events: Vec<Event>) -> String {
    crate::json::to_text(&events)
}
