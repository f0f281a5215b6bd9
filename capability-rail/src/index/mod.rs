//! The marketplace's search index: brought up to a snapshot when that snapshot is first searched.

mod vectors;

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use capability_core::internal::{CatalogIndex, IndexBatch, IndexShard, WordIndex};
use capability_core::store::{Store, StoreError};
use capability_core::{Catalog, OrgId};
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::RwLock;
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard, mpsc, oneshot};

const MAX_PARALLEL_BATCHES: usize = 4;
/// Term vectors are read this many at a time.
const OBJECTS_PER_READ: usize = 256;

/// One organization's index. Its successive snapshots hold clones of it.
#[derive(Default, Clone)]
pub(crate) struct Index(Arc<IndexInner>);

#[derive(Default)]
struct IndexInner {
    /// The index of the newest snapshot that was searched, and that snapshot's revision.
    latest: RwLock<(Arc<CatalogIndex>, u64)>,
    /// That of the learned and added words of the snapshot that was last searched.
    words: RwLock<WordIndex>,
    bytes: AtomicUsize,
    updating: Arc<AsyncMutex<()>>,
    merging: Arc<AsyncMutex<()>>,
}

/// Where an organization's texts and term vectors are.
#[derive(Clone)]
pub(crate) struct TermStore {
    store: Arc<dyn Store>,
    org: OrgId,
}

impl Index {
    pub(crate) fn bytes(&self) -> usize {
        self.0.bytes.load(Relaxed)
    }

    /// The index of a catalog, if it is the one at hand.
    pub(crate) fn of(&self, catalog: &Catalog) -> Option<Arc<CatalogIndex>> {
        Some(self.latest()).filter(|index| index.is_of(catalog))
    }

    /// The index of a catalog's learned and added words.
    pub(crate) fn words_of(&self, catalog: &Catalog) -> WordIndex {
        let kept = self.0.words.read().clone();
        if kept.is_of(catalog) {
            return kept;
        }
        let words = WordIndex::new(catalog);
        *self.0.words.write() = words.clone();
        words
    }

    /// Makes the index of a catalog, from the one at hand.
    pub(crate) async fn follow(
        &self,
        terms: TermStore,
        catalog: &Catalog,
        revision: u64,
    ) -> Result<Arc<CatalogIndex>, StoreError> {
        let lock = self.0.updating.clone().lock_owned().await;
        if let Some(index) = self.of(catalog) {
            return Ok(index);
        }
        // A task of its own, so that a cancelled request does not waste what others wait for.
        let update = self.clone().update(terms, catalog.clone(), revision, lock);
        tokio::spawn(update).await.map_err(StoreError::unavailable)?
    }

    fn latest(&self) -> Arc<CatalogIndex> {
        self.0.latest.read().0.clone()
    }

    fn replace(&self, index: Arc<CatalogIndex>, revision: Option<u64>) {
        let mut latest = self.0.latest.write();
        // A request with an older view gets its own index, and does not turn back everyone's.
        let revision = revision.unwrap_or(latest.1);
        if revision >= latest.1 {
            self.0.bytes.store(index.bytes(), Relaxed);
            *latest = (index, revision);
        }
    }

    async fn update(
        self,
        terms: TermStore,
        catalog: Catalog,
        revision: u64,
        _lock: OwnedMutexGuard<()>,
    ) -> Result<Arc<CatalogIndex>, StoreError> {
        let behind = self.latest();
        let (index, batches) = off_thread(move || behind.follow(&catalog)).await?;
        // Counting the cores reads files, which a small change need not wait for.
        let parallel = match batches.len() {
            0 | 1 => 1,
            _ => std::thread::available_parallelism().map_or(1, NonZero::get),
        };
        let index = Arc::new(index.with(terms.build(batches, parallel).await?));
        self.replace(index.clone(), Some(revision));
        if index.needs_merge()
            && let Ok(lock) = self.0.merging.clone().try_lock_owned()
        {
            tokio::spawn(async move {
                if let Err(error) = self.merge(terms, lock).await {
                    tracing::warn!(%error, "could not merge the search index; the next change retries");
                }
            });
        }
        Ok(index)
    }

    async fn merge(self, terms: TermStore, _lock: OwnedMutexGuard<()>) -> Result<(), StoreError> {
        while let Some(earlier) = Some(self.latest()).filter(|index| index.needs_merge()) {
            let (batches, earlier) = off_thread(move || (earlier.merge_batches(), earlier)).await?;
            let shards = terms.build(batches, 1).await?;
            let _lock = self.0.updating.lock().await;
            let latest = self.latest();
            let merged = off_thread(move || latest.merged(&earlier, shards)).await?;
            self.replace(Arc::new(merged), None);
            metrics::counter!("capability_index_merges_total").increment(1);
        }
        Ok(())
    }
}

impl TermStore {
    pub(crate) fn new(store: &Arc<dyn Store>, org: &OrgId) -> Self {
        Self { store: store.clone(), org: org.clone() }
    }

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
        if objects.len() <= OBJECTS_PER_READ {
            let vectors = self.vectors(&objects).await?;
            let build = move || {
                batch.fill(vectors);
                batch.finish()
            };
            return off_thread(build).await;
        }
        let (sender, mut receiver) = mpsc::channel(1);
        // After a failure `shards` is dropped before `sender`, so the thread skips `finish`.
        let (done, shards) = oneshot::channel();
        let build = move || {
            while let Some(vectors) = receiver.blocking_recv() {
                batch.fill(vectors);
            }
            if !done.is_closed() {
                _ = done.send(batch.finish());
            }
        };
        // Allocators keep freed memory by thread, so on one thread each segment reuses what the last
        // one needed. It is not of tokio's pool, which the store may need in order to answer.
        let thread = std::thread::Builder::new().name("capability-index".into());
        thread.spawn(build).map_err(StoreError::unavailable)?;
        for next in objects.chunks(OBJECTS_PER_READ) {
            sender.send(self.vectors(next).await?).await.map_err(StoreError::unavailable)?;
        }
        drop(sender);
        shards.await.map_err(StoreError::unavailable)
    }
}

pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, StoreError> {
    tokio::task::spawn_blocking(work).await.map_err(StoreError::unavailable)
}
