//! A record of the activity log, and the ways to select some.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::store::StoreError;
use crate::{Timestamp, json};

/// A record's place in its organization's log: its time, then a number below 2^63.
pub type ActivityKey = (Timestamp, u64);

/// One search, execution, download or sign-in. It holds no argument, result or secret.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ActivityRecord {
    /// When it began, and what tells it from others of that millisecond.
    pub key: ActivityKey,
    /// The member's lasting id; `None` for the operator.
    pub member_id: Option<String>,
    /// The name that the member had then.
    pub member: Option<String>,
    /// Such as `search`, `execute` or `sign_in`.
    pub operation: String,
    /// The name of the capability.
    pub name: Option<String>,
    /// `ok`, a failure's code, or [`STARTED`](Self::STARTED).
    pub outcome: String,
    /// What no filter reads.
    pub details: ActivityDetails,
    /// What was searched for, where the organization keeps queries.
    pub search: Option<KeptSearch>,
}

/// The part of a record that a store keeps as JSON.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ActivityDetails {
    /// The title that the capability had then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The name of the plugin or connection that held it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plugin: Option<String>,
    /// The version that was served.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
    /// How long it took, in microseconds.
    pub micros: u64,
    /// The id of the request.
    pub request_id: String,
    /// The token, session or agent that it came through.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<String>,
    /// Who tried it out in the member's place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tried_by: Option<String>,
}

/// A query and its matches, which are erased together.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KeptSearch {
    /// The query.
    pub query: String,
    /// The names that it found, the best first.
    pub matches: Vec<String>,
    /// Whether even the best match fitted poorly.
    pub weak: bool,
}

impl KeptSearch {
    /// A search from its parts.
    pub fn new(query: String, matches: Vec<String>, weak: bool) -> Self {
        Self { query, matches, weak }
    }
}

impl ActivityRecord {
    /// The outcome of a call that was recorded before it ran, until its end is recorded too.
    pub const STARTED: &str = "started";

    /// A record of the operator, about no capability.
    pub fn new(key: ActivityKey, operation: &str, outcome: &str) -> Self {
        Self { key, operation: operation.into(), outcome: outcome.into(), ..Self::default() }
    }

    /// The fields after the key, in their order, as text for a table. The last two are JSON.
    pub fn columns(&self) -> [Option<Cow<'_, str>>; 7] {
        [
            self.member_id.as_deref().map(Cow::from),
            self.member.as_deref().map(Cow::from),
            Some(self.operation.as_str().into()),
            self.name.as_deref().map(Cow::from),
            Some(self.outcome.as_str().into()),
            Some(json::to_text(&self.details).into()),
            self.search.as_ref().map(|search| json::to_text(search).into()),
        ]
    }

    /// The record that had these [`columns`](Self::columns).
    ///
    /// # Errors
    ///
    /// [`StoreError::Corrupt`] if its JSON is damaged.
    pub fn from_columns(
        key: ActivityKey,
        columns: [Option<String>; 7],
    ) -> Result<Self, StoreError> {
        let [member_id, member, operation, name, outcome, details, search] = columns;
        let details = serde_json::from_str(&details.unwrap_or_default());
        let search = search.as_deref().map(serde_json::from_str).transpose();
        Ok(Self {
            key,
            member_id,
            member,
            operation: operation.unwrap_or_default(),
            name,
            outcome: outcome.unwrap_or_default(),
            details: details.map_err(StoreError::corrupt)?,
            search: search.map_err(StoreError::corrupt)?,
        })
    }

    /// Whether appending it changes a log that holds `stored` under its key.
    pub(crate) fn replaces(&self, stored: Option<&Self>) -> bool {
        stored.is_none_or(|stored| stored.outcome == Self::STARTED)
    }

    /// The name of the capability, if this is an execution that ran to its end.
    pub fn executed(&self) -> Option<&str> {
        let ran = self.operation == "execute" && matches!(self.outcome.as_str(), "ok" | "error");
        self.name.as_deref().filter(|_| ran)
    }

    /// The member's id, unless someone else tried it out in their place.
    pub fn own_member_id(&self) -> Option<&str> {
        self.member_id.as_deref().filter(|_| self.details.tried_by.is_none())
    }
}

/// Which records to read. The default admits all of them, and so does each text that is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ActivityFilter {
    /// Those from this time on.
    pub since: Timestamp,
    /// Those whose keys are below this one.
    pub before: Option<ActivityKey>,
    /// Those of the member with this lasting id.
    pub member_id: String,
    /// Not those of the members with these lasting ids. An empty one stands for the operator.
    pub except_member_ids: Vec<String>,
    /// Those of a member who had this name then.
    pub member: String,
    /// Those of this operation.
    pub operation: String,
    /// Those about a capability whose name starts with this.
    pub name_prefix: String,
    /// Those whose outcome is not `ok`.
    pub refused: bool,
}

impl ActivityFilter {
    /// [`except_member_ids`](Self::except_member_ids) as a JSON array, to bind as one value.
    pub fn except_member_ids_json(&self) -> String {
        json::to_text(&self.except_member_ids)
    }

    /// Whether it selects a record.
    pub fn admits(&self, record: &ActivityRecord) -> bool {
        let fits = |wanted: &str, found: Option<&str>| wanted.is_empty() || found == Some(wanted);
        let member_id = record.member_id.as_deref().unwrap_or_default();
        record.key.0 >= self.since
            && self.except_member_ids.iter().all(|id| id != member_id)
            && self.before.is_none_or(|before| record.key < before)
            && fits(&self.member_id, record.member_id.as_deref())
            && fits(&self.member, record.member.as_deref())
            && fits(&self.operation, Some(&record.operation))
            && record.name.as_deref().unwrap_or_default().starts_with(&self.name_prefix)
            && !(self.refused && record.outcome == "ok")
    }
}

/// Which kept searches to erase. Closed, because a store must honour every case.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum QueryErasure {
    /// All of them. There may be millions, so a store lets other writers in while it works.
    All,
    /// Those of the member with this lasting id.
    ByMember(String),
    /// Those that found the capability with this name, and so may quote its text.
    ThatFound(String),
}

impl QueryErasure {
    /// Whether a record has a search that must go.
    pub fn covers(&self, record: &ActivityRecord) -> bool {
        record.search.as_ref().is_some_and(|search| match self {
            Self::All => true,
            Self::ByMember(id) => record.member_id.as_ref() == Some(id),
            Self::ThatFound(name) => search.matches.contains(name),
        })
    }

    /// What the JSON in a record's last [column](ActivityRecord::columns) holds if it found `name`.
    pub fn quoted(name: &str) -> String {
        json::to_text(&name)
    }
}
