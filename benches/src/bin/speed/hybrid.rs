//! A hybrid search, beside embedding its query.

use anyhow::{Result, ensure};
use capability_benches::{Length, Samples, admin, open_model, timed};
use capability_rail::{Embedder, Rail};
use serde::Serialize;

use crate::fixture::Fixture;

/// Medians in seconds, for short queries and an admin: the cheapest to embed, and the most to rank.
#[derive(Serialize)]
pub(crate) struct Hybrid {
    pub(crate) search: f64,
    pub(crate) embedding: f64,
}

pub(crate) async fn measure(fixture: &Fixture, model: &str) -> Result<Hybrid> {
    let model = open_model(model).await?;
    let rail = Rail::builder(fixture.rail.library().clone()).embedder(model.clone()).build();
    rail.embed(&admin(), |_| ()).await?;
    let [mut search, mut embedding] = [(); 2].map(|()| Samples::default());
    for query in fixture.queries(Length::Short, 500, 7) {
        let (vector, took) = timed(model.embed_query(&query)).await;
        embedding.0.push(vector.map(|_| took)?);
        let (found, took) = timed(rail.search(&admin(), query.as_str())).await;
        ensure!(found?.hint.is_none(), "the search fell back to words");
        search.0.push(took);
    }
    Ok(Hybrid { search: search.median(), embedding: embedding.median() })
}
