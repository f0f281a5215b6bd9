//! Granting and revoking.

use super::Transaction;
use crate::catalog::grant_key;
use crate::{Entity, Error, EventAction, Grant, Role, Subject, Target};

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
        if self.put(Grant { subject: subject.clone(), target: target.clone(), role }) {
            self.log(EventAction::Grant, what).subject(subject).target(target);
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
        if self.catalog.grants.role(subject, &target).is_none() {
            return Err(Error::not_found(Entity::Grant, what));
        }
        self.delete("grant", &grant_key(subject, &target));
        self.log(EventAction::Revoke, what).subject(subject.clone()).target(target);
        Ok(())
    }

    pub(super) fn delete_grants(&mut self, is_deleted: impl Fn(&Subject, &Target) -> bool) {
        for Grant { subject, target, .. } in self.catalog.grants.clone().iter() {
            if is_deleted(&subject, &target) {
                self.delete("grant", &grant_key(&subject, &target));
            }
        }
    }
}
