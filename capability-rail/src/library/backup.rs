//! Whole organizations: listing, exporting, restoring and erasing them.

use capability_core::store::StoreError;
use capability_core::{Caller, Error, Export, OrgId, Page, Paging};

use super::Library;

const BLOBS_PER_READ: usize = 256;

impl Library {
    /// The organizations in the store. It takes no caller, so it is for the host alone.
    pub async fn organizations(&self, paging: &Paging) -> Result<Page<OrgId>, Error> {
        let after = paging.cursor().map(OrgId::from);
        let limit = paging.limit().saturating_add(1).min(i32::MAX as usize);
        Ok(paging.take(self.store().organizations(after.as_ref(), limit).await?, OrgId::to_string))
    }

    /// The caller's organization at one commit, with ids, versions and grants, and without tokens
    /// or credentials. For admins.
    pub async fn export(&self, caller: &Caller) -> Result<Export, Error> {
        self.view(caller).await?.principal().require_admin()?;
        let org = caller.org();
        let changes = self.store().changes(org, None, &Export::kinds()).await?;
        let changes = changes.ok_or_else(|| Error::not_found("organization", org))?;
        super::snapshot::check_format(&changes.head)?;
        let (mut export, needed) = Export::of_records(changes.records)?;
        for digests in needed.chunks(BLOBS_PER_READ) {
            for (digest, bytes) in digests.iter().zip(self.store().blobs(org, digests).await?) {
                export.add_blob(&bytes.ok_or_else(|| {
                    StoreError::unavailable(format!("{digest} was purged meanwhile; export again"))
                })?);
            }
        }
        Ok(export)
    }

    /// Creates the caller's organization from an export, in one commit. For admins.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`] if the organization exists.
    pub async fn restore(&self, caller: &Caller, export: &Export) -> Result<(), Error> {
        self.write(caller, |tx| tx.restore(export)).await
    }

    /// Erases the caller's organization: records, history, files and credentials. For admins.
    pub async fn delete_organization(&self, caller: &Caller) -> Result<(), Error> {
        let view = self.view(caller).await?;
        view.principal().require_admin()?;
        view.principal().require_write()?;
        if view.revision() == 0 {
            return Err(Error::not_found("organization", caller.org()));
        }
        self.store().erase(caller.org()).await?;
        self.0.cache.forget(caller.org());
        Ok(())
    }
}
