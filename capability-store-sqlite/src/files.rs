//! The database file and the side files that SQLite keeps beside it.
//!
//! Closing any handle on the database or its `-shm` file drops SQLite's locks on it in the whole
//! process. So once they exist, they are only ever looked at by path.

use std::fs::{self, File, Metadata, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use capability_core::store::StoreError;
use parking_lot::Mutex;
use rusqlite::Connection;
use rusqlite::config::DbConfig;

use crate::error::{Result, SqliteError, not_a_database};

/// A process that is killed loses its locks one after another, well within this time.
const TIME_TO_EXIT: Duration = Duration::from_millis(250);

/// Tells a file from another that takes its name: the device and the inode.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct FileId(u64, u64);

impl FileId {
    pub(crate) fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().map(|file| Self::of(&file))
    }

    #[cfg(unix)]
    fn of(file: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self(file.dev(), file.ino())
    }

    /// Other systems do not let an open database be replaced.
    #[cfg(not(unix))]
    fn of(_: &Metadata) -> Self {
        Self(0, 0)
    }
}

/// The sizes and times of a database and its log, which change with any write.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Stamp([Option<(u64, Option<SystemTime>)>; 2]);

/// Where a database's files really are, behind any symbolic links.
#[derive(Debug)]
pub(crate) struct Files {
    pub(crate) database: PathBuf,
    pub(crate) wal: PathBuf,
    pub(crate) shm: PathBuf,
}

/// Says, while it lives, that the write-ahead log belongs to a database that is open.
#[derive(Debug)]
pub(crate) struct WalClaim(File);

impl Files {
    pub(crate) fn of(path: &Path) -> Self {
        let database = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        Self { wal: suffixed(&database, "-wal"), shm: suffixed(&database, "-shm"), database }
    }

    pub(crate) fn stamp(&self) -> Stamp {
        let stamp =
            |path: &PathBuf| path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
        Stamp([&self.database, &self.wal].map(stamp))
    }

    pub(crate) fn claim_wal(&self) -> Option<WalClaim> {
        // Elsewhere the lock would stop SQLite's own writes.
        if !cfg!(unix) {
            return None;
        }
        let wal = File::open(&self.wal).ok()?;
        wal.lock_shared().ok()?;
        Some(WalClaim(wal))
    }

    pub(crate) fn has_wal(&self, claim: &WalClaim) -> bool {
        claim.0.metadata().is_ok_and(|wal| FileId::at(&self.wal) == Some(FileId::of(&wal)))
    }

    fn wal_is_claimed(&self) -> bool {
        File::open(&self.wal)
            .is_ok_and(|wal| matches!(wal.try_lock(), Err(TryLockError::WouldBlock)))
    }

    /// A log that is claimed while nobody has this database open is that of a file which it has
    /// replaced. SQLite would apply the log to this one, and damage it.
    pub(crate) fn set_aside_foreign_wal(&self) -> Result<()> {
        if !self.wal_is_claimed() {
            return Ok(());
        }
        let probe = Connection::open(&self.database)?;
        probe.busy_timeout(Duration::ZERO)?;
        probe.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let locked = probe.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA schema_version");
        match locked.map_err(SqliteError::from) {
            Err(error) if !error.is_corrupt() => return Ok(()),
            _ => std::thread::sleep(TIME_TO_EXIT),
        }
        if self.wal_is_claimed() {
            self.set_aside_wal().map_err(|cause| cannot("move", &self.wal, &cause))?;
        }
        Ok(())
    }

    /// The log is kept, since it may hold the last commits of the file that was moved away.
    pub(crate) fn set_aside_wal(&self) -> io::Result<()> {
        unless_absent(fs::remove_file(&self.shm))?;
        if self.wal.metadata().is_ok_and(|wal| wal.len() > 0) {
            let kept = suffixed(&self.database, ".replaced-wal");
            tracing::warn!(log = %kept.display(), "the database was replaced; keeping the earlier one's log");
            return fs::rename(&self.wal, kept);
        }
        unless_absent(fs::remove_file(&self.wal))
    }
}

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

/// Creates a missing database for its owner alone. SQLite gives the side files the same mode.
pub(crate) fn create(path: &Path) -> Result<()> {
    // No other thread may lock the new file before its handle here is closed.
    static CREATING: Mutex<()> = Mutex::new(());
    let _guard = CREATING.lock();

    // Looked at first: side files that are there while the database is not are a removed one's.
    let files = Files::of(path);
    let has_orphans = files.shm.exists() || files.wal.exists();
    if path.exists() {
        return Ok(());
    }
    if has_orphans {
        files.set_aside_wal().map_err(|cause| cannot("move", &files.wal, &cause))?;
    }
    let mut options = File::options();
    options.append(true).create(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.open(path).map(drop).map_err(|cause| cannot("create", path, &cause))
}

fn suffixed(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn unless_absent(outcome: io::Result<()>) -> io::Result<()> {
    match outcome {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

fn cannot(verb: &str, path: &Path, cause: &io::Error) -> SqliteError {
    let file = path.display();
    StoreError::unavailable(format!("cannot {verb} {file}: {cause}; check its folder")).into()
}
