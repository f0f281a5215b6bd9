//! Reads and writes the store's cells, encrypting the values that are secret.

use std::sync::Arc;
use std::time::SystemTime;

use capability_rail::store::{Cell, CellWrite, Expect, StoreError};
use capability_rail::{Connection, Library, OrgId, Timestamp, internal};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::keyring::Keyring;
use crate::connection::error::ConnectError;

/// Small, since a cell may hold a whole tool list.
const SCAN_PAGE: usize = 64;

pub(crate) fn now() -> Timestamp {
    SystemTime::now().into()
}

/// A decrypted value, and the condition under which a write replaces exactly it.
pub(crate) struct Stored<T> {
    pub(crate) value: T,
    pub(crate) unchanged: Expect,
}

#[derive(Debug, Clone)]
pub(crate) struct Vault {
    pub(crate) library: Library,
    pub(crate) keys: Arc<Keyring>,
}

impl Vault {
    /// Fails early, before work whose result could not be encrypted.
    pub(crate) fn require_key(&self) -> Result<(), ConnectError> {
        self.keys.current.as_ref().map(drop).ok_or(ConnectError::NoKey)
    }

    pub(crate) fn seal(
        &self,
        org: &OrgId,
        cell: String,
        value: &impl Serialize,
    ) -> Result<CellWrite, ConnectError> {
        let plain = serde_json::to_vec(value).map_err(|_| ConnectError::InvalidSecret)?;
        let sealed = self.keys.seal(org, &cell, &plain)?;
        Ok(CellWrite::put(cell, sealed))
    }

    pub(crate) fn open<T: DeserializeOwned>(
        &self,
        org: &OrgId,
        cell: &str,
        sealed: &[u8],
    ) -> Result<T, ConnectError> {
        let plain = self.keys.open(org, cell, sealed)?;
        serde_json::from_slice(&plain).map_err(|_| ConnectError::Damaged)
    }

    pub(crate) async fn get<T: DeserializeOwned>(
        &self,
        org: &OrgId,
        cell: &str,
    ) -> Result<Option<Stored<T>>, ConnectError> {
        let Some(sealed) = self.read(org, cell).await? else { return Ok(None) };
        Ok(Some(Stored { value: self.open(org, cell, &sealed)?, unchanged: Expect::Value(sealed) }))
    }

    pub(crate) async fn read(
        &self,
        org: &OrgId,
        cell: &str,
    ) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.library.store().cells(org, &[cell.into()], now()).await?.pop().flatten())
    }

    /// Applies all the writes, or none if an expectation fails, and says which.
    pub(crate) async fn write(
        &self,
        org: &OrgId,
        writes: &[CellWrite],
    ) -> Result<bool, StoreError> {
        self.library.store().write_cells(org, writes, now()).await
    }

    /// Encrypts again, under the current key, each lasting secret of a connection that is under an
    /// older one, and counts them.
    pub(crate) async fn reseal(
        &self,
        org: &OrgId,
        connection: &Connection,
    ) -> Result<usize, ConnectError> {
        let mut count = 0;
        for cell in self.lasting_secrets(org, connection).await? {
            if self.keys.is_outdated(&cell.value) {
                let plain = self.keys.open(org, &cell.key, &cell.value)?;
                let sealed = self.keys.seal(org, &cell.key, &plain)?;
                let write = CellWrite::put(cell.key, sealed).expecting(Expect::Value(cell.value));
                count += usize::from(self.write(org, &[write]).await?);
            }
        }
        Ok(count)
    }

    /// A connection's secrets, except short-lived ones such as sign-ins in progress.
    pub(crate) async fn lasting_secrets(
        &self,
        org: &OrgId,
        connection: &Connection,
    ) -> Result<Vec<Cell>, StoreError> {
        let mut secrets = Vec::new();
        for prefix in [internal::secrets_prefix(&connection.id), internal::url_prefix(connection)] {
            let keep = |cell: Cell| secrets.extend(cell.key.ends_with("secret").then_some(cell));
            self.scan(org, &prefix, keep).await?;
        }
        Ok(secrets)
    }

    pub(crate) async fn scan(
        &self,
        org: &OrgId,
        prefix: &str,
        mut visit: impl FnMut(Cell),
    ) -> Result<(), StoreError> {
        let store = self.library.store();
        let mut after = None;
        loop {
            let page = store.scan_cells(org, prefix, after.as_deref(), SCAN_PAGE, now()).await?;
            let Some(last) = page.last() else { return Ok(()) };
            after = Some(last.key.clone());
            page.into_iter().for_each(&mut visit);
        }
    }
}
