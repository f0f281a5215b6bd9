//! Turns the driver's errors into a store's, at the edge.

use std::path::Path;

use capability_core::store::StoreError;
use rusqlite::ErrorCode;

pub(crate) type Result<T> = std::result::Result<T, SqliteError>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum SqliteError {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl SqliteError {
    fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Sqlite(error) => error.sqlite_error_code(),
            Self::Store(_) => None,
        }
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.code() == Some(ErrorCode::DatabaseBusy)
    }

    pub(crate) fn is_denied(&self) -> bool {
        matches!(self.code(), Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly))
    }

    pub(crate) fn is_corrupt(&self) -> bool {
        matches!(self.code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
    }

    pub(crate) fn at(self, path: &Path) -> StoreError {
        let error = match self {
            Self::Sqlite(error) => error,
            Self::Store(error) => return error,
        };
        let file = path.display();
        match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => not_a_database(path),
            Some(ErrorCode::DatabaseCorrupt) | None => {
                StoreError::corrupt(format!("{file} is damaged ({error}); restore a backup"))
            }
            Some(ErrorCode::DatabaseBusy) => {
                StoreError::unavailable(format!("another process keeps {file} locked; try again"))
            }
            Some(ErrorCode::ReadOnly) => read_only(path),
            Some(ErrorCode::CannotOpen) => StoreError::unavailable(format!(
                "{file} cannot be opened; check the permissions on it and its folder"
            )),
            Some(_) => StoreError::unavailable(format!("{file}: {error}")),
        }
    }
}

pub(crate) fn not_a_database(path: &Path) -> StoreError {
    StoreError::corrupt(format!("{} is not a SQLite database; name another file", path.display()))
}

pub(crate) fn read_only(path: &Path) -> StoreError {
    StoreError::unavailable(format!(
        "{} cannot be opened for writing; check the permissions on it, its -wal and -shm files and \
         its folder",
        path.display()
    ))
}
