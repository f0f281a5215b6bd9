//! Credentials that live in a cell, such as an agent's OAuth grant.
//!
//! Ending one is a commit. So a process that has seen the cell at some head need not look again
//! while the head stays, and a request costs the one read that it always does.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use capability_core::internal;
use capability_core::store::Head;
use capability_core::{Caller, Error, MemberId, Principal, Rejection, Uid};
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

use super::{Library, Snapshot};

/// An extension of a [`Caller`], who is then admitted only while a cell of their organization
/// exists. Clones share what they have seen. The cell's expiry is for the authenticator to check.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CellCredential(Arc<CredentialInner>);

#[derive(Debug, Serialize, Deserialize)]
struct CredentialInner {
    key: String,
    holder: Uid,
    #[serde(skip)]
    seen_at: RwLock<Option<Head>>,
}

impl CellCredential {
    /// The credential that one member holds in the cell with this key.
    pub fn new(key: String, holder: Uid) -> Self {
        Self(Arc::new(CredentialInner { key, holder, seen_at: RwLock::default() }))
    }

    fn was_seen_in(&self, snapshot: &Snapshot) -> bool {
        snapshot.head.is_some() && *self.0.seen_at.read() == snapshot.head
    }
}

impl Library {
    /// Deletes the cell of a member's [`CellCredential`], from the next request on and on every
    /// replica. The history calls it `label`. For admins, and for that member.
    #[doc(hidden)]
    pub async fn end_credential(
        &self,
        caller: &Caller,
        member: &MemberId,
        key: &str,
        label: &str,
    ) -> Result<(), Error> {
        self.write(caller, |tx| internal::end_credential(tx, member, key, label)).await
    }

    pub(super) async fn check_credential(
        &self,
        credential: Option<&CellCredential>,
        who: &Principal,
        snapshot: &Snapshot,
    ) -> Result<(), Error> {
        let Some(credential) = credential else { return Ok(()) };
        let is_held = who.uid == Some(credential.0.holder)
            && (credential.was_seen_in(snapshot)
                || Box::pin(self.look_for(credential, who, snapshot)).await?);
        if is_held { Ok(()) } else { Err(Error::Rejected(Rejection::SessionEnded)) }
    }

    async fn look_for(
        &self,
        credential: &CellCredential,
        who: &Principal,
        snapshot: &Snapshot,
    ) -> Result<bool, Error> {
        let key = &credential.0.key;
        if awaits_deletion(key, snapshot) {
            return Ok(false);
        }
        let cells = self.store().cells(&who.org, std::slice::from_ref(key), Self::now()).await?;
        let exists = cells.iter().any(Option::is_some);
        if exists {
            credential.0.seen_at.write().clone_from(&snapshot.head);
        }
        Ok(exists)
    }
}

/// Whether a commit has ended the cell, and the store has so far failed to delete it.
fn awaits_deletion(key: &str, snapshot: &Snapshot) -> bool {
    let mut ended = internal::cleanups(&snapshot.catalog).flat_map(|cleanup| &cleanup.cells);
    !snapshot.cells_cleaned.load(Relaxed) && ended.any(|ended| ended == key)
}
