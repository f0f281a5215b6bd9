//! The measurements, and how they stand against the targets.

use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};

use crate::MIDDLE;
use crate::hybrid::Hybrid;
use crate::over_http::Http;
use crate::ranking::Case;
use crate::start::Start;

#[derive(Default)]
pub(crate) struct Report {
    pub(crate) cases: Vec<Case>,
    pub(crate) starts: Vec<Start>,
    pub(crate) http: Option<Http>,
    pub(crate) hybrid: Option<Hybrid>,
}

/// What was not measured is not a number, and is not met.
#[derive(Serialize)]
struct Ratio {
    name: String,
    measured: f64,
    target: f64,
    met: bool,
}

fn at_least(name: &str, target: f64, all: impl IntoIterator<Item = f64>) -> Ratio {
    let measured = all.into_iter().fold(f64::NAN, f64::min);
    Ratio { name: name.into(), measured, target, met: measured >= target }
}

fn at_most(name: &str, target: f64, all: impl IntoIterator<Item = f64>) -> Ratio {
    let measured = all.into_iter().fold(f64::NAN, f64::max);
    Ratio { name: name.into(), measured, target, met: measured <= target }
}

impl Report {
    /// Each is the worst of the cases that it covers.
    fn ratios(&self) -> Vec<Ratio> {
        let (cases, start) = (|| self.cases.iter(), self.starts.last());
        let size = start.map_or(0, |it| it.size);
        let whole = cases()
            .filter(|it| it.size == size)
            .map(|it| it.lead_over_tantivy(&it.whole_search, 0.5));
        let memory = self
            .starts
            .iter()
            .filter(|it| it.size >= MIDDLE)
            .map(|it| it.bytes_per_capability / 1000.0);
        let seeing = start.map(|it| it.first_search / it.seeing_a_publish.max(it.seeing_a_revoke));
        vec![
            at_least(
                "ranking p50, times faster than tantivy",
                3.0,
                cases().map(|it| it.lead_over_tantivy(&it.ranking, 0.5)),
            ),
            at_least(
                "ranking p99, times faster than tantivy",
                2.0,
                cases().map(|it| it.lead_over_tantivy(&it.ranking, 0.99)),
            ),
            at_least(
                "ranking p50, times faster than SQLite FTS5",
                25.0,
                cases().map(|it| it.lead_over(&it.fts5)),
            ),
            at_least(
                "ranking p50, times faster than OpenWork's scorer",
                200.0,
                cases().map(|it| it.lead_over(&it.openwork)),
            ),
            at_least(
                &format!("whole search at {size}, times faster than tantivy's ranking"),
                1.0,
                whole,
            ),
            at_least(
                "HTTP at 10000, share of a canned tool's requests a second",
                0.6,
                self.http.iter().map(|it| it.search / it.canned),
            ),
            at_most("resident KB a capability, from 10000 up", 2.5, memory),
            at_least(
                &format!("first search at {size}, times sooner than tantivy's build"),
                10.0,
                start.map(|it| it.tantivy_build / it.first_search),
            ),
            at_least(
                &format!("seeing one change at {size}, times sooner than a cold start"),
                200.0,
                seeing,
            ),
            at_most(
                "hybrid search at 10000, times the embedding of its query",
                1.3,
                self.hybrid.iter().map(|it| it.search / it.embedding),
            ),
        ]
    }

    pub(crate) fn to_json(&self) -> Value {
        let case = |it: &Case| {
            let seconds = serde_json::Map::from_iter(
                columns(it).map(|(name, value)| (name.into(), value.into())),
            );
            json!({"size": it.size, "case": it.label, "seconds": seconds})
        };
        let cases: Vec<_> = self.cases.iter().map(case).collect();
        json!({"ratios": self.ratios(), "cases": cases, "starts": self.starts, "http": self.http, "hybrid": self.hybrid})
    }
}

fn columns(case: &Case) -> [(&'static str, f64); 7] {
    [
        ("ranking", case.ranking.quantile(0.5)),
        ("p99", case.ranking.quantile(0.99)),
        ("whole search", case.whole_search.quantile(0.5)),
        ("tantivy", case.tantivy(0.5)),
        ("tantivy p99", case.tantivy(0.99)),
        ("FTS5", case.fts5.quantile(0.5)),
        ("OpenWork", case.openwork.quantile(0.5)),
    ]
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<21}", "p50, in µs")?;
        self.cases
            .iter()
            .take(1)
            .flat_map(columns)
            .try_for_each(|(name, _)| write!(f, "{name:>13}"))?;
        for case in &self.cases {
            write!(f, "\n{:>6} {:<14}", case.size, case.label)?;
            columns(case)
                .iter()
                .try_for_each(|(_, seconds)| write!(f, "{:>13.1}", seconds * 1e6))?;
        }
        writeln!(f, "\n")?;
        for it in &self.starts {
            let [first, build, publish, revoke] =
                [it.first_search, it.tantivy_build, it.seeing_a_publish, it.seeing_a_revoke]
                    .map(|seconds| seconds * 1e3);
            write!(
                f,
                "{:>6}: first search {first:.0} ms (tantivy builds in {build:.0}); ",
                it.size
            )?;
            writeln!(
                f,
                "publish {publish:.2} ms; revoke {revoke:.2} ms; {:.0} bytes each",
                it.bytes_per_capability
            )?;
        }
        if let Some(Http { search, canned }) = self.http {
            writeln!(f, "HTTP: {search:.0} searches a second, and {canned:.0} canned results")?;
        }
        if let Some(Hybrid { search, embedding }) = self.hybrid {
            writeln!(
                f,
                "Hybrid: {:.2} ms, of which embedding {:.2}",
                search * 1e3,
                embedding * 1e3
            )?;
        }
        writeln!(f)?;
        self.ratios().iter().try_for_each(|Ratio { name, measured, target, met }| {
            let verdict = if *met {
                "met"
            } else if measured.is_nan() {
                "not measured"
            } else {
                "MISSED"
            };
            writeln!(f, "{name:<62} {measured:>8.2}  target {target:<5} {verdict}")
        })
    }
}
