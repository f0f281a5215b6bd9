//! Kept searches, each with the execution that it led to.
//!
//! They are paired as the log is read, since a search and its execution may reach two replicas.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use capability_core::store::{ActivityFilter, ActivityRecord, Day, KeptSearch};
use capability_core::{Error, Timestamp, Uid};
use schemars::JsonSchema;
use serde::Serialize;

use super::first_day;
use crate::View;
use crate::admin::Admin;

const MAX_RECORDS: usize = 100_000;
/// So that one member's flood leaves room for the others.
const MAX_RECORDS_PER_MEMBER: usize = 4000;
const RECORDS_PER_READ: usize = 2000;
/// How long after a search an execution can be its result.
const WINDOW: Duration = Duration::from_secs(10 * 60);
/// The same for a capability that the search did not find. Agents retry within seconds, so what
/// runs later belongs to another task.
const RETRY_WINDOW: Duration = Duration::from_secs(2 * 60);
/// How many later executions are looked through for one of a search's matches.
const EXECUTIONS_AHEAD: usize = 8;
/// How many searches can lie between one that found nothing to run and what was run in the end.
const MAX_RETRIES: usize = 2;

/// A member's search that led to an execution.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct FollowedSearch {
    /// When they searched.
    pub at: Timestamp,
    /// Their lasting id.
    pub member: Uid,
    /// What they searched for.
    pub query: String,
    /// The name of the capability that then ran.
    pub name: String,
}

pub(super) struct PastSearch {
    pub(super) at: Timestamp,
    /// The lasting id and the name; `None` for the operator.
    pub(super) member: Option<(Uid, String)>,
    pub(super) kept: KeptSearch,
    /// The first of its matches that ran, or else what ran next.
    pub(super) led_to: Option<String>,
}

impl Admin {
    /// The searches that led to an execution: of a match within ten minutes, or of anything else
    /// within two. Newest first, among the newest 100,000 records, of which at most 4,000 are one
    /// member's. There are none unless queries are kept. For admins.
    pub async fn followed_searches(&self) -> Result<Vec<FollowedSearch>, Error> {
        let view = self.activity_view().await?;
        let searches = past_searches(&view, first_day(&view, None)?).await?;
        let followed = searches.into_iter().filter_map(|search| {
            let (member, _) = search.member?;
            let name = search.led_to?;
            Some(FollowedSearch { at: search.at, member, query: search.kept.query, name })
        });
        Ok(followed.collect())
    }
}

/// Newest first, and without admins' trials.
pub(super) async fn past_searches(view: &View, since: Day) -> Result<Vec<PastSearch>, Error> {
    let mut searches = Vec::new();
    if !view.catalog().settings().keep_queries {
        return Ok(searches);
    }
    let store = view.library().store();
    let mut filter = ActivityFilter::default();
    filter.since = since.start();
    let mut sequels = HashMap::<String, Sequel>::new();
    for _ in 0..MAX_RECORDS / RECORDS_PER_READ {
        let records = store.activity(&view.principal().org, &filter, RECORDS_PER_READ).await?;
        let Some(last) = records.last() else { break };
        filter.before = Some(last.key);
        for record in records {
            let member_id = record.member_id.clone().unwrap_or_default();
            let sequel = sequels.entry(member_id.clone()).or_default();
            sequel.records += 1;
            if sequel.records == MAX_RECORDS_PER_MEMBER {
                filter.except_member_ids.push(member_id);
            }
            if sequel.records <= MAX_RECORDS_PER_MEMBER && record.details.tried_by.is_none() {
                searches.extend(sequel.precede(record));
            }
        }
    }
    Ok(searches)
}

/// What one member did after the point that the reading has come back to.
#[derive(Default)]
struct Sequel {
    /// The earliest first.
    executions: VecDeque<(Timestamp, String)>,
    /// How many searches came before the earliest.
    searches: usize,
    /// How many of their records were read.
    records: usize,
}

impl Sequel {
    /// Takes the member's next older record, and gives it back if it is a kept search.
    fn precede(&mut self, record: ActivityRecord) -> Option<PastSearch> {
        let (at, _) = record.key;
        if let Some(name) = record.executed() {
            self.executions.push_front((at, name.into()));
            self.executions.truncate(EXECUTIONS_AHEAD);
            self.searches = 0;
        }
        let kept = record.search.filter(|kept| kept.query.trim() != "*")?;
        self.executions.retain(|(executed_at, _)| *executed_at <= at.plus(WINDOW));
        let chosen = self.executions.iter().find(|(_, name)| kept.matches.contains(name));
        let next = self.executions.front().filter(|(executed_at, _)| {
            self.searches <= MAX_RETRIES && *executed_at <= at.plus(RETRY_WINDOW)
        });
        let led_to = chosen.or(next).map(|(_, name)| name.clone());
        self.searches += 1;
        let uid = record.member_id.and_then(|id| id.parse().ok());
        Some(PastSearch { at, member: uid.zip(record.member), kept, led_to })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a search with these matches led to `leave`, which ran so much later.
    fn is_followed(matches: &[&str], seconds: i64) -> bool {
        let mut execution = ActivityRecord::default();
        execution.key.0 = Timestamp::from_millis(seconds * 1000);
        execution.operation = "execute".into();
        execution.outcome = "ok".into();
        execution.name = Some("leave".into());
        let matches = matches.iter().copied().map(String::from).collect();
        let mut search = ActivityRecord::default();
        search.key.0 = Timestamp::from_millis(0);
        search.search = Some(KeptSearch::new("vacation".into(), matches, false));
        let mut sequel = Sequel::default();
        sequel.precede(execution);
        sequel.precede(search).is_some_and(|search| search.led_to.is_some())
    }

    #[test]
    fn a_search_that_missed_is_not_paired_with_a_later_task() {
        assert_eq!([120, 121].map(|seconds| is_followed(&[], seconds)), [true, false]);
        assert_eq!([600, 601].map(|seconds| is_followed(&["leave"], seconds)), [true, false]);
    }
}
