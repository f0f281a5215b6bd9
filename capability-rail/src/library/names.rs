//! Checks on an organization's name that a person typed. They take no caller and read the names of
//! other organizations, so they are for the host alone.

use capability_core::internal::check_distinct;
use capability_core::{Entity, Error, OrgId, Paging, same_name};

use super::Library;

impl Library {
    /// Refuses an organization that has no commit. It reads no record.
    ///
    /// [`write`](Self::write) does not ask this: a host's tenant is served before it has a record,
    /// so even throwing its kill switch must create one.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], with the nearest name.
    pub async fn require_organization(&self, org: &OrgId) -> Result<(), Error> {
        if self.store().head(org).await?.is_some() {
            return Ok(());
        }
        let all = self.organizations(&Paging::all()).await?.items;
        Err(Error::not_among(Entity::Organization, org, all.iter().map(OrgId::as_str)))
    }

    /// Refuses a name for a new organization that people could not tell from another's.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`], or [`Error::Invalid`] for a name that shows as nothing.
    pub async fn check_new_organization(&self, org: &OrgId) -> Result<(), Error> {
        let twins = self.twin_organizations(org).await?;
        check_distinct(Entity::Organization, org.as_str(), twins.first().map(OrgId::as_str))
    }

    /// The other organizations that have the [same name](same_name) to a person.
    pub async fn twin_organizations(&self, org: &OrgId) -> Result<Vec<OrgId>, Error> {
        let mut all = self.organizations(&Paging::all()).await?.items;
        all.retain(|other| other != org && same_name(other.as_str(), org.as_str()));
        Ok(all)
    }
}
