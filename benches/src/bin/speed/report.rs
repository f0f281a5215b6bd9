//! The measurements, as text and as JSON.

use std::fmt;

use serde_json::{Map, Value, json};

use crate::changes::Changes;
use crate::hybrid::Hybrid;
use crate::over_http::Http;
use crate::ranking::Case;
use crate::start::Start;
use crate::targets::{self, Target};

#[derive(Default)]
pub(crate) struct Report {
    pub(crate) cases: Vec<Case>,
    pub(crate) starts: Vec<Start>,
    pub(crate) changes: Vec<Changes>,
    pub(crate) http: Option<Http>,
    pub(crate) hybrid: Option<Hybrid>,
}

impl Report {
    pub(crate) fn to_json(&self) -> Value {
        let case = |case: &Case| {
            let seconds = columns(case).map(|(name, value)| (name.into(), value.into()));
            json!({
                "size": case.size,
                "case": case.scenario.to_string(),
                "seconds": Map::from_iter(seconds),
                "leadOverTantivy": case.lead_over_tantivy(&case.ranking, 0.5),
                "leadOverTantivyP99": case.lead_over_tantivy(&case.ranking, 0.99),
                "tantivyMethod": method_of(case),
            })
        };
        json!({
            "ratios": targets::of(self),
            "cases": self.cases.iter().map(case).collect::<Vec<_>>(),
            "starts": self.starts,
            "changes": self.changes,
            "http": self.http,
            "hybrid": self.hybrid,
        })
    }

    fn write_cases(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<34}", "p50, in µs")?;
        for (name, _) in self.cases.iter().take(1).flat_map(columns) {
            write!(f, "{name:>13}")?;
        }
        writeln!(f, "{:>7}  tantivy's fastest", "lead")?;
        for case in &self.cases {
            write!(f, "{:>7} {:<26}", case.size, case.scenario)?;
            for (_, seconds) in columns(case) {
                match seconds.is_nan() {
                    true => write!(f, "{:>13}", "")?,
                    false => write!(f, "{:>13.1}", seconds * 1e6)?,
                }
            }
            writeln!(
                f,
                "{:>7.1}  {}",
                case.lead_over_tantivy(&case.ranking, 0.5),
                method_of(case)
            )?;
        }
        writeln!(f)
    }
}

fn method_of(case: &Case) -> String {
    let method = case.fastest_method();
    method
        .map(|it| format!("{:?}, {:?}", it.fields, it.strategy).to_lowercase())
        .unwrap_or_default()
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
        self.write_cases(f)?;
        for Start { size, first_search, resident, peak, tantivy_separate, tantivy_fused } in
            &self.starts
        {
            writeln!(
                f,
                "{size:>7}: first search {first_search:.2} s; {resident:.0} bytes each, {peak:.0} at the peak; \
                 tantivy's index {tantivy_separate:.0}, or {tantivy_fused:.0} fused"
            )?;
        }
        for Changes { size, seeing_a_publish, seeing_a_revoke, next_search } in &self.changes {
            let [publish, revoke, next] =
                [seeing_a_publish, seeing_a_revoke, next_search].map(|seconds| seconds * 1e3);
            writeln!(
                f,
                "{size:>7}: seeing a publish {publish:.2} ms, a revoke {revoke:.2}; \
                 the others' next search {next:.3}"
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
        for Target { name, measured, target, met, cases, cases_met } in targets::of(self) {
            let verdict = match met {
                true => "met".to_owned(),
                false if cases == 0 => "not measured".to_owned(),
                false => format!("MISSED in {} of {cases}", cases - cases_met),
            };
            writeln!(f, "{name:<74} {measured:>8.2}  target {target:<5} {verdict}")?;
        }
        Ok(())
    }
}
