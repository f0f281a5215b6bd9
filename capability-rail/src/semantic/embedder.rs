//! The [`Embedder`] trait: what turns text into vectors for hybrid ranking.

use std::error::Error;
use std::sync::Arc;

use async_trait::async_trait;

/// A sentence embedding model. `capability-embed` has one that runs in process, and one that calls
/// an OpenAI-compatible endpoint.
#[async_trait]
pub trait Embedder: Send + Sync + 'static {
    /// Names the model. Vectors are stored under it, so it must change when they would.
    fn model(&self) -> &str;

    /// Whether texts leave this process. If so, the kill switch stops it, and searches rank by
    /// words.
    fn is_remote(&self) -> bool {
        true
    }

    /// One vector for each text, in order. Only their directions count.
    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError>;

    /// The vector of a query, for models that treat queries and documents differently.
    async fn embed_query(&self, query: &str) -> Result<Vec<f32>, EmbedError> {
        let vector = self.embed(&[query.to_owned()]).await?.pop();
        vector.ok_or_else(|| EmbedError::new("the model returned no vector"))
    }
}

#[async_trait]
impl<E: Embedder + ?Sized> Embedder for Arc<E> {
    fn model(&self) -> &str {
        (**self).model()
    }

    fn is_remote(&self) -> bool {
        (**self).is_remote()
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        (**self).embed(texts).await
    }

    async fn embed_query(&self, query: &str) -> Result<Vec<f32>, EmbedError> {
        (**self).embed_query(query).await
    }
}

/// Why there is no vector. It goes to the log and never to an agent.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct EmbedError(Box<dyn Error + Send + Sync>);

impl EmbedError {
    /// From an error or a sentence, which must hold no secret.
    pub fn new(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(cause.into())
    }
}

/// How far [`Rail::embed`](crate::Rail::embed) has come.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct EmbedProgress {
    /// How many of `total` have a vector by now.
    pub done: usize,
    /// How many distinct texts had none.
    pub total: usize,
}
