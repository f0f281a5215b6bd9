//! The marketplace's search index: brought up to a snapshot when that snapshot is first searched.

mod vectors;

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock};

use capability_core::search::{CatalogIndex, IndexBatch, IndexShard, Selection};
use capability_core::store::{Store, StoreError};
use capability_core::{Catalog, OrgId};
use futures::future::try_join;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::{Mutex as Turn, OwnedMutexGuard};

pub(crate) use self::vectors::derive;
use crate::View;

/// Each batch in progress holds its postings twice.
const MAX_PARALLEL_BATCHES: usize = 4;
/// Term vectors are read this many at a time.
const OBJECTS_PER_READ: usize = 256;

/// One organization's index. Its successive snapshots hold clones of it.
#[derive(Default, Clone)]
pub(crate) struct Index(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// The index of the newest snapshot that was searched, and that snapshot's revision.
    latest: RwLock<(Arc<CatalogIndex>, u64)>,
    bytes: AtomicUsize,
    updating: Arc<Turn<()>>,
    merging: Arc<Turn<()>>,
}

/// Where an organization's texts and term vectors are.
#[derive(Clone)]
struct Shelf {
    store: Arc<dyn Store>,
    org: OrgId,
}

impl Index {
    pub(crate) fn bytes(&self) -> usize {
        self.0.bytes.load(Relaxed)
    }

    /// The objects that the view's caller sees, or the skills among them.
    pub(crate) async fn select(
        &self,
        view: &View,
        skills_only: bool,
    ) -> Result<Selection, StoreError> {
        let fresh = || Some(self.latest()).filter(|index| index.is_of(view.catalog()));
        if let Some(index) = fresh() {
            return Ok(index.select(view.principal(), skills_only));
        }
        let turn = self.0.updating.clone().lock_owned().await;
        let index = match fresh() {
            Some(index) => index,
            None => {
                let (store, org) = (view.library().store().clone(), view.principal().org.clone());
                let (catalog, revision) = (view.catalog().clone(), view.revision());
                // A task of its own, so that a cancelled request does not waste what others wait for.
                let update = self.clone().update(Shelf { store, org }, catalog, revision, turn);
                let index = tokio::spawn(update).await.map_err(StoreError::unavailable)??;
                view.library().reweigh(view);
                index
            }
        };
        Ok(index.select(view.principal(), skills_only))
    }

    fn latest(&self) -> Arc<CatalogIndex> {
        self.0.latest.read().unwrap_or_else(PoisonError::into_inner).0.clone()
    }

    fn replace(&self, index: Arc<CatalogIndex>, revision: Option<u64>) {
        let mut latest = self.0.latest.write().unwrap_or_else(PoisonError::into_inner);
        // A request with an older view gets its own index, and does not turn back everyone's.
        let revision = revision.unwrap_or(latest.1);
        if revision >= latest.1 {
            self.0.bytes.store(index.bytes(), Relaxed);
            *latest = (index, revision);
        }
    }

    async fn update(
        self,
        shelf: Shelf,
        catalog: Catalog,
        revision: u64,
        _turn: OwnedMutexGuard<()>,
    ) -> Result<Arc<CatalogIndex>, StoreError> {
        let behind = self.latest();
        let (index, batches) = off_thread(move || behind.follow(&catalog)).await?;
        let parallel = match batches.len() {
            0 | 1 => 1,
            _ => std::thread::available_parallelism().map_or(1, NonZero::get),
        };
        let index = Arc::new(index.with(shelf.build(batches, parallel).await?));
        self.replace(index.clone(), Some(revision));
        if index.needs_merge()
            && let Ok(turn) = self.0.merging.clone().try_lock_owned()
        {
            tokio::spawn(async move {
                if let Err(error) = self.merge(shelf, turn).await {
                    tracing::warn!(%error, "could not merge the search index; the next change retries");
                }
            });
        }
        Ok(index)
    }

    async fn merge(self, shelf: Shelf, _turn: OwnedMutexGuard<()>) -> Result<(), StoreError> {
        while let Some(earlier) = Some(self.latest()).filter(|index| index.needs_merge()) {
            let (batches, earlier) = off_thread(move || (earlier.merge_batches(), earlier)).await?;
            let shards = shelf.build(batches, 1).await?;
            let _turn = self.0.updating.lock().await;
            let latest = self.latest();
            let merged = off_thread(move || latest.merged(&earlier, shards)).await?;
            self.replace(Arc::new(merged), None);
            metrics::counter!("capability_index_merges_total").increment(1);
        }
        Ok(())
    }
}

impl Shelf {
    async fn build(
        &self,
        batches: Vec<IndexBatch>,
        parallel: usize,
    ) -> Result<Vec<IndexShard>, StoreError> {
        let filling = stream::iter(batches).map(|batch| self.clone().fill(batch));
        filling.buffer_unordered(parallel.min(MAX_PARALLEL_BATCHES)).try_concat().await
    }

    /// Reads the next vectors while those in hand are indexed.
    async fn fill(self, mut batch: IndexBatch) -> Result<Vec<IndexShard>, StoreError> {
        let objects = batch.objects().to_vec();
        let mut in_hand = Vec::new();
        for next in objects.chunks(OBJECTS_PER_READ) {
            let indexing = off_thread(move || {
                batch.fill(in_hand);
                batch
            });
            (batch, in_hand) = try_join(indexing, self.vectors(next)).await?;
        }
        off_thread(move || {
            batch.fill(in_hand);
            batch.finish()
        })
        .await
    }
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, StoreError> {
    tokio::task::spawn_blocking(work).await.map_err(StoreError::unavailable)
}
