//! The store: hands each call to a connection.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use capability_core::store::{
    Blob, Cell, CellWrite, Changes, Commit, Head, KeyRange, LogEntry, Record, Store, StoreError,
};
use capability_core::{Digest, OrgId, Timestamp};
use rusqlite::Connection;

use crate::connections::{Connections, Written};
use crate::{SqliteOptions, blobs, cells, error, records};

type Result<T> = std::result::Result<T, StoreError>;

/// A [`Store`] in a SQLite file. Clones share their connections.
#[derive(Debug, Clone)]
pub struct SqliteStore {
    connections: Arc<Connections>,
}

impl SqliteStore {
    /// Opens a file, or creates it, and brings its schema up to date.
    ///
    /// # Errors
    ///
    /// [`StoreError::Unavailable`] if its folder is missing or it cannot be written,
    /// [`StoreError::Corrupt`] if it is not a SQLite database, and [`StoreError::NewerFormat`] if a
    /// later release has migrated it. The file is then left as it was.
    pub async fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, SqliteOptions::default()).await
    }

    /// Opens a file with other settings.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub async fn open_with(path: impl AsRef<Path>, options: SqliteOptions) -> Result<Self> {
        // Readers connect later, when the working folder may have changed. It also keeps SQLite
        // from giving `:memory:` or `file:` a meaning, as each connection would get its own data.
        let path = std::path::absolute(path).map_err(StoreError::unavailable)?;
        let opened = Connections::open(path.clone(), options).await;
        Ok(Self { connections: opened.map_err(|fault| fault.at(&path))? })
    }

    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection) -> error::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.connections.read(read).await.map_err(|fault| fault.at(self.connections.path()))
    }

    async fn compact(&self) -> Result<()> {
        self.connections.compact().await.map_err(|fault| fault.at(self.connections.path()))
    }

    async fn write<T: Send + 'static>(
        &self,
        write: impl FnOnce(&Connection) -> error::Result<Written<T>> + Send + 'static,
    ) -> Result<T> {
        self.connections.write(write).await.map_err(|fault| fault.at(self.connections.path()))
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn head(&self, org: &OrgId) -> Result<Option<Head>> {
        // A loop of requests would otherwise never give way to other tasks.
        tokio::task::consume_budget().await;
        if let Some(head) = self.connections.read_now(|db| records::head(db, org)) {
            return Ok(head);
        }
        let org = org.clone();
        self.read(move |db| records::head(db, &org)).await
    }

    async fn changes(
        &self,
        org: &OrgId,
        since: Option<&Head>,
        kinds: &[&str],
    ) -> Result<Option<Changes>> {
        let (org, since) = (org.clone(), since.cloned());
        let kinds: Vec<_> = kinds.iter().map(ToString::to_string).collect();
        self.read(move |db| records::changes(db, &org, since.as_ref(), &kinds)).await
    }

    async fn records(
        &self,
        org: &OrgId,
        kind: &str,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Record>> {
        let (org, kind, keys) = (org.clone(), kind.to_owned(), KeyRange::new(prefix, after));
        self.read(move |db| records::scan(db, &org, &kind, &keys, limit)).await
    }

    async fn commit(&self, org: &OrgId, commit: &Commit) -> Result<()> {
        let (org, commit) = (org.clone(), commit.clone());
        self.write(move |db| records::commit(db, &org, &commit)).await
    }

    async fn log(&self, org: &OrgId, before: Option<u64>, limit: usize) -> Result<Vec<LogEntry>> {
        let org = org.clone();
        self.read(move |db| records::log(db, &org, before, limit)).await
    }

    async fn stage_blobs(&self, org: &OrgId, blobs: &[Blob], now: Timestamp) -> Result<()> {
        let (org, staged) = (org.clone(), blobs.to_vec());
        self.write(move |db| blobs::stage(db, &org, &staged, now)).await
    }

    async fn blobs(&self, org: &OrgId, digests: &[Digest]) -> Result<Vec<Option<Vec<u8>>>> {
        let (org, digests) = (org.clone(), digests.to_vec());
        self.read(move |db| blobs::get(db, &org, &digests)).await
    }

    async fn collect_blobs(&self, org: &OrgId, staged_before: Timestamp) -> Result<u64> {
        let org = org.clone();
        let collected = self.write(move |db| blobs::collect(db, &org, staged_before)).await?;
        self.compact().await.map(|()| collected)
    }

    async fn cells(
        &self,
        org: &OrgId,
        keys: &[String],
        now: Timestamp,
    ) -> Result<Vec<Option<Vec<u8>>>> {
        let (org, keys) = (org.clone(), keys.to_vec());
        self.read(move |db| cells::get(db, &org, keys.iter(), now)).await
    }

    async fn scan_cells(
        &self,
        org: &OrgId,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
        now: Timestamp,
    ) -> Result<Vec<Cell>> {
        let (org, keys) = (org.clone(), KeyRange::new(prefix, after));
        self.read(move |db| cells::scan(db, &org, &keys, limit, now)).await
    }

    async fn write_cells(&self, org: &OrgId, writes: &[CellWrite], now: Timestamp) -> Result<bool> {
        let (org, writes) = (org.clone(), writes.to_vec());
        self.write(move |db| cells::write(db, &org, &writes, now)).await
    }

    async fn organizations(&self, after: Option<&OrgId>, limit: usize) -> Result<Vec<OrgId>> {
        let from = KeyRange::new("", after.map(OrgId::as_str));
        self.read(move |db| records::organizations(db, &from, limit)).await
    }

    async fn erase(&self, org: &OrgId) -> Result<()> {
        let org = org.clone();
        self.write(move |db| records::erase(db, &org)).await?;
        self.compact().await
    }
}
