//! Checks the file and brings its schema up to date.

use std::path::Path;
use std::time::{Duration, Instant};

use capability_core::store::StoreError;
use rusqlite::{Connection, TransactionBehavior};

use crate::error::{Fault, Result, not_a_database};

/// Entry `n` takes the schema from version `n` to the next. A released entry never changes.
const MIGRATIONS: &[&str] = &[include_str!("../migrations/1.sql")];
const VERSION: u32 = MIGRATIONS.len() as u32;

/// Names the mistakes that SQLite reports only as "unable to open database file", or not at all.
pub(crate) fn check_path(path: &Path) -> Result<()> {
    let problem = match (path.metadata(), path.parent()) {
        (Ok(file), _) if file.is_dir() => format!("{} is a folder; name a file", path.display()),
        // SQLite takes a file of one byte for an empty database, and would overwrite it.
        (Ok(file), _) if file.len() == 1 => return Err(not_a_database(path).into()),
        (Err(_), Some(folder)) if !folder.is_dir() => {
            format!("the folder {} does not exist; create it first", folder.display())
        }
        _ => return Ok(()),
    };
    Err(StoreError::unavailable(problem).into())
}

/// Writes nothing to a file that it refuses.
pub(crate) fn migrate(db: &mut Connection, patience: Duration) -> Result<()> {
    let found = version(db)?;
    if db.pragma_query_value(None, "encoding", |row| row.get::<_, String>(0))? != "UTF-8" {
        let problem = "the database is in UTF-16, where keys sort differently; use a file in UTF-8";
        return Err(StoreError::corrupt(problem).into());
    }
    use_write_ahead_log(db, patience)?;
    if found < VERSION {
        let tx = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another process may have migrated while this one waited for the lock.
        for migration in MIGRATIONS.iter().skip(version(&tx)? as usize) {
            tx.execute_batch(migration)?;
        }
        tx.execute("UPDATE capability_schema SET version = ?1", [VERSION])?;
        tx.commit()?;
    }
    Ok(())
}

fn version(db: &Connection) -> Result<u32> {
    if !db.prepare("SELECT 1 FROM sqlite_master WHERE name = 'capability_schema'")?.exists([])? {
        return Ok(0);
    }
    match db.query_row("SELECT version FROM capability_schema", [], |row| row.get(0))? {
        found if found > VERSION => {
            Err(StoreError::NewerFormat { found, supported: VERSION }.into())
        }
        found => Ok(found),
    }
}

/// The switch upgrades a read lock, so SQLite fails it at once where other statements would wait.
fn use_write_ahead_log(db: &Connection, patience: Duration) -> Result<()> {
    let started = Instant::now();
    loop {
        match db.pragma_update(None, "journal_mode", "WAL").map_err(Fault::from) {
            Err(fault) if fault.is_busy() && started.elapsed() < patience => {
                std::thread::sleep(Duration::from_millis(5));
            }
            outcome => return outcome,
        }
    }
}
