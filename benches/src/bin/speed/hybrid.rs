//! A hybrid search, beside embedding its query.

use std::sync::Mutex;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use capability_benches::{Samples, admin, open_model, timed};
use capability_embed::LocalModel;
use capability_rail::{EmbedError, Embedder, Rail};
use serde::Serialize;

use crate::fixture::{Fixture, Words};
use crate::people::Who;

/// Embedding 100,000 descriptions would take longer than the rest of the benchmark.
const EMBEDDED_DOCUMENTS: usize = 500;

/// Medians in seconds, for short queries and an admin: the cheapest to embed, and the most to rank.
#[derive(Serialize)]
pub(crate) struct Hybrid {
    pub(crate) search: f64,
    pub(crate) embedding: f64,
}

/// Embeds every query and the first documents. Each later document gets a blend of two of those
/// vectors. A search compares the query with every vector, so its time does not depend on them.
struct Blending {
    model: LocalModel,
    embedded: Mutex<(Vec<Vec<f32>>, fastrand::Rng)>,
}

#[async_trait]
impl Embedder for Blending {
    fn model(&self) -> &str {
        "blending"
    }

    fn is_remote(&self) -> bool {
        false
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let lock = || self.embedded.lock().map_err(|_| EmbedError::new("a thread has panicked"));
        if lock()?.0.len() < EMBEDDED_DOCUMENTS {
            let vectors = self.model.embed(texts).await?;
            lock()?.0.extend(vectors.clone());
            return Ok(vectors);
        }
        let (vectors, dice) = &mut *lock()?;
        let blend = |_| {
            let [first, second] = [(); 2].map(|()| &vectors[dice.usize(..vectors.len())]);
            let share = dice.f32();
            first.iter().zip(second).map(|(a, b)| a * share + b * (1.0 - share)).collect()
        };
        Ok(texts.iter().map(blend).collect())
    }

    async fn embed_query(&self, query: &str) -> Result<Vec<f32>, EmbedError> {
        self.model.embed_query(query).await
    }
}

pub(crate) async fn measure(fixture: &Fixture<'_>, model: &str) -> Result<Hybrid> {
    let model = open_model(model).await?;
    let embedded = Mutex::new((Vec::new(), fastrand::Rng::with_seed(1)));
    let embedder = Blending { model: model.clone(), embedded };
    let rail = Rail::builder(fixture.rail.library().clone()).embedder(embedder).build();
    rail.embed(&admin(), |_| ()).await?;
    let [mut search, mut embedding] = [(); 2].map(|()| Samples::default());
    for query in fixture.queries(Words::Short, Who::Admin.people().iter().cycle().take(500), 7) {
        let (vector, took) = timed(model.embed_query(&query)).await;
        embedding.0.push(vector.map(|_| took)?);
        let (found, took) = timed(rail.search(&admin(), query.as_str())).await;
        let by_words = found?.hint.is_some_and(|hint| hint.contains("by words alone"));
        ensure!(!by_words, "the search fell back to words");
        search.0.push(took);
    }
    Ok(Hybrid { search: search.median(), embedding: embedding.median() })
}
