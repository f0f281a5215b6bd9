//! A store whose first read of the head after each write of cells fails.

use std::sync::atomic::{AtomicBool, Ordering};

use capability_rail::store::*;
use capability_rail::{Digest, OrgId, Timestamp, async_trait};

pub(crate) struct Flaky {
    store: MemoryStore,
    fails: AtomicBool,
}

impl Flaky {
    pub(crate) fn new(store: MemoryStore) -> Self {
        Self { store, fails: false.into() }
    }
}

#[async_trait]
impl Store for Flaky {
    async fn head(&self, org: &OrgId) -> Result<Option<Head>, StoreError> {
        if self.fails.swap(false, Ordering::SeqCst) {
            return Err(StoreError::unavailable("it is away"));
        }
        self.store.head(org).await
    }

    async fn write_cells(
        &self,
        org: &OrgId,
        writes: &[CellWrite],
        now: Timestamp,
    ) -> Result<bool, StoreError> {
        self.fails.store(true, Ordering::SeqCst);
        self.store.write_cells(org, writes, now).await
    }

    async fn changes(
        &self,
        org: &OrgId,
        since: Option<&Head>,
        kinds: &[&str],
    ) -> Result<Option<Changes>, StoreError> {
        self.store.changes(org, since, kinds).await
    }

    async fn records(
        &self,
        org: &OrgId,
        kind: &str,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        self.store.records(org, kind, prefix, after, limit).await
    }

    async fn commit(&self, org: &OrgId, commit: &Commit) -> Result<(), StoreError> {
        self.store.commit(org, commit).await
    }

    async fn log(
        &self,
        org: &OrgId,
        before: Option<u64>,
        limit: usize,
    ) -> Result<Vec<LogEntry>, StoreError> {
        self.store.log(org, before, limit).await
    }

    async fn stage_blobs(
        &self,
        org: &OrgId,
        blobs: &[Blob],
        now: Timestamp,
    ) -> Result<(), StoreError> {
        self.store.stage_blobs(org, blobs, now).await
    }

    async fn blobs(
        &self,
        org: &OrgId,
        digests: &[Digest],
    ) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        self.store.blobs(org, digests).await
    }

    async fn collect_blobs(&self, org: &OrgId, before: Timestamp) -> Result<u64, StoreError> {
        self.store.collect_blobs(org, before).await
    }

    async fn cells(
        &self,
        org: &OrgId,
        keys: &[String],
        now: Timestamp,
    ) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        self.store.cells(org, keys, now).await
    }

    async fn scan_cells(
        &self,
        org: &OrgId,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
        now: Timestamp,
    ) -> Result<Vec<Cell>, StoreError> {
        self.store.scan_cells(org, prefix, after, limit, now).await
    }

    async fn organizations(
        &self,
        after: Option<&OrgId>,
        limit: usize,
    ) -> Result<Vec<OrgId>, StoreError> {
        self.store.organizations(after, limit).await
    }

    async fn erase(&self, org: &OrgId) -> Result<(), StoreError> {
        self.store.erase(org).await
    }
}
