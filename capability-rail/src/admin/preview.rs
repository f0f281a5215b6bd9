//! Who would gain and lose by any operation.

use std::pin::pin;

use capability_core::{Catalog, Error, Impact, Reader};
use futures::future::{Either, select};

use super::Admin;
use crate::directory::host_users;
use crate::library::Rehearsal;

impl Admin {
    /// Who would gain and lose what by an operation. It writes nothing.
    ///
    /// `operation` is given an `Admin` to act through, whose [`caller`](Self::caller) does as well
    /// for [`Library::write`](crate::Library::write) and for sources. It runs with all its checks up
    /// to its first commit, which is not made, and is dropped there. So it must be one that has no
    /// effect before that commit, as every change of access is.
    ///
    /// ```
    /// use capability_rail::admin::{AddGrant, AddMember};
    /// use capability_rail::{Caller, Draft, Library, Role, Subject, store::MemoryStore};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), capability_rail::Error> {
    /// let library = Library::new(MemoryStore::new());
    /// let admin = library.admin(&Caller::operator("acme"));
    /// admin.add_member(&AddMember::new("ada")).await?;
    /// library.write(admin.caller(), |tx| {
    ///     let plugin = tx.add_plugin("writing", "")?;
    ///     tx.publish(&plugin, &Draft::skill("---\nname: proofread\n---\nRead it twice."))
    /// }).await?;
    ///
    /// let grant = AddGrant::new(Subject::Org, "plugin:writing", Role::Viewer);
    /// let impact = admin.preview(async |admin| admin.grant(&grant).await).await?;
    /// assert_eq!(impact.gains[0].titles, ["writing/proofread"]);
    /// assert!(admin.grants().await?.is_empty());
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of the operation.
    pub async fn preview<T, E, F>(&self, operation: impl FnOnce(Self) -> F) -> Result<Impact, E>
    where
        E: From<Error>,
        F: Future<Output = Result<T, E>>,
    {
        let (rehearsal, mut commits) = Rehearsal::new();
        let mut rehearsing = self.clone();
        rehearsing.caller = rehearsing.caller.with_extension(rehearsal);
        let catalogs =
            match select(Box::pin(operation(rehearsing.clone())), pin!(commits.recv())).await {
                Either::Left((outcome, _)) => outcome.map(|_| None)?,
                Either::Right((catalogs, _)) => catalogs,
            };
        let Some((before, after)) = catalogs else { return Ok(Impact::default()) };
        Ok(self.impact(before, after).await?)
    }

    /// Who gains and loses what between two catalogs, as far as the caller [may know](Reader::who).
    pub async fn impact(&self, before: Catalog, after: Catalog) -> Result<Impact, Error> {
        let who = self.caller.resolve(&before)?;
        let users = host_users(&who).await?;
        let before = self.library.without_unapproved_tools(&who.org, &before).await?;
        let after = self.library.without_unapproved_tools(&who.org, &after).await?;
        let work = move || Reader::new(&before, &who).impact(&after, &users);
        Ok(self.library.compute(&self.caller, work).await?)
    }
}
