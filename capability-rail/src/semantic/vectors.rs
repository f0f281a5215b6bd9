//! The embeddings of one organization that a process holds in memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use capability_core::internal::Embeddings;
use capability_core::search::Selection;
use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};
use tokio::time::Instant;

use super::EmbedError;

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(10);

/// One organization's vectors.
#[derive(Default)]
pub(super) struct OrgVectors {
    embeddings: RwLock<Embeddings>,
    /// Held by the one job that fills it.
    pub(super) job_lock: Arc<tokio::sync::Mutex<()>>,
    failed_at: Mutex<Option<Instant>>,
    /// As of the end of the last job, so that a search need not count.
    bytes: AtomicUsize,
}

impl OrgVectors {
    pub(super) fn read(&self) -> RwLockReadGuard<'_, Embeddings> {
        self.embeddings.read()
    }

    pub(super) fn write(&self) -> RwLockWriteGuard<'_, Embeddings> {
        self.embeddings.write()
    }

    pub(super) async fn attach(
        self: &Arc<Self>,
        selections: &[Selection],
    ) -> Result<(), EmbedError> {
        if self.read().is_attached(selections) {
            return Ok(());
        }
        let (held, selections) = (self.clone(), selections.to_vec());
        let attach = move || held.write().attach(&selections);
        tokio::task::spawn_blocking(attach).await.map_err(EmbedError::new)
    }

    /// Notes how a job ended.
    pub(super) fn finish_job(&self, failed: bool) {
        *self.failed_at.lock() = failed.then(Instant::now);
        self.bytes.store(self.read().bytes(), Ordering::Relaxed);
    }

    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>() + self.bytes.load(Ordering::Relaxed)
    }

    /// Whether a job failed so lately that the next should wait.
    pub(super) fn is_paused(&self) -> bool {
        let failed_at = *self.failed_at.lock();
        failed_at.is_some_and(|at| at.elapsed() < PAUSE_AFTER_FAILURE)
    }
}
