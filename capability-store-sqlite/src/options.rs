//! What a host may tune.

use std::num::NonZeroUsize;
use std::time::Duration;

/// Settings for [`SqliteStore::open_with`](crate::SqliteStore::open_with).
#[derive(Debug, Clone)]
pub struct SqliteOptions {
    pub(crate) busy_timeout: Duration,
    pub(crate) readers: usize,
}

impl Default for SqliteOptions {
    fn default() -> Self {
        Self { busy_timeout: Duration::from_secs(30), readers: 4 }
    }
}

impl SqliteOptions {
    /// How long a write waits for another process's write before it fails. The default is 30 s.
    #[must_use]
    pub fn busy_timeout(self, timeout: Duration) -> Self {
        // SQLite takes the milliseconds as a 32-bit number.
        Self { busy_timeout: timeout.min(Duration::from_millis(i32::MAX as u64)), ..self }
    }

    /// How many reads run at once, each on a blocking thread. The default is 4.
    #[must_use]
    pub fn readers(self, readers: NonZeroUsize) -> Self {
        Self { readers: readers.get(), ..self }
    }
}
