//! The last list that was read, kept in the store. With it, a new process can match a search
//! against a connection whose server is down.

use std::collections::BTreeSet;

use capability_rail::store::{Cell, CellWrite, StoreError};
use capability_rail::{Connection, internal};
use serde::{Deserialize, Serialize};

use super::entry::Entry;
use super::tools::Tools;
use crate::connection::credentials::{Account, Vault};

#[derive(Serialize, Deserialize)]
struct LastSeen {
    /// The id of the credential that it was read with.
    credential: Option<u64>,
    tools: Tools,
}

pub(super) async fn load(vault: &Vault, entry: &Entry) -> Option<Tools> {
    let stored = vault.read(&entry.account.org, &entry.account.tools_cell()).await.ok()??;
    let seen: LastSeen = serde_json::from_slice(&stored).ok()?;
    (seen.credential == entry.credential_id).then_some(seen.tools)
}

pub(super) async fn save(vault: &Vault, entry: &Entry, tools: Tools) {
    let account = &entry.account;
    let seen = LastSeen { credential: entry.credential_id, tools };
    if let Ok(json) = serde_json::to_vec(&seen)
        && account.is_active(&vault.library).await
        && let Err(error) =
            vault.write(&account.org, &[CellWrite::put(account.tools_cell(), json)]).await
    {
        tracing::debug!(%error, "tool list not stored");
    }
}

/// The names in the lists of all the connection's credentials; `None` if it has no list.
pub(super) async fn names(
    vault: &Vault,
    account: &Account,
) -> Result<Option<BTreeSet<String>>, StoreError> {
    let Connection { id, epoch, .. } = &*account.connection;
    let ending = format!("/{epoch}/tools");
    let mut names: Option<BTreeSet<String>> = None;
    let gather = |cell: Cell| {
        if cell.key.ends_with(&ending)
            && let Ok(seen) = serde_json::from_slice::<LastSeen>(&cell.value)
        {
            names.get_or_insert_default().extend(seen.tools.names());
        }
    };
    vault.scan(&account.org, &internal::secrets_prefix(id), gather).await?;
    Ok(names)
}
