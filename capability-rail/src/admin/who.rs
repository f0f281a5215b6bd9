//! Who can use something.

use std::sync::Arc;

use capability_core::{
    Catalog, Error, Grant, MemberId, Page, Paging, Reader, Refusal, Role, Subject,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Admin, GrantEntry};
use crate::directory::host_users;
use crate::{Directory, View};

/// The request of [`Admin::who`].
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct WhoCan {
    /// A capability, plugin, marketplace, connection, tool, host plugin or one of its capabilities,
    /// in a form that [`Reader::find`](crate::Reader::find) takes.
    pub what: String,
    /// Only the members with this in their name, in any letter case.
    pub search: Option<String>,
}

impl WhoCan {
    /// Everyone who can use this.
    pub fn new(what: impl Into<String>) -> Self {
        Self { what: what.into(), search: None }
    }
}

/// The result of [`Admin::who`].
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Admitted {
    /// The name of what was asked about.
    pub what: String,
    /// Why nobody can use it now, whatever the grants. There are no members then.
    pub refusal: Option<Refusal>,
    /// How many members there are on all pages.
    pub total: usize,
    /// One page of them, by name.
    pub items: Vec<AdmittedMember>,
    /// The cursor of the next page, if there is one.
    pub next: Option<String>,
}

/// Someone who can use something, and why.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct AdmittedMember {
    /// The member. A manager who is no admin is told `org` or `team:NAME` for all who are in it.
    pub member: MemberId,
    /// Their highest role on it.
    pub role: Role,
    /// The grant that gives it; `None` for an admin, who needs none.
    pub grant: Option<GrantEntry>,
}

impl Admin {
    /// Counts a host's own users, beside the members, in [`who`](Self::who) and in previews.
    #[must_use]
    pub fn with_directory(mut self, directory: Arc<dyn Directory>) -> Self {
        self.caller = self.caller.with_extension(directory);
        self
    }

    /// The grants that admit anyone to something, nearest first, among those that the caller
    /// manages. For its managers.
    pub async fn grants_reaching(&self, what: &str) -> Result<Vec<GrantEntry>, Error> {
        let view = self.view().await?;
        let grants = view.read().grants_reaching(&view.read().find(what)?)?;
        Ok(grants.into_iter().map(|grant| GrantEntry::new(view.read(), grant)).collect())
    }

    /// The grants that a member holds: those to everyone, to their teams, and their own. For admins.
    pub async fn grants_held_by(
        &self,
        member: &MemberId,
        paging: &Paging,
    ) -> Result<Page<GrantEntry>, Error> {
        let view = self.admin_view().await?;
        let member = view.read().member(member)?;
        let is_held = |grant: &Grant| match &grant.subject {
            Subject::Team(team) => member.teams.contains(team),
            Subject::Member(name) => *name == member.id,
            other => *other == Subject::Org,
        };
        let page = view.read().grants_where(is_held, paging)?;
        Ok(page.map(|grant| GrantEntry::new(view.read(), grant)))
    }

    /// The members who can use something, each with the grant that admits them. For its managers,
    /// who learn only of the grants that they manage.
    pub async fn who(&self, request: &WhoCan, paging: &Paging) -> Result<Admitted, Error> {
        let view = self.view().await?;
        let catalog =
            self.library.without_unapproved_tools(self.caller.org(), view.catalog()).await?;
        self.who_in(view, catalog, request, paging).await
    }

    /// The same in a catalog that need not be the view's.
    pub(super) async fn who_in(
        &self,
        view: View,
        catalog: Catalog,
        request: &WhoCan,
        paging: &Paging,
    ) -> Result<Admitted, Error> {
        let target = view.read().find(&request.what)?;
        view.catalog().require(view.principal(), &target, Role::Manager)?;
        let users = host_users(view.principal()).await?;
        let search = request.search.as_deref().unwrap_or_default().trim().to_lowercase();
        let paging = paging.clone();
        let work = move || -> Result<Admitted, Error> {
            let read = Reader::new(&catalog, view.principal());
            let refusal = read.obstacle(&target);
            let mut all = if refusal.is_some() { Vec::new() } else { read.who(&target, &users)? };
            all.retain(|(member, _)| member.as_str().to_lowercase().contains(&search));
            let total = all.len();
            let cursor = paging.cursor().unwrap_or_default();
            let rest = all.into_iter().filter(|(member, _)| member.as_str() > cursor);
            let page =
                paging.take(rest, |(member, _)| member.to_string()).map(|(member, access)| {
                    let grant = access.grant.map(|grant| GrantEntry::new(read, grant));
                    AdmittedMember { member, role: access.role, grant }
                });
            let what = read.label(&target);
            Ok(Admitted { what, refusal, total, items: page.items, next: page.next })
        };
        self.library.compute(&self.caller, work).await?
    }
}
