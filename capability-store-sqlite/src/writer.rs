//! The connection that writes, and that takes erased bytes off the disk.

use std::time::{Duration, Instant};

use capability_core::store::StoreError;
use capability_core::{Digest, OrgId};
use rusqlite::{Connection, TransactionBehavior};

use crate::error::Result;
use crate::schema::has_table;

/// How long emptying the write-ahead log waits for readers, while it holds up writers.
const SCRUB_PATIENCE: Duration = Duration::from_secs(2);

/// The organizations, by digest, whose erased rows may have left copies where SQLite once moved
/// them from. It is no migration, so that a release that does not know it still opens the file.
const MARKS: &str = "capability_compaction_due";

#[derive(Debug)]
pub(crate) struct Writer {
    db: Connection,
    busy_timeout: Duration,
    /// The write-ahead log may still hold erased bytes.
    must_scrub: bool,
}

/// What a write gives back, and whether it erased bytes that must leave the disk.
pub(crate) struct Written<T> {
    pub(crate) value: T,
    pub(crate) erased: bool,
}

impl Writer {
    pub(crate) fn new(db: Connection, busy_timeout: Duration) -> Result<Self> {
        db.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
             PRAGMA cache_size = -32768; PRAGMA journal_size_limit = 67108864",
        )?;
        Ok(Self { db, busy_timeout, must_scrub: false })
    }

    pub(crate) fn migrate(&mut self) -> Result<()> {
        crate::schema::migrate(&mut self.db, self.busy_timeout)
    }

    pub(crate) fn write<T>(
        &mut self,
        org: &OrgId,
        write: impl FnOnce(&Connection, &OrgId) -> Result<Written<T>>,
    ) -> Result<T> {
        let tx = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let Written { value, erased } = write(&tx, org)?;
        if erased {
            tx.execute_batch(&format!(
                "CREATE TABLE IF NOT EXISTS {MARKS} (org BLOB PRIMARY KEY, mark INTEGER NOT NULL)"
            ))?;
            let mark = format!("INSERT OR REPLACE INTO {MARKS} VALUES (?1, random())");
            tx.execute(&mark, [Digest::of(org.as_str()).as_bytes()])?;
        }
        tx.commit()?;
        if erased || self.must_scrub {
            // The write stands whatever happens here, and a later one tries again.
            _ = self.scrub(if erased { SCRUB_PATIENCE } else { Duration::ZERO });
        }
        Ok(value)
    }

    /// Rewrites the file if anything was erased from it. A file with a host's tables is left alone,
    /// because `VACUUM` may renumber their rows.
    pub(crate) fn compact(&mut self) -> Result<()> {
        if !has_table(&self.db, MARKS)? {
            return Ok(());
        }
        let marks: Vec<i64> = (self.db.prepare(&format!("SELECT mark FROM {MARKS}"))?)
            .query_map([], |row| row.get(0))?
            .collect::<rusqlite::Result<_>>()?;
        if marks.is_empty() {
            return Ok(());
        }
        let foreign = "SELECT 1 FROM sqlite_master
                       WHERE type = 'table' AND name NOT GLOB 'capability_*' AND name NOT GLOB 'sqlite_*'";
        if !self.db.prepare(foreign)?.exists([])? {
            self.db.execute_batch("VACUUM")?;
        }
        self.scrub(SCRUB_PATIENCE)?;
        // What another process has erased since has a new mark, which stays.
        let tx = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for mark in marks {
            tx.execute(&format!("DELETE FROM {MARKS} WHERE mark = ?1"), [mark])?;
        }
        Ok(tx.commit()?)
    }

    /// Overwrites the file's old pages and empties the write-ahead log.
    fn scrub(&mut self, patience: Duration) -> Result<()> {
        self.must_scrub = true;
        self.db.busy_timeout(patience)?;
        let outcome = checkpoint(&self.db, patience);
        self.db.busy_timeout(self.busy_timeout)?;
        self.must_scrub = outcome.is_err();
        outcome
    }
}

fn checkpoint(db: &Connection, patience: Duration) -> Result<()> {
    let started = Instant::now();
    // SQLite waits for readers, but not for another process's checkpoint.
    while db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
        if started.elapsed() >= patience {
            let problem = "a long read keeps erased bytes on disk; try again when it has ended";
            return Err(StoreError::unavailable(problem).into());
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(())
}

pub(crate) fn awaits_compaction(db: &Connection, org: &OrgId) -> Result<bool> {
    let select = format!("SELECT 1 FROM {MARKS} WHERE org = ?1");
    Ok(has_table(db, MARKS)?
        && db.prepare(&select)?.exists([Digest::of(org.as_str()).as_bytes()])?)
}
