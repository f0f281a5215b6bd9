//! The latest snapshot of each organization, within a memory budget.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use capability_core::OrgId;
use capability_core::store::{Store, StoreError};
use tokio::sync::{Mutex as Turn, OwnedMutexGuard};

use super::snapshot::{Snapshot, check_format};

pub(super) struct Cache {
    slots: Mutex<HashMap<OrgId, Arc<Slot>>>,
    budget: usize,
    clock: AtomicU64,
}

#[derive(Default)]
struct Slot {
    /// The snapshot, and the number of the fetch that made it.
    latest: Mutex<(Arc<Snapshot>, u64)>,
    fetches_begun: AtomicU64,
    fetching: Arc<Turn<()>>,
    writing: Arc<Turn<()>>,
    last_used: AtomicU64,
    bytes: AtomicUsize,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Cache {
    pub(super) fn new(budget: usize) -> Self {
        Self { slots: Mutex::default(), budget, clock: AtomicU64::new(0) }
    }

    /// A snapshot that holds every commit which returned before this call.
    pub(super) async fn current(
        &self,
        store: &Arc<dyn Store>,
        org: &OrgId,
    ) -> Result<Arc<Snapshot>, StoreError> {
        let Some(head) = store.head(org).await? else {
            self.forget(org);
            return Ok(Arc::default());
        };
        check_format(&head)?;
        let slot = self.slot(org);
        // A fetch that begins after this point reads a state at least as new as `head`.
        let begun = slot.fetches_begun.load(SeqCst);
        let fresh = || {
            let (snapshot, fetch) = &*lock(&slot.latest);
            (snapshot.head.as_ref() == Some(&head) || *fetch > begun).then(|| snapshot.clone())
        };
        if let Some(snapshot) = fresh() {
            return Ok(snapshot);
        }
        let turn = slot.fetching.clone().lock_owned().await;
        if let Some(snapshot) = fresh() {
            return Ok(snapshot);
        }
        // A task of its own, so that a cancelled request does not waste what others wait for.
        let fetch = tokio::spawn(slot.clone().fetch(store.clone(), org.clone(), turn));
        let snapshot = fetch.await.map_err(StoreError::unavailable)??;
        self.reweigh(org);
        Ok(snapshot)
    }

    /// Writers in one process take turns, since all but one of a race must start again.
    pub(super) async fn turn_to_write(&self, org: &OrgId) -> Option<OwnedMutexGuard<()>> {
        let writing = lock(&self.slots).get(org)?.writing.clone();
        Some(writing.lock_owned().await)
    }

    pub(super) fn forget(&self, org: &OrgId) {
        let _dropped_after_the_lock = lock(&self.slots).remove(org);
    }

    pub(super) fn bytes(&self) -> usize {
        lock(&self.slots).values().map(|slot| slot.bytes.load(SeqCst)).sum()
    }

    /// Takes an organization's present size, and drops others until the budget holds.
    pub(super) fn reweigh(&self, org: &OrgId) {
        let Some(slot) = lock(&self.slots).get(org).cloned() else { return };
        let bytes = lock(&slot.latest).0.bytes();
        if slot.bytes.swap(bytes, SeqCst) == bytes {
            return;
        }
        let mut total = self.bytes();
        if total > self.budget {
            let mut others: Vec<_> = lock(&self.slots).clone().into_iter().collect();
            others.retain(|(other, _)| other != org);
            others.sort_by_cached_key(|(_, slot)| std::cmp::Reverse(slot.last_used.load(SeqCst)));
            while total > self.budget
                && let Some((oldest, slot)) = others.pop()
            {
                total = total.saturating_sub(slot.bytes.load(SeqCst));
                self.forget(&oldest);
            }
        }
        metrics::gauge!("capability_snapshot_bytes").set(total as f64);
    }

    fn slot(&self, org: &OrgId) -> Arc<Slot> {
        let slot = lock(&self.slots).entry(org.clone()).or_default().clone();
        slot.last_used.store(self.clock.fetch_add(1, SeqCst), SeqCst);
        slot
    }
}

impl Slot {
    async fn fetch(
        self: Arc<Self>,
        store: Arc<dyn Store>,
        org: OrgId,
        _turn: OwnedMutexGuard<()>,
    ) -> Result<Arc<Snapshot>, StoreError> {
        let number = self.fetches_begun.fetch_add(1, SeqCst) + 1;
        let behind = lock(&self.latest).0.clone();
        let snapshot = Arc::new(behind.caught_up(&*store, &org).await?);
        *lock(&self.latest) = (snapshot.clone(), number);
        Ok(snapshot)
    }
}
