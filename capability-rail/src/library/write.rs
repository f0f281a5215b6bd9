//! Committing a transaction, through lost races and lost acknowledgements.

use std::time::Duration;

use capability_core::store::{Blob, CellWrite, Commit, StoreError};
use capability_core::{Caller, CommitId, Digest, Error, OrgId, Prepared, Transaction};
use tokio::sync::OwnedMutexGuard;

use super::Library;

const MAX_ATTEMPTS: u32 = 200;
const REPEATS_WHILE_UNACKNOWLEDGED: u32 = 3;
const BATCH_BYTES: usize = 8 << 20;
const BATCH_ITEMS: usize = 1000;
/// No import takes this long from staging to commit, so older loose blobs were abandoned.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

impl Library {
    /// Makes changes as a caller, and commits all of them or none. The first write creates the
    /// organization. Once it returns, every later request on every replica sees it.
    ///
    /// When another writer commits first, `change` runs again on the newer state.
    ///
    /// # Errors
    ///
    /// What `change` returns. After [`Error::Unavailable`] the commit may or may not have happened.
    pub async fn write<T>(
        &self,
        caller: &Caller,
        change: impl FnMut(&mut Transaction) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.writer(caller).await?.run(change).await
    }

    pub(crate) async fn writer<'a>(&'a self, caller: &'a Caller) -> Result<Writer<'a>, Error> {
        self.view(caller).await?.principal().require_write()?;
        Ok(Writer::queue(self, caller).await)
    }
}

/// One write, for as many attempts as it takes.
pub(crate) struct Writer<'a> {
    library: &'a Library,
    caller: &'a Caller,
    attempts: u32,
    _turn: Option<OwnedMutexGuard<()>>,
}

impl<'a> Writer<'a> {
    pub(super) async fn queue(library: &'a Library, caller: &'a Caller) -> Self {
        let turn = library.0.cache.turn_to_write(caller.org()).await;
        Self { library, caller, attempts: 0, _turn: turn }
    }

    pub(super) async fn run<T>(
        mut self,
        mut change: impl FnMut(&mut Transaction) -> Result<T, Error>,
    ) -> Result<T, Error> {
        loop {
            let mut tx = self.begin().await?;
            let outcome = change(&mut tx)?;
            if self.commit(tx).await? {
                return Ok(outcome);
            }
        }
    }

    /// A transaction on the latest state.
    pub(crate) async fn begin(&mut self) -> Result<Transaction, Error> {
        if self.attempts == MAX_ATTEMPTS {
            return Err(Error::conflict("the organization", "keeps changing; try again"));
        }
        if self.attempts > 0 {
            let longest_micros = 1000 << self.attempts.min(6);
            tokio::time::sleep(Duration::from_micros(random()? % longest_micros)).await;
        }
        self.attempts += 1;
        let (library, org) = (self.library, self.caller.org());
        let snapshot = library.0.cache.current(library.store(), org).await?;
        let revision = snapshot.head.as_ref().map_or(0, |head| head.sequence);
        let seed = library.0.id_seed.map_or_else(random, Ok)?;
        let seed = Digest::of_parts([seed.to_le_bytes(), revision.to_le_bytes()]);
        let who = self.caller.resolve(&snapshot.catalog)?;
        Transaction::begin(
            snapshot.head.clone(),
            snapshot.catalog.clone(),
            who,
            Library::now(),
            seed,
        )
    }

    /// False if another writer committed first.
    pub(crate) async fn commit(&self, tx: Transaction) -> Result<bool, Error> {
        let Some(prepared) = tx.finish(CommitId::from_random(random()?)) else { return Ok(true) };
        self.stage(&prepared.blobs).await?;
        match self.commit_until_acknowledged(&prepared.commit).await {
            Ok(()) => {}
            Err(StoreError::Conflict) => return Ok(false),
            // Another commit dropped the blob's last reference after it was staged.
            Err(StoreError::MissingBlob(_)) if self.attempts < 10 => return Ok(false),
            Err(error) => return Err(error.into()),
        }
        metrics::counter!("capability_commits_total").increment(1);
        match self.tidy(&prepared).await {
            // A purge must not claim more than it erased.
            Err(error) if !prepared.erased_texts.is_empty() => return Err(error.into()),
            Err(error) => {
                tracing::warn!(%error, "committed, but the cells that follow were not written")
            }
            Ok(()) => {}
        }
        Ok(true)
    }

    async fn stage(&self, blobs: &[Blob]) -> Result<(), Error> {
        let limit = self.library.0.max_blob_bytes;
        if blobs.iter().any(|blob| blob.bytes().len() > limit) {
            return Err(Error::invalid(
                "file",
                format!("it is larger than the limit of {limit} bytes"),
            ));
        }
        let mut rest = blobs;
        while !rest.is_empty() {
            let mut bytes = 0;
            let fitting = rest.iter().take(BATCH_ITEMS).take_while(|blob| {
                bytes += blob.bytes().len();
                bytes <= BATCH_BYTES
            });
            let (batch, later) = rest.split_at(fitting.count().max(1));
            self.library.store().stage_blobs(self.caller.org(), batch, Library::now()).await?;
            rest = later;
        }
        Ok(())
    }

    /// Repeating a commit is safe: a store that already has it says so.
    async fn commit_until_acknowledged(&self, commit: &Commit) -> Result<(), StoreError> {
        let mut repeats = 0;
        loop {
            match self.library.store().commit(self.caller.org(), commit).await {
                Err(StoreError::Unavailable(_)) if repeats < REPEATS_WHILE_UNACKNOWLEDGED => {
                    tokio::time::sleep(Duration::from_millis(50 << repeats)).await;
                    repeats += 1;
                }
                outcome => return outcome,
            }
        }
    }

    /// What follows a commit and is not part of it.
    async fn tidy(&self, prepared: &Prepared) -> Result<(), StoreError> {
        let (store, org) = (self.library.store(), self.caller.org());
        for prefix in &prepared.stale_cells {
            self.library.delete_cells(org, prefix).await?;
        }
        crate::semantic::erase(self.library, org, prepared).await?;
        crate::index::derive(store, org, prepared).await?;
        // Only a large write that died leaves much behind, and it is usually tried again.
        if prepared.blobs.len() >= 100 || !prepared.erased_texts.is_empty() {
            store.collect_blobs(org, Library::now().minus(ABANDONED_AFTER)).await?;
        }
        if !prepared.erased_texts.is_empty() {
            self.library.compact_after_erasure().await;
        }
        Ok(())
    }
}

impl Library {
    pub(crate) async fn delete_cells(&self, org: &OrgId, prefix: &str) -> Result<(), StoreError> {
        loop {
            let cells =
                self.store().scan_cells(org, prefix, None, BATCH_ITEMS, Self::now()).await?;
            if cells.is_empty() {
                return Ok(());
            }
            let deletes: Vec<_> =
                cells.into_iter().map(|cell| CellWrite::delete(cell.key)).collect();
            self.store().write_cells(org, &deletes, Self::now()).await?;
        }
    }
}

fn random() -> Result<u64, StoreError> {
    getrandom::u64().map_err(|cause| StoreError::unavailable(format!("no random source: {cause}")))
}
