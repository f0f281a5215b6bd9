//! Removing a member by a name that a person typed.

use capability_core::internal;
use capability_core::{Caller, Error, MemberId, Subject};

use super::Library;
use super::View;

impl Library {
    /// Removes a member as [`Transaction::remove_member`](crate::Transaction::remove_member) does,
    /// but refuses an id under which nothing is stored, such as a mistyped one. For admins.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] unless they are in the directory, hold a grant or have a credential.
    pub async fn remove_member(&self, caller: &Caller, id: &MemberId) -> Result<(), Error> {
        let view = self.view(caller).await?;
        view.principal().require_admin()?;
        if let Err(unknown) = view.read().require_known(&Subject::member(id))
            && !self.has_credential(&view, id).await?
        {
            return Err(unknown);
        }
        self.write(caller, |tx| tx.remove_member(id)).await
    }

    async fn has_credential(&self, view: &View, member: &MemberId) -> Result<bool, Error> {
        let org = &view.principal().org;
        for connection in view.catalog().connections() {
            let prefix = internal::holder_prefix(&connection.id, Some(member));
            if !self.store().scan_cells(org, &prefix, None, 1, Self::now()).await?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
