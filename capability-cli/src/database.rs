//! What `--db` names, and the store that opens it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use capability_rail::store::Store;
use capability_store_postgres::{PostgresOptions, PostgresStore};
use capability_store_sqlite::SqliteStore;

use crate::paths::{is_same_file, resolve};

#[derive(Clone)]
pub(crate) enum Database {
    Sqlite(PathBuf),
    Postgres(String),
}

impl Database {
    /// The store, or `None` where opening it would create it.
    pub(crate) async fn open_existing(&self) -> Result<Option<Arc<dyn Store>>> {
        match self {
            Self::Sqlite(path) => match path.metadata() {
                Ok(file) if file.is_file() && file.len() == 0 => Ok(None),
                Err(_) if matches!(path.try_exists(), Ok(false)) => Ok(None),
                _ => self.open().await.map(Some),
            },
            Self::Postgres(url) => {
                let store = PostgresStore::connect_existing(url, PostgresOptions::default()).await;
                let store = store.with_context(|| format!("cannot open {self}"))?;
                Ok(store.map(|store| Arc::new(store) as Arc<dyn Store>))
            }
        }
    }

    /// Names the file or schema that opening it would create.
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Sqlite(path) => {
                format!("database {}", std::path::absolute(path).as_ref().unwrap_or(path).display())
            }
            Self::Postgres(_) => "schema \"capability\" in the PostgreSQL database".into(),
        }
    }

    pub(crate) async fn open(&self) -> Result<Arc<dyn Store>> {
        let failed = || format!("cannot open {self}");
        Ok(match self {
            Self::Sqlite(path) => Arc::new(SqliteStore::open(path).await.with_context(failed)?),
            Self::Postgres(url) => {
                Arc::new(PostgresStore::connect(url).await.with_context(failed)?)
            }
        })
    }

    /// Whether a path leads to the database's file or one of its side files.
    pub(crate) fn is_stored_in(&self, file: &Path) -> bool {
        let Self::Sqlite(path) = self else { return false };
        let database = resolve(path).unwrap_or_else(|_| path.clone());
        ["", "-wal", "-shm", "-journal"].into_iter().any(|suffix| {
            let mut own = database.clone().into_os_string();
            own.push(suffix);
            is_same_file(file, own.as_ref())
        })
    }
}

impl FromStr for Database {
    type Err = &'static str;

    /// Any URL goes to PostgreSQL's parser, so that a mistyped one never becomes a file's name.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.is_empty() {
            return Err("it is empty; name a SQLite file or a postgres:// URL");
        }
        Ok(if text.contains("://") {
            Self::Postgres(text.into())
        } else {
            Self::Sqlite(text.into())
        })
    }
}

impl fmt::Display for Database {
    /// A URL may hold a password.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => path.display().fmt(f),
            Self::Postgres(_) => f.write_str("the PostgreSQL database"),
        }
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
