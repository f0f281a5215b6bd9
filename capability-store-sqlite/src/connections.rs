//! One writer and a few readers, kept off the async runtime's threads.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use capability_core::store::StoreError;
use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::error::Result;
use crate::{SqliteOptions, schema};

/// How long emptying the write-ahead log waits for readers, while it holds up writers.
const SCRUB_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(crate) struct Connections {
    path: PathBuf,
    busy_timeout: Duration,
    /// Never waits for a lock, so it may be used without a blocking thread.
    prompt: Mutex<Connection>,
    idle_readers: Mutex<Vec<Connection>>,
    reader_slots: Arc<Semaphore>,
    writer: Arc<tokio::sync::Mutex<Writer>>,
}

#[derive(Debug)]
struct Writer {
    db: Connection,
    /// The write-ahead log may still hold erased bytes.
    must_scrub: bool,
    /// Pages may still hold copies of erased rows, left when SQLite moved those rows earlier.
    must_compact: bool,
}

/// What a write gives back, and whether it erased bytes that must leave the disk.
pub(crate) struct Written<T> {
    pub(crate) value: T,
    pub(crate) erased: bool,
}

fn connect(path: &Path, busy_timeout: Duration) -> Result<Connection> {
    let db = Connection::open(path)?;
    db.busy_timeout(busy_timeout)?;
    // Any write empties it, and the system has its own cache.
    db.pragma_update(None, "cache_size", -256)?;
    db.set_prepared_statement_cache_capacity(32);
    Ok(db)
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    spawn_blocking(work).await.map_err(StoreError::unavailable)?
}

impl Connections {
    pub(crate) async fn open(path: PathBuf, options: SqliteOptions) -> Result<Arc<Self>> {
        let SqliteOptions { busy_timeout, readers } = options;
        blocking(move || {
            schema::check_path(&path)?;
            let mut db = connect(&path, busy_timeout)?;
            db.execute_batch(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
                 PRAGMA cache_size = -32768; PRAGMA journal_size_limit = 67108864",
            )?;
            schema::migrate(&mut db, busy_timeout)?;
            Ok(Arc::new(Self {
                prompt: Mutex::new(connect(&path, Duration::ZERO)?),
                idle_readers: Mutex::default(),
                reader_slots: Arc::new(Semaphore::new(readers.min(Semaphore::MAX_PERMITS))),
                writer: Arc::new(Writer { db, must_scrub: false, must_compact: false }.into()),
                path,
                busy_timeout,
            }))
        })
        .await
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Runs a read of one hot page on this thread, or gives `None` if it would have to wait.
    ///
    /// Every request reads a head, and the trip to a blocking thread costs several times the read.
    /// With a write-ahead log, no writer makes a reader wait.
    pub(crate) fn read_now<T>(&self, read: impl FnOnce(&Connection) -> Result<T>) -> Option<T> {
        read(&*self.prompt.try_lock().ok()?).ok()
    }

    /// Runs reads in one consistent view.
    pub(crate) async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        read: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let slots = self.reader_slots.clone();
        let slot = slots.acquire_owned().await.map_err(StoreError::unavailable)?;
        let this = self.clone();
        blocking(move || {
            let idle = this.idle_readers().pop();
            let mut db = idle.map_or_else(|| connect(&this.path, this.busy_timeout), Ok)?;
            let value = read(&*db.transaction()?)?;
            this.idle_readers().push(db);
            drop(slot);
            Ok(value)
        })
        .await
    }

    fn idle_readers(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle_readers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs writes in one transaction, which ends cleanly even if the caller stops waiting.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        write: impl FnOnce(&Connection) -> Result<Written<T>> + Send + 'static,
    ) -> Result<T> {
        let mut writer = self.writer.clone().lock_owned().await;
        let busy_timeout = self.busy_timeout;
        blocking(move || {
            let tx = writer.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let Written { value, erased } = write(&tx)?;
            tx.commit()?;
            writer.must_compact |= erased;
            writer.scrub(erased, busy_timeout)?;
            Ok(value)
        })
        .await
    }

    /// Rewrites the file if anything was erased from it. A file with a host's tables is left alone,
    /// because `VACUUM` may renumber their rows.
    pub(crate) async fn compact(&self) -> Result<()> {
        let mut writer = self.writer.clone().lock_owned().await;
        let busy_timeout = self.busy_timeout;
        blocking(move || {
            let foreign = "SELECT 1 FROM sqlite_master
                           WHERE type = 'table' AND name NOT GLOB 'capability_*' AND name NOT GLOB 'sqlite_*'";
            if writer.must_compact && !writer.db.prepare(foreign)?.exists([])? {
                writer.db.execute_batch("VACUUM")?;
                writer.scrub(true, busy_timeout)?;
            }
            writer.must_compact = false;
            Ok(())
        })
        .await
    }
}

impl Writer {
    fn scrub(&mut self, erased: bool, busy_timeout: Duration) -> Result<()> {
        if erased || self.must_scrub {
            let patience = if erased { SCRUB_PATIENCE } else { Duration::ZERO };
            self.must_scrub = !matches!(checkpoint(&self.db, patience), Ok(true));
            self.db.busy_timeout(busy_timeout)?;
            if erased && self.must_scrub {
                tracing::warn!("a long read keeps erased bytes on disk until a later write");
            }
        }
        Ok(())
    }
}

/// Overwrites the file's old pages and empties the write-ahead log; says whether readers let it.
fn checkpoint(db: &Connection, patience: Duration) -> Result<bool> {
    db.busy_timeout(patience)?;
    let busy: bool = db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
    Ok(!busy)
}
