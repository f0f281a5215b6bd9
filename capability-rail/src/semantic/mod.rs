//! Hybrid ranking: keeping a vector for each capability, and ranking with those at hand.

mod cells;
mod embedder;
mod job;
mod shelf;

use std::sync::Arc;
use std::time::Duration;

use capability_core::SearchRequest;
use capability_core::search::{Hit, Passage, Selection, rank, rank_hybrid};
use futures::future::join;
use tokio::sync::oneshot;
use tokio::time::timeout;

use self::cells::Cells;
pub use self::embedder::{EmbedError, EmbedProgress, Embedder};
use self::job::Job;
use self::shelf::{Shelf, Shelves};
use crate::{Offer, View};

const BY_WORDS: &str =
    "Semantic ranking is unavailable, so this search was lexical: it matched by words alone.";
const PARTLY_BY_WORDS: &str =
    "Semantic ranking is unavailable for some capabilities, so they were matched by words alone.";

pub(crate) struct Semantic {
    embedder: Arc<dyn Embedder>,
    deadline: Duration,
    budget: usize,
    shelves: Shelves,
}

impl Semantic {
    pub(crate) fn new(embedder: Arc<dyn Embedder>, deadline: Duration, budget: usize) -> Self {
        Self { embedder, deadline, budget, shelves: Shelves::default() }
    }

    /// Ranks by words and meaning, or by words with a note that says so.
    pub(crate) async fn rank(
        &self,
        view: &View,
        request: &SearchRequest,
        offer: &mut Offer,
    ) -> Vec<Hit> {
        if offer.selections.iter().all(Selection::is_empty) {
            return Vec::new();
        }
        if self.is_stopped(view) {
            offer.notes.push(BY_WORDS.to_owned());
            return rank(&request.query, &offer.selections, request.limit);
        }
        let shelf = self.shelves.of(&view.principal().org, self.budget);
        match self.rank_on(&shelf, view, request, &offer.selections).await {
            Ok(hits) => {
                if shelf.is_paused() && shelf.read().lacks_any(&offer.selections) {
                    offer.notes.push(PARTLY_BY_WORDS.to_owned());
                }
                hits
            }
            Err(error) => {
                report(&error, "the query was not embedded");
                offer.notes.push(BY_WORDS.to_owned());
                rank(&request.query, &offer.selections, request.limit)
            }
        }
    }

    async fn rank_on(
        &self,
        shelf: &Arc<Shelf>,
        view: &View,
        request: &SearchRequest,
        selections: &[Selection],
    ) -> Result<Vec<Hit>, EmbedError> {
        shelf.attach(selections).await?;
        let passage = Passage::of_query(&request.query);
        let vector = timeout(self.deadline, self.embedder.embed_query(passage.text()));
        let stored = timeout(self.deadline, self.fill_in_background(shelf, view, selections));
        let (vector, _) = join(vector, stored).await;
        let vector = vector.map_err(|_| EmbedError::new("the model took too long"))??;
        let embeddings = shelf.read();
        let vector = job::checked(&vector, embeddings.dimensions())?;
        Ok(rank_hybrid(&request.query, &vector, &embeddings, selections, request.limit))
    }

    /// Starts a job if vectors are missing, and returns once it has read those that are stored.
    async fn fill_in_background(&self, shelf: &Arc<Shelf>, view: &View, selections: &[Selection]) {
        if !shelf.read().lacks_any(selections) || shelf.is_paused() {
            return;
        }
        let Ok(turn) = shelf.turn.clone().try_lock_owned() else { return };
        let (job, selections) = (self.job(shelf, view), selections.to_vec());
        let (loading, loaded) = oneshot::channel::<()>();
        tokio::spawn(async move {
            let backlog = job.load(&selections).await;
            drop((loading, selections));
            let log = |EmbedProgress { done, total }| tracing::debug!(done, total, "embedding");
            let outcome = async { job.embed(backlog?, log).await }.await;
            job.shelf.settle(outcome.inspect_err(|it| report(it, "embedding stopped")).is_err());
            drop(turn);
        });
        _ = loaded.await;
    }

    pub(crate) async fn fill(
        &self,
        view: &View,
        selections: &[Selection],
        progress: impl FnMut(EmbedProgress),
    ) -> Result<EmbedProgress, EmbedError> {
        if selections.iter().all(Selection::is_empty) || self.is_stopped(view) {
            return Ok(EmbedProgress::default());
        }
        let shelf = self.shelves.of(&view.principal().org, self.budget);
        shelf.attach(selections).await?;
        let (job, _turn) = (self.job(&shelf, view), shelf.turn.lock().await);
        let outcome = async { job.embed(job.load(selections).await?, progress).await }.await;
        shelf.settle(outcome.is_err());
        outcome
    }

    fn is_stopped(&self, view: &View) -> bool {
        self.embedder.is_remote() && !view.catalog().is_switched_on()
    }

    fn job(&self, shelf: &Arc<Shelf>, view: &View) -> Job {
        let cells = Cells::new(view.library(), &view.principal().org, self.embedder.model());
        let library = view.library().clone();
        let org = view.principal().org.clone();
        Job { embedder: self.embedder.clone(), shelf: shelf.clone(), cells, library, org }
    }
}

fn report(error: &EmbedError, what: &str) {
    metrics::counter!("capability_embedder_failures_total").increment(1);
    tracing::warn!(error = error as &dyn std::error::Error, "{what}");
}
