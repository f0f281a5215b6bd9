//! Reports one call to the activity log, the observers and metrics, however it ends.

use std::time::Instant;

use capability_core::store::{ActivityKey, ActivityRecord, KeptSearch};
use capability_core::{Caller, Execution, Failure, FailureCode, Name, SearchResult};

use super::Rail;
use crate::recorder::Pending;
use crate::titles::Titles;
use crate::{Activity, Description, Effect, Operation, Outcome, View};

/// An agent may send anything as a name, and no real one is longer.
const NAME_BYTES: usize = 1024;
/// How much of a query the log keeps.
const KEPT_QUERY_BYTES: usize = 1024;

/// Reports when dropped, so that a cancelled execution, which may have run, is on record too.
pub(super) struct Report<'a> {
    rail: &'a Rail,
    operation: Operation,
    who: Who<'a>,
    key: ActivityKey,
    began: Instant,
    query: Option<&'a str>,
    names: Vec<String>,
    /// Whether the first of the names is fit for the log, as that of a capability.
    has_name: bool,
    weak: bool,
    version: Option<u32>,
    outcome: Outcome,
}

#[derive(Clone, Copy)]
enum Who<'a> {
    Admitted(&'a View),
    Refused(&'a Caller),
}

impl<'a> Report<'a> {
    pub(super) fn in_view(rail: &'a Rail, operation: Operation, view: &'a View) -> Self {
        Self::begin(rail, operation, Who::Admitted(view))
    }

    /// For a call that was refused before its view was opened.
    pub(super) fn of_caller(rail: &'a Rail, operation: Operation, caller: &'a Caller) -> Self {
        Self::begin(rail, operation, Who::Refused(caller))
    }

    fn begin(rail: &'a Rail, operation: Operation, who: Who<'a>) -> Self {
        Self {
            rail,
            operation,
            who,
            key: rail.library().recorder().new_key(),
            began: Instant::now(),
            query: None,
            names: Vec::new(),
            has_name: false,
            weak: false,
            version: None,
            outcome: Outcome::Cancelled,
        }
    }

    pub(super) fn of_query(mut self, query: &'a str) -> Self {
        self.query = Some(&query[..query.floor_char_boundary(self.rail.0.limits.query_bytes)]);
        self
    }

    /// Until it resolves, only a well-formed name is logged: an agent may send a secret by mistake.
    pub(super) fn of_name(mut self, name: &str) -> Self {
        self.has_name = is_shaped_like_a_name(name);
        self.names.push(name[..name.floor_char_boundary(NAME_BYTES)].to_owned());
        self
    }

    /// The name of a link is its URI, which may hold a signature.
    pub(super) fn resolved(&mut self, description: &Description) {
        self.has_name = description.kind != Description::LINK;
    }

    /// Writes the record of a call that may change something, so that no crash can hide it.
    pub(super) async fn before_running(&self, effect: Effect) -> Result<(), Failure> {
        let recorder = self.rail.library().recorder();
        if effect == Effect::ReadOnly || self.operation != Operation::Execute || !recorder.is_on() {
            return Ok(());
        }
        let activity = self.activity();
        let org = activity.org.clone();
        let mut record = activity.into_record(self.key.1);
        record.outcome = ActivityRecord::STARTED.into();
        if recorder.write_now(&org, record).await {
            return Ok(());
        }
        let message = "This call may change something, and the activity log cannot be written.";
        Err(Failure::new(FailureCode::StoreUnavailable, message))
    }

    pub(super) fn found(mut self, result: &SearchResult) {
        if !self.rail.0.observers.is_empty() || self.keeps_queries() {
            self.names = result.matches.iter().map(|found| found.name.clone()).collect();
        }
        self.weak = result.weak;
        self.outcome = Outcome::Ok;
    }

    pub(super) fn executed(mut self, execution: &Execution) {
        self.version = execution.version();
        self.outcome = if execution.is_error() { Outcome::Error } else { Outcome::Ok };
    }

    pub(super) fn refused(mut self, failure: &Failure) {
        self.outcome = Outcome::Failed(failure.code);
    }

    fn keeps_queries(&self) -> bool {
        matches!(self.who, Who::Admitted(view) if view.catalog().settings().keep_queries)
    }

    /// All but the names and the query.
    fn activity(&self) -> Activity {
        let mut activity = match self.who {
            Who::Admitted(view) => Activity::of(view.principal(), self.operation, self.key),
            Who::Refused(caller) => Activity::of_caller(caller, self.operation, self.key),
        };
        activity.name = self.names.first().filter(|_| self.has_name).cloned();
        if let (Who::Admitted(view), Some(name)) = (self.who, &activity.name) {
            let titles = Titles::of(view.catalog(), name);
            activity.title = titles.title;
            activity.plugin = titles.plugin;
        }
        activity.version = self.version;
        activity.outcome = self.outcome;
        activity.duration = self.began.elapsed();
        activity
    }

    fn log(&self, view: &View, mut activity: Activity) {
        let matches = std::mem::take(&mut activity.names);
        let mut record = activity.into_record(self.key.1);
        if let Some(query) = self.query
            && self.outcome == Outcome::Ok
            && self.keeps_queries()
        {
            let query = query[..query.floor_char_boundary(KEPT_QUERY_BYTES)].to_owned();
            record.search = Some(KeptSearch::new(query, matches, self.weak));
        }
        let pending = Pending { record, revision: view.revision() };
        self.rail.library().recorder().write_later(&view.principal().org, pending);
    }

    /// It takes a read of the store to tell a former member from a stranger.
    fn log_denial(&self, caller: &Caller) {
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let library = self.rail.library().clone();
        let caller = caller.clone();
        let operation = self.operation;
        let logging = async move { library.log_denial(&caller, operation).await };
        self.rail.0.calls.spawn_on(logging, &runtime);
    }
}

fn is_shaped_like_a_name(name: &str) -> bool {
    let is_plain = |letter: char| letter.is_alphanumeric() || "_-:./".contains(letter);
    if name.len() > NAME_BYTES || !name.chars().all(is_plain) {
        return false;
    }
    // Any word could be an operation's id, and so could a password.
    name.parse::<Name>().is_ok_and(|name| !matches!(name, Name::Operation(_)))
}

impl Drop for Report<'_> {
    fn drop(&mut self) {
        let operation: &str = self.operation.into();
        tracing::Span::current().record("outcome", self.outcome.as_str());
        metrics::counter!("capability_calls_total", "operation" => operation, "outcome" => self.outcome.as_str()).increment(1);
        metrics::histogram!("capability_call_seconds", "operation" => operation)
            .record(self.began.elapsed());
        if self.rail.0.observers.is_empty() && !self.rail.library().recorder().is_on() {
            return;
        }
        let mut activity = self.activity();
        if self.has_name || self.operation == Operation::Search {
            activity.names = std::mem::take(&mut self.names);
        }
        self.rail.0.observers.tell(&activity, self.query);
        match self.who {
            Who::Admitted(view) => self.log(view, activity),
            Who::Refused(caller) if self.outcome == Outcome::Failed(FailureCode::PolicyBlocked) => {
                self.log_denial(caller);
            }
            // The store is away, so nothing says who this is.
            Who::Refused(_) => {}
        }
    }
}
