//! What a link stands for. It is kept in a cell, so any replica can honour it.

use std::fmt;

use capability_core::internal::SavedCaller;
use capability_core::store::{CellWrite, StoreError};
use capability_core::{Caller, Digest, Error, Failure, MAX_ID_BYTES, OrgId, Timestamp};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::library::random;
use crate::{CellCredential, Library, View, cell_keys, failure_from};

/// A bundle's link that has not expired. It proves nothing about the grant.
pub struct BundleTicket {
    pub(super) org: OrgId,
    key: String,
    pub(super) terms: Terms,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Terms {
    pub(super) caller: SavedCaller,
    /// The sign-in of the agent that was given the link.
    pub(super) credential: Option<CellCredential>,
    pub(super) name: String,
    pub(super) version: Option<u32>,
    /// Of the stored files, which changes when one is purged or another skill's is revoked.
    pub(super) fingerprint: Digest,
    /// Of the zip.
    pub(super) digest: Digest,
}

impl BundleTicket {
    /// Who was given the link.
    pub fn caller(&self) -> Caller {
        self.terms.caller.restore(&self.org)
    }

    /// The capability whose bundle it is.
    pub fn name(&self) -> &str {
        &self.terms.name
    }

    /// A link ends with the sign-in that it was given under.
    pub(crate) async fn require_signed_in(&self, view: &View) -> Result<(), Failure> {
        match view.require_credential(self.terms.credential.as_ref()).await {
            Err(Error::Rejected(_)) => Err(Failure::unknown_capability()),
            outcome => outcome.map_err(failure_from),
        }
    }

    /// Stores the terms, and returns the token that leads to them: `<secret>.<organization>`.
    pub(super) async fn issue(
        library: &Library,
        org: &OrgId,
        terms: &Terms,
        expiry: Timestamp,
    ) -> Result<String, StoreError> {
        let secret = format!("{:016x}{:016x}", random()?, random()?);
        let value = serde_json::to_vec(terms).map_err(StoreError::corrupt)?;
        let write = CellWrite::put(cell_keys::bundle_link(&secret), value).expiring(expiry);
        library.store().write_cells(org, &[write], Library::now()).await?;
        Ok(format!("{secret}.{}", utf8_percent_encode(org.as_str(), NON_ALPHANUMERIC)))
    }

    /// One read of the store, so a made-up token loads no organization.
    pub(crate) async fn find(library: &Library, token: &str) -> Result<Option<Self>, StoreError> {
        let Some((secret, org)) = token.split_once('.') else { return Ok(None) };
        let org = percent_decode_str(org).decode_utf8_lossy();
        if org.len() > MAX_ID_BYTES || org.contains(char::is_control) {
            return Ok(None);
        }
        let org = OrgId::from(org.as_ref());
        let key = cell_keys::bundle_link(secret);
        let keys = std::slice::from_ref(&key);
        let value = library.store().cells(&org, keys, Library::now()).await?.pop().flatten();
        let terms = value.and_then(|value| serde_json::from_slice(&value).ok());
        Ok(terms.map(|terms| Self { org, key, terms }))
    }

    /// Ends the link, so that the next execution makes a new one.
    pub(super) async fn cancel(&self, library: &Library) -> Result<(), StoreError> {
        let delete = CellWrite::delete(&self.key);
        library.store().write_cells(&self.org, &[delete], Library::now()).await.map(drop)
    }
}

impl fmt::Debug for BundleTicket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BundleTicket").field("name", &self.terms.name).finish_non_exhaustive()
    }
}
