//! How a store fails.

use std::error::Error;

use crate::Digest;

type Cause = Box<dyn Error + Send + Sync>;

/// Why a store did not do what it was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The commit's parent is no longer the head.
    #[error("another writer committed first; read the head and validate again")]
    Conflict,
    /// The commit refers to a blob that is not stored.
    #[error("blob {0} is not stored; stage it before the commit")]
    MissingBlob(Digest),
    /// The data was written by a newer release.
    #[error(
        "the data is in format {found} and this release reads up to {supported}; upgrade capability"
    )]
    NewerFormat {
        /// The format of the data.
        found: u32,
        /// The newest format that this release reads.
        supported: u32,
    },
    /// The database cannot be reached or is busy. A write may or may not have happened.
    #[error("the store is unavailable: {0}")]
    Unavailable(#[source] Cause),
    /// The database holds something that no release wrote, or is no database at all.
    #[error("the store cannot be read: {0}")]
    Corrupt(#[source] Cause),
}

impl StoreError {
    /// An [`Unavailable`](Self::Unavailable) error. The cause must hold no secret.
    pub fn unavailable(cause: impl Into<Cause>) -> Self {
        Self::Unavailable(cause.into())
    }

    /// A [`Corrupt`](Self::Corrupt) error. The cause must hold no secret.
    pub fn corrupt(cause: impl Into<Cause>) -> Self {
        Self::Corrupt(cause.into())
    }
}
