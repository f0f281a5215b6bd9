//! Granting and revoking.

use super::Transaction;
use crate::catalog::grant_key;
use crate::{Error, Grant, Role, Subject, Target};

impl Transaction {
    /// Gives a subject a role, replacing the one that it held there. For managers of the target.
    ///
    /// The subject need not be in the directory, since it may be one of the host's own.
    pub fn grant(
        &mut self,
        subject: Subject,
        target: impl Into<Target>,
        role: Role,
    ) -> Result<(), Error> {
        let target = target.into();
        self.catalog.require(&self.who, &target, Role::Manager)?;
        self.check_subject(&subject)?;
        let what = format!("{subject} {} as {role}", self.read().label(&target));
        if self.put(Grant { subject, target, role }) {
            self.log("grant", what);
        }
        Ok(())
    }

    /// Deletes one grant. For managers of the target.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if that very grant is not there.
    /// [`Reader::grants_admitting`](crate::Reader::grants_admitting) names any that admits all the
    /// same.
    pub fn revoke(&mut self, subject: &Subject, target: impl Into<Target>) -> Result<(), Error> {
        let target = target.into();
        self.catalog.require(&self.who, &target, Role::Manager)?;
        let what = format!("{subject} {}", self.read().label(&target));
        if self.catalog.role_granted(subject, &target).is_none() {
            return Err(Error::not_found("grant", what));
        }
        self.delete("grant", &grant_key(subject, &target));
        self.log("revoke", what);
        Ok(())
    }

    pub(super) fn delete_grants(&mut self, doomed: impl Fn(&Subject, &Target) -> bool) {
        for (subject, held) in &self.catalog.grants.clone() {
            for target in held.keys().filter(|target| doomed(subject, target)) {
                self.delete("grant", &grant_key(subject, target));
            }
        }
    }
}
