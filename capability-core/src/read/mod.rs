//! One caller's part of a catalog, for administration.

mod connections;
mod explain;
mod lists;
mod names;
mod page;
mod people;
mod proposals;
mod remaining;
mod takedown;
mod visible_plugins;
mod who;

use std::borrow::Borrow;
use std::ops::Bound;
use std::sync::Arc;

use imbl::OrdMap;
use serde_json::{Map, Value};

pub use self::explain::{Explanation, Refusal};
pub use self::page::{Page, Paging};
pub use self::people::{MemberFilter, TeamFilter, TokenFilter};
pub use self::remaining::RemainingAccess;
pub use self::visible_plugins::VisiblePlugin;
use crate::catalog::grant_key;
use crate::{
    Catalog, Entity, Error, Grant, Marketplace, Member, Object, Plugin, PluginId, Principal, Role,
    Target, Team, Token,
};

/// Paged reads that hold what the caller's roles allow, and nothing else.
///
/// Admins read everything, archived records included. Others read the active records that they hold
/// a role on, without URLs and origins, and the grants on what they manage. The kill switch does not
/// apply to administration.
#[derive(Debug, Clone, Copy)]
pub struct Reader<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) who: &'a Principal,
}

impl<'a> Reader<'a> {
    /// Reads a catalog as a caller.
    pub fn new(catalog: &'a Catalog, who: &'a Principal) -> Self {
        Self { catalog, who }
    }

    /// The organization's metadata. For admins.
    pub fn metadata(&self) -> Result<&'a Map<String, Value>, Error> {
        self.who.require_admin().map(|()| self.catalog.metadata.as_ref())
    }

    /// One member. For admins, and for the member.
    pub fn member(&self, id: &crate::MemberId) -> Result<Member, Error> {
        if self.who.member.as_ref() != Some(id) {
            self.who.require_admin()?;
        }
        self.catalog.member(id).cloned().ok_or_else(|| {
            self.unknown(Entity::Member, id.as_str(), &self.catalog.directory.members)
        })
    }

    /// The members. For admins.
    pub fn members(&self, paging: &Paging) -> Result<Page<Member>, Error> {
        self.find_members(&MemberFilter::default(), paging)
    }

    /// The teams. For admins.
    pub fn teams(&self, paging: &Paging) -> Result<Page<Team>, Error> {
        self.find_teams(&TeamFilter::default(), paging)
    }

    /// The API tokens, without secrets. For admins.
    pub fn tokens(&self, paging: &Paging) -> Result<Page<Token>, Error> {
        self.find_tokens(&TokenFilter::default(), paging)
    }

    /// The marketplaces.
    pub fn marketplaces(&self, paging: &Paging) -> Page<Marketplace> {
        let shown = after(&self.catalog.contents.marketplaces, paging)
            .filter(|it| self.reads(&(&it.id).into()));
        let shown = shown.map(|marketplace| self.shown_marketplace(marketplace));
        paging.take(shown, |it| it.id.to_string())
    }

    /// The plugins.
    pub fn plugins(&self, paging: &Paging) -> Page<Plugin> {
        let shown =
            after(&self.catalog.contents.plugins, paging).filter(|it| self.reads(&(&it.id).into()));
        let shown = shown.map(|plugin| self.shown_plugin(plugin));
        paging.take(shown, |it| it.id.to_string())
    }

    /// The objects of one plugin, or of all.
    pub fn objects(&self, plugin: Option<&PluginId>, paging: &Paging) -> Page<Object> {
        let cursor = paging.cursor().unwrap_or_default();
        let rest: Box<dyn Iterator<Item = &Object>> = match plugin {
            Some(id) => Box::new(self.catalog.objects_of(id).filter(|it| it.id.as_str() > cursor)),
            None => Box::new(after(&self.catalog.contents.objects, paging)),
        };
        paging.take(rest.filter_map(|it| self.object(&it.id).ok()), |it| it.id.to_string())
    }

    /// One object.
    pub fn object(&self, id: &crate::ObjectId) -> Result<Object, Error> {
        let target = Target::from(id);
        let found = self.catalog.object(id).filter(|_| self.reads(&target));
        let mut object = found.cloned().ok_or_else(|| target.not_found())?;
        if let Some(content) = &mut object.content {
            let url = content.url().filter(|_| self.who.admin).map(crate::url_secrets::mask);
            content.edit(|facts| facts.url = url);
        }
        Ok(object)
    }

    /// The grants on what the caller manages.
    pub fn grants(&self, paging: &Paging) -> Page<Grant> {
        let key = |grant: &Grant| grant_key(&grant.subject, &grant.target);
        let start = paging.cursor().unwrap_or_default();
        let all = self.catalog.grants.iter();
        let mut rest: Vec<_> =
            all.filter(|it| self.manages(&it.target) && *key(it) > *start).collect();
        rest.sort_by_cached_key(key);
        paging.take(rest, key)
    }

    /// The caller's role on a target.
    pub fn role(&self, target: &Target) -> Option<Role> {
        self.catalog.access(self.who, target).map(|access| access.role)
    }

    fn manages(&self, target: &Target) -> bool {
        self.role(target) >= Some(Role::Manager)
    }

    fn reads(&self, target: &Target) -> bool {
        let active = match target {
            Target::Object(id) => {
                self.catalog.object(id).and_then(|it| self.catalog.active_plugin_of(it)).is_some()
            }
            Target::Plugin(id) => {
                self.catalog.plugin(id).is_some_and(|it| self.catalog.is_in_service(it))
            }
            Target::Host(host) => !self.catalog.is_host_archived(host),
            Target::Marketplace(_) | Target::Connection(_) | Target::Tool(..) => true,
        };
        (active || self.who.admin) && self.knows(target)
    }

    /// Whether it exists for the caller. A grant on one tool makes its connection known.
    fn knows(&self, target: &Target) -> bool {
        match target {
            Target::Connection(id) => self.catalog.reaches_connection(self.who, id),
            _ => self.role(target).is_some(),
        }
    }
}

fn after<'a, K: Ord + Borrow<str>, V>(
    map: &'a OrdMap<K, Arc<V>>,
    paging: &'a Paging,
) -> impl Iterator<Item = &'a V> {
    let start = paging.cursor().map_or(Bound::Unbounded, Bound::Excluded);
    map.range::<_, str>((start, Bound::Unbounded)).map(|(_, value)| value.as_ref())
}
