//! Each engine's measures on a set, one for each query.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use capability_rail::internal::stemmed_words;
use capability_rail::store::MemoryStore;
use capability_rail::{Error, Library, Rail, SearchRequest};

use super::{DEPTH, KeptVectors, LabelledSet, Measures, Query};
use crate::peers::bm25f::Bm25f;
use crate::peers::openwork;
use crate::peers::tantivy::{Fields, Method, Strategy, Tantivy};
use crate::{Row, admin, publish};

/// The best of a grid of twenty, on the four public sets.
const TANTIVY_WEIGHTS: [f32; 3] = [0.75, 1.0, 0.3];

/// A set's rows as the skills of one plugin, behind the public API.
#[derive(Debug, Clone)]
pub struct Published {
    pub(super) rail: Rail,
    /// Each row's name.
    pub(super) names: Vec<String>,
}

impl Published {
    /// Publishes the rows.
    pub async fn new(set: &LabelledSet) -> Result<Self> {
        let library = Library::new(MemoryStore::new());
        let caller = admin();
        let names = library.write(&caller, |tx| {
            let plugin = tx.add_plugin("catalog", "")?;
            let rows = set.rows.iter().enumerate();
            rows.map(|(number, row)| Ok(publish(tx, &plugin, number, row)?.name().to_string()))
                .collect::<Result<Vec<String>, Error>>()
        });
        let names = names.await?;
        Ok(Self { names, rail: Rail::new(library) })
    }

    /// The same library, ranked with a model.
    pub async fn with_model(&self, model: &Arc<KeptVectors>) -> Result<Self> {
        let builder = Rail::builder(self.rail.library().clone()).embedder(model.clone());
        let rail = builder.embedder_deadline(Duration::from_secs(300)).build();
        rail.embed(&admin(), |_| ()).await?;
        Ok(Self { rail, names: self.names.clone() })
    }

    /// Searches for each query.
    pub async fn measure(&self, queries: &[Query]) -> Result<Vec<Measures>> {
        let row_of: HashMap<&String, usize> = self.names.iter().zip(0..).collect();
        let caller = admin();
        let mut all = Vec::new();
        for query in queries {
            let result =
                self.rail.search(&caller, SearchRequest::new(&query.text).limit(DEPTH)).await;
            let result = result.with_context(|| format!("the query {:?} was refused", query.id))?;
            // Beside good matches, a hint means that part of the ranking failed.
            if let Some(hint) = result.hint.filter(|_| !result.weak) {
                anyhow::bail!("the query {:?} was answered in part: {hint}", query.id);
            }
            let rows = result.matches.iter().filter_map(|found| row_of.get(&found.name).copied());
            all.push(Measures::of(&rows.collect::<Vec<_>>(), &query.gains));
        }
        Ok(all)
    }
}

/// Measures plain BM25F.
pub fn of_bm25f(set: &LabelledSet) -> Vec<Measures> {
    let index = Bm25f::build(&set.rows);
    let measure = |query: &Query| Measures::of(&index.search(&query.text, DEPTH), &query.gains);
    set.queries.iter().map(measure).collect()
}

/// Measures OpenWork's scorer.
pub fn of_openwork(set: &LabelledSet) -> Vec<Measures> {
    let measure = |query: &Query| {
        Measures::of(&openwork::search(&set.rows, |_| true, &query.text, DEPTH), &query.gains)
    };
    set.queries.iter().map(measure).collect()
}

/// Measures tantivy at its best: with tuned weights, and texts that are split into words and rid
/// of stop words as ours are.
pub fn of_tantivy(set: &LabelledSet) -> Result<Vec<Measures>> {
    let in_words = |text: &str| {
        stemmed_words(text).into_iter().map(|(_, word)| word).collect::<Vec<_>>().join(" ")
    };
    let split = |row: &Row| {
        Row::new(&in_words(&row.title), &in_words(&row.description), &in_words(&row.body))
    };
    let rows: Vec<Row> = set.rows.iter().map(split).collect();
    let mut index = Tantivy::build(&rows)?.weighted(TANTIVY_WEIGHTS);
    let method = Method { fields: Fields::Separate, strategy: Strategy::Exhaustive };
    let all = set.queries.iter().map(|query| {
        let ranked = index.search(&in_words(&query.text), None, method, DEPTH)?;
        Ok(Measures::of(&ranked, &query.gains))
    });
    all.collect()
}
