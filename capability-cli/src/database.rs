//! What `--db` names, and the store that opens it.

use std::convert::Infallible;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use capability_rail::store::Store;
use capability_store_postgres::PostgresStore;
use capability_store_sqlite::SqliteStore;

#[derive(Clone)]
pub(crate) enum Database {
    Sqlite(PathBuf),
    Postgres(String),
}

impl Database {
    pub(crate) fn is_yet_to_be_made(&self) -> bool {
        matches!(self, Self::Sqlite(path) if matches!(path.try_exists(), Ok(false)))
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
}

impl FromStr for Database {
    type Err = Infallible;

    /// Any URL goes to PostgreSQL's parser, so that a mistyped one never becomes a file's name.
    fn from_str(text: &str) -> Result<Self, Infallible> {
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
