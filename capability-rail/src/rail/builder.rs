//! The settings of a rail.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::{Rail, RailInner};
use crate::marketplace::Marketplace;
use crate::semantic::Semantic;
use crate::{Embedder, Library, Observer, Source};

/// Builds a [`Rail`].
#[must_use]
pub struct RailBuilder {
    library: Library,
    sources: Vec<Arc<dyn Source>>,
    observers: Vec<Box<dyn Observer>>,
    embedder: Option<Arc<dyn Embedder>>,
    limits: Limits,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Limits {
    pub(super) query_bytes: usize,
    pub(super) arguments_bytes: usize,
    pub(super) payload_bytes: usize,
    pub(super) source_deadline: Duration,
    embedder_deadline: Duration,
    vector_bytes: usize,
}

impl RailBuilder {
    pub(super) fn new(library: Library) -> Self {
        let limits = Limits {
            query_bytes: 32 << 10,
            arguments_bytes: 1 << 20,
            payload_bytes: 8 << 20,
            source_deadline: Duration::from_secs(3),
            embedder_deadline: Duration::from_secs(3),
            vector_bytes: 1 << 30,
        };
        Self { library, sources: Vec::new(), observers: Vec::new(), embedder: None, limits }
    }

    /// Adds a source beside the marketplace.
    pub fn source(mut self, source: impl Source) -> Self {
        self.sources.push(Arc::new(source));
        self
    }

    /// Adds an observer of searches and executions.
    pub fn observer(mut self, observer: impl Observer) -> Self {
        self.observers.push(Box::new(observer));
        self
    }

    /// Ranks by meaning as well as by words.
    pub fn embedder(mut self, embedder: impl Embedder) -> Self {
        self.embedder = Some(Arc::new(embedder));
        self
    }

    /// How long a search waits for its query's vector before it ranks by words; 3 s by default.
    pub fn embedder_deadline(mut self, deadline: Duration) -> Self {
        self.limits.embedder_deadline = deadline;
        self
    }

    /// The memory for vectors, past which those of idle organizations are dropped; 1 GiB by default.
    pub fn vector_memory_budget(mut self, bytes: usize) -> Self {
        self.limits.vector_bytes = bytes;
        self
    }

    /// The longest query; 32 KiB by default.
    pub fn max_query_bytes(mut self, bytes: usize) -> Self {
        self.limits.query_bytes = bytes;
        self
    }

    /// The most JSON in the arguments of one execution; 1 MiB by default.
    pub fn max_arguments_bytes(mut self, bytes: usize) -> Self {
        self.limits.arguments_bytes = bytes;
        self
    }

    /// The most that a text may grow to when `$ARGUMENTS` is replaced; 8 MiB by default.
    pub fn max_payload_bytes(mut self, bytes: usize) -> Self {
        self.limits.payload_bytes = bytes;
        self
    }

    /// How long a search waits for an added source before it goes on without; 3 s by default.
    pub fn source_deadline(mut self, deadline: Duration) -> Self {
        self.limits.source_deadline = deadline;
        self
    }

    /// The rail.
    pub fn build(self) -> Rail {
        let Self { library, sources, observers, embedder, limits } = self;
        let semantic =
            embedder.map(|it| Semantic::new(it, limits.embedder_deadline, limits.vector_bytes));
        let marketplace = Marketplace::new(sources.clone(), limits.payload_bytes);
        Rail(Arc::new(RailInner { library, marketplace, sources, observers, semantic, limits }))
    }
}

impl fmt::Debug for RailBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RailBuilder").field("limits", &self.limits).finish_non_exhaustive()
    }
}
