//! The vectors that a process holds in memory, by organization.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Duration;

use capability_core::OrgId;
use capability_core::search::{Embeddings, Selection};
use tokio::time::Instant;

use super::EmbedError;

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(10);

/// One organization's vectors.
#[derive(Default)]
pub(super) struct Shelf {
    embeddings: RwLock<Embeddings>,
    /// Held by the one job that fills it.
    pub(super) turn: Arc<tokio::sync::Mutex<()>>,
    failed_at: Mutex<Option<Instant>>,
    bytes: AtomicUsize,
}

impl Shelf {
    pub(super) fn read(&self) -> RwLockReadGuard<'_, Embeddings> {
        self.embeddings.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn write(&self) -> RwLockWriteGuard<'_, Embeddings> {
        self.embeddings.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) async fn attach(
        self: &Arc<Self>,
        selections: &[Selection],
    ) -> Result<(), EmbedError> {
        if self.read().is_attached(selections) {
            return Ok(());
        }
        let (shelf, selections) = (self.clone(), selections.to_vec());
        let attach = move || shelf.write().attach(&selections);
        tokio::task::spawn_blocking(attach).await.map_err(EmbedError::new)
    }

    /// Notes how a job ended.
    pub(super) fn settle(&self, failed: bool) {
        *self.failed_at.lock().unwrap_or_else(PoisonError::into_inner) = failed.then(Instant::now);
        self.bytes.store(self.read().bytes(), Ordering::Relaxed);
    }

    /// Whether a job failed so lately that the next should wait.
    pub(super) fn is_paused(&self) -> bool {
        let failed_at = *self.failed_at.lock().unwrap_or_else(PoisonError::into_inner);
        failed_at.is_some_and(|at| at.elapsed() < PAUSE_AFTER_FAILURE)
    }
}

/// Every organization's shelf, with the time of its last use.
#[derive(Default)]
pub(super) struct Shelves(Mutex<HashMap<OrgId, (Arc<Shelf>, Instant)>>);

impl Shelves {
    /// Making room for a new one drops those unused for longest; the store still has their vectors.
    pub(super) fn of(&self, org: &OrgId, budget: usize) -> Arc<Shelf> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((shelf, used)) = all.get_mut(org) {
            *used = Instant::now();
            return shelf.clone();
        }
        let weight = |shelf: &Shelf| size_of::<Shelf>() + shelf.bytes.load(Ordering::Relaxed);
        let mut total: usize = all.values().map(|(shelf, _)| weight(shelf)).sum();
        while total > budget {
            let oldest = all.iter().min_by_key(|(_, (_, used))| *used).map(|(org, _)| org.clone());
            let Some((shelf, _)) = oldest.and_then(|org| all.remove(&org)) else { break };
            total = total.saturating_sub(weight(&shelf));
        }
        all.entry(org.clone()).or_insert((Arc::default(), Instant::now())).0.clone()
    }
}
