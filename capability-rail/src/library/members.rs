//! What concerns members and takes more than one catalog to answer.

use std::collections::BTreeSet;

use capability_core::internal;
use capability_core::store::StoreError;
use capability_core::{Caller, Error, Member, MemberId, OrgId, Subject};

use super::Library;
use super::View;

impl Library {
    /// The organizations that would admit a person as [`Caller::signed_in`], in order. It binds
    /// nobody, and loads only the directories that mention them. It takes no caller, so it is for
    /// the host alone.
    pub async fn organizations_of(
        &self,
        issuer: &str,
        subject: &str,
        verified_email: Option<&str>,
    ) -> Result<Vec<OrgId>, Error> {
        let mut candidates = BTreeSet::new();
        for text in [Some(subject), verified_email].into_iter().flatten() {
            let as_stored = serde_json::Value::from(text).to_string();
            candidates.extend(self.store().organizations_mentioning("member", &as_stored).await?);
        }
        let mut admitting = Vec::new();
        for org in candidates {
            let email = verified_email.map(str::to_owned);
            match self.member_signing_in(&Caller::signed_in(&org, issuer, subject, email)).await {
                Ok(Some(_)) => admitting.push(org),
                // One organization that cannot be read must not keep a person out of the others.
                Ok(None) | Err(StoreError::Corrupt(_) | StoreError::NewerFormat { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(admitting)
    }

    /// The member whom a [`Caller::signed_in`] would be admitted as. It binds nobody.
    #[doc(hidden)]
    pub async fn member_signing_in(&self, caller: &Caller) -> Result<Option<Member>, StoreError> {
        let is_loaded = self.0.snapshots.holds(caller.org());
        let cache = if is_loaded { &self.0.snapshots } else { &self.0.directories };
        let snapshot = cache.current(self.store(), caller.org()).await?;
        let catalog = &snapshot.catalog;
        let name = caller.resolve(catalog).ok().and_then(|who| who.member);
        let bound = name.and_then(|name| catalog.member(&name).cloned());
        Ok(bound.or_else(|| internal::first_sign_in(caller, catalog)))
    }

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
        let uid = view.catalog().member_uid(member);
        for connection in view.catalog().connections() {
            let prefix = internal::holder_prefix(&connection.id, Some(uid));
            if !self.store().scan_cells(org, &prefix, None, 1, Self::now()).await?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
