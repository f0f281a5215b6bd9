//! Connections, transactions and locks.

use std::collections::HashMap;
use std::sync::Arc;

use capability_core::store::StoreError;
use capability_core::{Digest, OrgId};
use futures::{FutureExt, TryStreamExt};
use sqlx::pool::PoolConnection;
use sqlx::{AssertSqlSafe, PgPool, Postgres};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::PostgresOptions;
use crate::error::{Result, from_driver, within};
use crate::query::{Query, Row};

/// The most rows in one statement of a bulk write or read.
pub(crate) const BATCH_ROWS: usize = 5000;
/// A batch also ends at about this size, far below the 1 GB that a message can hold.
const BATCH_BYTES: usize = 16 << 20;
/// Up to this many rows, saving round trips outweighs receiving the values in hexadecimal.
const FEW_ROWS: usize = 32;

/// What writers take turns on. These locks end with the transaction.
#[derive(Clone, Copy)]
pub(crate) enum Lock<'a> {
    Schema,
    RecordsAndBlobs(&'a OrgId),
    Cells(&'a OrgId),
}

#[derive(Debug, Clone)]
pub(crate) struct Database {
    pool: PgPool,
    options: PostgresOptions,
    quoted_schema: String,
    /// Half the pool, so that writers who wait for a lock leave connections for requests.
    writers: Arc<Semaphore>,
}

impl Database {
    pub(crate) fn new(pool: PgPool, options: PostgresOptions) -> Result<Self> {
        let name = &options.schema;
        let plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_');
        if !(1..=63).contains(&name.len()) || !name.bytes().all(plain) {
            let problem = "a schema's name is 1 to 63 lower-case letters, digits or '_'";
            return Err(StoreError::unavailable(problem));
        }
        let writers = (pool.options().get_max_connections() / 2).max(1) as usize;
        let writers = Arc::new(Semaphore::new(writers));
        Ok(Self { pool, quoted_schema: format!("\"{name}\""), options, writers })
    }

    pub(crate) fn schema(&self) -> &str {
        &self.options.schema
    }

    async fn session(&self) -> Result<Session<'_>> {
        let connection = within(self.options.read_timeout, self.pool.acquire()).await?;
        Ok(Session { database: self, connection, is_clean: false, permit: None })
    }

    /// Runs a small read in one round trip.
    pub(crate) async fn read(&self, query: Query<'_>) -> Result<Vec<Row>> {
        let mut session = self.session().await?;
        let sql = sqlx::raw_sql(AssertSqlSafe(query.inlined(&self.quoted_schema)));
        let rows = sql.fetch_all(&mut *session.connection);
        let rows = within(self.options.read_timeout, rows).await?;
        session.is_clean = true;
        Ok(rows.into_iter().map(Row).collect())
    }

    /// Runs a read of up to `rows` rows, in whichever form is faster for that many.
    pub(crate) async fn read_many<T: Send>(
        &self,
        query: Query<'_>,
        rows: usize,
        decode: impl Fn(&Row) -> Result<T> + Send + Sync,
    ) -> Result<Vec<T>> {
        if rows <= FEW_ROWS {
            return self.read(query).await?.iter().map(decode).collect();
        }
        let mut session = self.snapshot().await?;
        let values = session.fetch(query, decode).await?;
        session.commit().await?;
        Ok(values)
    }

    /// Runs a read of keys and values whose last parameter is the keys, and answers in their order.
    pub(crate) async fn look_up<'a>(
        &self,
        query: impl Fn() -> Query<'a>,
        keys: Vec<&'a [u8]>,
    ) -> Result<Vec<Option<Vec<u8>>>> {
        let mut values = Vec::with_capacity(keys.len());
        for keys in keys.chunks(BATCH_ROWS) {
            let query = query().list(keys.iter().copied());
            values.extend(in_order(keys, self.read_many(query, keys.len(), key_and_value).await?));
        }
        Ok(values)
    }

    /// Begins a transaction whose reads all see the same commits.
    pub(crate) async fn snapshot(&self) -> Result<Session<'_>> {
        self.begin("REPEATABLE READ READ ONLY", &[]).await
    }

    /// Begins a transaction that waits for its locks, and then sees what their last holder wrote.
    pub(crate) async fn write(&self, locks: &[Lock<'_>]) -> Result<Session<'_>> {
        let permit =
            within(self.options.transaction_timeout, self.writers.acquire().map(Ok)).await?;
        let mut session = self.begin("READ COMMITTED", locks).await?;
        session.permit = permit.ok();
        Ok(session)
    }

    async fn begin(&self, isolation: &str, locks: &[Lock<'_>]) -> Result<Session<'_>> {
        let millis = self.options.transaction_timeout.as_millis().min(i32::MAX as u128);
        let mut sql = format!(
            "BEGIN ISOLATION LEVEL {isolation}; SET LOCAL jit = off;
             SET LOCAL idle_in_transaction_session_timeout = {millis};
             SET LOCAL statement_timeout = {millis};"
        );
        sql.extend(
            locks.iter().map(|lock| format!("SELECT pg_advisory_xact_lock({});", self.key(*lock))),
        );
        let mut session = self.session().await?;
        session.script(&sql).await?;
        Ok(session)
    }

    /// Every release must derive the same keys, as releases overlap during an upgrade.
    fn key(&self, lock: Lock<'_>) -> i64 {
        let (what, org) = match lock {
            Lock::Schema => ("schema", ""),
            Lock::RecordsAndBlobs(org) => ("records", org.as_str()),
            Lock::Cells(org) => ("cells", org.as_str()),
        };
        let digest = Digest::of_parts(["capability", self.schema(), what, org]);
        digest.as_bytes().first_chunk().copied().map_or(0, i64::from_le_bytes)
    }
}

/// A connection that is closed unless its work ends cleanly.
///
/// A caller can stop waiting at any point. A connection that went back to the pool inside a
/// transaction would show later requests an old head; closing it also rolls the transaction back.
pub(crate) struct Session<'a> {
    database: &'a Database,
    connection: PoolConnection<Postgres>,
    is_clean: bool,
    permit: Option<SemaphorePermit<'a>>,
}

impl Session<'_> {
    /// Runs statements that take no parameters.
    pub(crate) async fn script(&mut self, sql: &str) -> Result<()> {
        let Database { options, quoted_schema, .. } = self.database;
        let sql = sqlx::raw_sql(AssertSqlSafe(sql.replace("{schema}", quoted_schema)));
        within(options.transaction_timeout, sql.execute(&mut *self.connection)).await.map(drop)
    }

    /// Runs a statement, and counts the rows that it changed.
    pub(crate) async fn execute(&mut self, query: Query<'_>) -> Result<u64> {
        let Database { options, quoted_schema, .. } = self.database;
        let done = query.bound(quoted_schema).execute(&mut *self.connection);
        Ok(within(options.transaction_timeout, done).await?.rows_affected())
    }

    pub(crate) async fn fetch<T: Send>(
        &mut self,
        query: Query<'_>,
        decode: impl Fn(&Row) -> Result<T> + Send + Sync,
    ) -> Result<Vec<T>> {
        let Database { options, quoted_schema, .. } = self.database;
        let rows = query.bound(quoted_schema).fetch(&mut *self.connection).map_err(from_driver);
        let values = rows.and_then(|row| std::future::ready(decode(&Row(row)))).try_collect();
        within(options.transaction_timeout, async { Ok(values.await) }).await?
    }

    pub(crate) async fn commit(self) -> Result<()> {
        self.end("COMMIT").await
    }

    pub(crate) async fn roll_back(self) -> Result<()> {
        self.end("ROLLBACK").await
    }

    async fn end(mut self, sql: &str) -> Result<()> {
        self.script(sql).await?;
        self.is_clean = true;
        Ok(())
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        if !self.is_clean {
            self.connection.close_on_drop();
        }
    }
}

/// Splits a bulk write into statements of bounded size.
pub(crate) fn batches<T>(items: &[T], size: fn(&T) -> usize) -> Vec<&[T]> {
    let (mut rows, mut bytes) = (0, 0);
    let ends_batch = |item: &T| {
        (rows, bytes) = (rows + 1, bytes + size(item));
        let full = rows >= BATCH_ROWS || bytes >= BATCH_BYTES;
        if full {
            (rows, bytes) = (0, 0);
        }
        full
    };
    items.split_inclusive(ends_batch).collect()
}

pub(crate) fn key_and_value(row: &Row) -> Result<(Vec<u8>, Vec<u8>)> {
    Ok((row.get(0)?, row.get(1)?))
}

pub(crate) fn in_order(keys: &[&[u8]], found: Vec<(Vec<u8>, Vec<u8>)>) -> Vec<Option<Vec<u8>>> {
    let found: HashMap<_, _> = found.into_iter().collect();
    keys.iter().map(|key| found.get(*key).cloned()).collect()
}
