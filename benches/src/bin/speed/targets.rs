//! How the measurements stand against the targets.

use serde::Serialize;

use crate::fixture::Words;
use crate::people::Who;
use crate::ranking::Case;
use crate::report::Report;
use crate::{LARGE, MIDDLE};

/// The worst of the cases that a target covers. What was not measured is not a number, and is not met.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Target {
    pub(crate) name: String,
    pub(crate) measured: f64,
    pub(crate) target: f64,
    pub(crate) met: bool,
    pub(crate) cases: usize,
    pub(crate) cases_met: usize,
}

fn at_least(name: &str, target: f64, all: impl IntoIterator<Item = f64>) -> Target {
    judged(name, target, all, f64::min, |measured| measured >= target)
}

fn at_most(name: &str, target: f64, all: impl IntoIterator<Item = f64>) -> Target {
    judged(name, target, all, f64::max, |measured| measured <= target)
}

fn judged(
    name: &str,
    target: f64,
    all: impl IntoIterator<Item = f64>,
    worse: fn(f64, f64) -> f64,
    meets: impl Fn(f64) -> bool,
) -> Target {
    let all: Vec<f64> = all.into_iter().filter(|measured| !measured.is_nan()).collect();
    let measured = all.iter().copied().fold(f64::NAN, worse);
    let cases_met = all.iter().filter(|measured| meets(**measured)).count();
    Target {
        name: name.into(),
        measured,
        target,
        met: meets(measured),
        cases: all.len(),
        cases_met,
    }
}

pub(crate) fn of(report: &Report) -> Vec<Target> {
    let cases = || report.cases.iter();
    let is_large = |case: &&Case| case.size >= LARGE;
    let is_long = |case: &&Case| case.scenario.words == Words::Long;
    let is_of_members = |case: &&Case| case.scenario.who != Who::Admin;
    let lead = |case: &Case| case.lead_over_tantivy(&case.ranking, 0.5);
    let starts = || report.starts.iter().filter(|start| start.size >= LARGE);
    vec![
        at_least("ranking p50, times faster than tantivy", 5.0, cases().map(lead)),
        at_least(
            "the same at p99",
            3.0,
            cases().map(|case| case.lead_over_tantivy(&case.ranking, 0.99)),
        ),
        at_least(
            &format!("p50 of long queries, from {LARGE} up"),
            10.0,
            cases().filter(is_large).filter(is_long).map(lead),
        ),
        at_least("p50 of members who see a tenth", 10.0, cases().filter(is_of_members).map(lead)),
        at_least(
            "ranking p50, times faster than SQLite FTS5",
            25.0,
            cases().map(|case| case.ranking.lead_over(&case.fts5, 0.5)),
        ),
        at_least(
            "ranking p50, times faster than OpenWork's scorer",
            500.0,
            cases().map(|case| case.ranking.lead_over(&case.openwork, 0.5)),
        ),
        at_least(
            &format!("members' whole search from {LARGE} up, times faster than tantivy's ranking"),
            2.0,
            (cases().filter(is_large).filter(is_of_members))
                .map(|case| case.lead_over_tantivy(&case.whole_search, 0.5)),
        ),
        at_least(
            &format!("HTTP at {MIDDLE}, share of a canned tool's requests a second"),
            0.65,
            report.http.iter().map(|http| http.search / http.canned),
        ),
        at_most(
            &format!("resident KB a capability, from {LARGE} up"),
            1.8,
            starts().map(|start| start.resident / 1000.0),
        ),
        at_most(
            "peak while loading, times the resident memory",
            1.3,
            starts().map(|start| start.peak / start.resident),
        ),
        at_most(
            &format!("hybrid search at {LARGE}, times the embedding of its query"),
            1.5,
            report.hybrid.iter().map(|hybrid| hybrid.search / hybrid.embedding),
        ),
    ]
}
