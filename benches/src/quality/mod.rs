//! Ranking quality on labelled sets.

mod measures;
mod set;

use std::collections::HashMap;

use anyhow::{Context, Result};
use capability_rail::{Rail, SearchRequest};

pub use self::measures::Measures;
pub use self::set::{LabelledSet, Query};
use crate::peers::openwork;
use crate::peers::tantivy::{Strategy, Tantivy};
use crate::{admin, publish};

const DEPTH: usize = 10;

/// Publishes a set's rows as the skills of one plugin, and returns each name's row.
pub async fn load(rail: &Rail, set: &LabelledSet) -> Result<HashMap<String, usize>> {
    let caller = admin();
    let names = rail.library().write(&caller, |tx| {
        let plugin = tx.add_plugin("catalog", "")?;
        let rows = set.rows.iter().enumerate();
        rows.map(|(n, row)| Ok((publish(tx, &plugin, n, row)?.name().to_string(), n))).collect()
    });
    Ok(names.await?)
}

/// Measures a rail that [`load`] has filled.
pub async fn of_rail(
    rail: &Rail,
    set: &LabelledSet,
    row_of: &HashMap<String, usize>,
) -> Result<Measures> {
    let mut all = Vec::new();
    for query in &set.queries {
        let result = rail.search(&admin(), SearchRequest::new(&query.text).limit(DEPTH)).await;
        let result = result.with_context(|| format!("the query {:?} was refused", query.id))?;
        // Beside matches, a hint means that part of the ranking failed.
        if let Some(hint) = result.hint.filter(|_| !result.matches.is_empty()) {
            anyhow::bail!("the query {:?} was answered in part: {hint}", query.id);
        }
        let ranked: Vec<_> =
            result.matches.iter().filter_map(|it| row_of.get(&it.name).copied()).collect();
        all.push(Measures::of(&ranked, &query.gains));
    }
    Ok(Measures::mean(&all))
}

/// Measures OpenWork's scorer.
pub fn of_openwork(set: &LabelledSet) -> Measures {
    let measure = |query: &Query| {
        Measures::of(&openwork::search(&set.rows, |_| true, &query.text, DEPTH), &query.gains)
    };
    Measures::mean(&set.queries.iter().map(measure).collect::<Vec<_>>())
}

/// Measures tantivy.
pub fn of_tantivy(set: &LabelledSet) -> Result<Measures> {
    let mut index = Tantivy::build(&set.rows, |_| true)?;
    let all = set.queries.iter().map(|query| {
        let ranked = index.search(&query.text, false, Strategy::Exhaustive, DEPTH)?;
        Ok(Measures::of(&ranked, &query.gains))
    });
    Ok(Measures::mean(&all.collect::<Result<Vec<_>>>()?))
}
