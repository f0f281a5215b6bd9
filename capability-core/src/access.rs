//! The grant cascade. [`Catalog::access`] is the one definition of who may do what.

use std::collections::BTreeSet;
use std::iter;

use serde::Serialize;

use crate::{
    CapabilityAudience, Catalog, Connection, ConnectionId, Error, Grant, Marketplace, Name, Object,
    ObjectId, Permission, Plugin, PluginId, Principal, Role, Subject, Target,
};

/// A caller's role on something, and why they have it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Access {
    /// The highest role on any path.
    pub role: Role,
    /// The grant that gives it; `None` for an admin, who needs none.
    pub grant: Option<Grant>,
    /// For a connection reached through a plugin, the `mcp` object that is bound to it.
    pub via: Option<ObjectId>,
}

/// What a caller's grants name, from which an index derives the objects that they see.
#[derive(Debug, Default)]
pub(crate) struct Granted<'a> {
    /// Plugins whose active objects they all see. One may repeat, or be archived.
    pub(crate) plugins: Vec<&'a PluginId>,
    /// Single objects. One may repeat, or be archived.
    pub(crate) objects: Vec<&'a Object>,
}

impl Catalog {
    /// The caller's role on a target, or `None` if it does not exist for them.
    ///
    /// The highest role counts. Among equals the reason is the grant on the object before the
    /// plugin before a marketplace, and to the organization before a team before the member.
    pub fn access(&self, who: &Principal, target: &Target) -> Option<Access> {
        if !self.contains(target) {
            return None;
        }
        if who.admin {
            return Some(Access { role: Role::Manager, grant: None, via: None });
        }
        let mut best: Option<Grant> = None;
        for grant in self.grants_on(who, self.cascade(target)) {
            if best.as_ref().is_none_or(|best| grant.role > best.role) {
                best = Some(grant);
            }
        }
        match (best, target.connection()) {
            (Some(grant), _) => Some(Access { role: grant.role, grant: Some(grant), via: None }),
            // A binding lends the use of a connection, never a higher role on it.
            (None, Some(id)) => self.servers_admitting_to(id).find_map(|server| {
                let Access { grant, .. } = self.access(who, &(&server.id).into())?;
                Some(Access { role: Role::Viewer, grant, via: Some(server.id.clone()) })
            }),
            (None, None) => None,
        }
    }

    /// The caller's grants on some targets, in their order and then in that of the subjects.
    fn grants_on(
        &self,
        who: &Principal,
        targets: impl IntoIterator<Item = Target>,
    ) -> impl Iterator<Item = Grant> {
        targets.into_iter().flat_map(move |target| {
            who.subjects().filter_map(move |subject| {
                let role = self.role_granted(&subject, &target)?;
                Some(Grant { subject, target: target.clone(), role })
            })
        })
    }

    /// The role that this very subject holds on this very target, by a grant or by a host's default.
    pub(crate) fn role_granted(&self, subject: &Subject, target: &Target) -> Option<Role> {
        let by_default = || match (subject, target) {
            (Subject::Org, Target::Host(host)) => {
                self.has_default_grant(host).then_some(Role::Viewer)
            }
            _ => None,
        };
        self.grants.role(subject, target).or_else(by_default)
    }

    /// The `mcp` objects whose viewers reach a connection. There are none if it has a shared
    /// credential, since whoever manages a plugin could otherwise hand that out.
    pub fn servers_admitting_to<'a>(
        &'a self,
        id: &'a ConnectionId,
    ) -> impl Iterator<Item = &'a Object> {
        let admits = self.connection(id).is_some_and(|found| !found.settings.shares_credential());
        let bound = self.servers_bound_to(id);
        bound.filter(move |server| admits && self.active_plugin_of(server).is_some())
    }

    /// The targets whose grants reach this one, nearest first.
    pub(crate) fn cascade(&self, target: &Target) -> Vec<Target> {
        let (own, plugin) = match target {
            Target::Host(host) => {
                return match self.capability_audience(host) {
                    Some(CapabilityAudience::OnlyAdmins) => Vec::new(),
                    _ if host.capability().is_none() => vec![target.clone()],
                    _ => vec![target.clone(), Target::Host(host.whole_plugin())],
                };
            }
            Target::Tool(id, _) => return vec![target.clone(), id.into()],
            Target::Object(id) => (Some(target), self.object(id).map(|object| &object.plugin)),
            Target::Plugin(id) => (None, Some(id)),
            Target::Marketplace(id) if self.marketplace(id).is_some_and(|it| it.archived) => {
                (None, None)
            }
            Target::Marketplace(_) | Target::Connection(_) => (Some(target), None),
        };
        let mut path: Vec<_> = own.cloned().into_iter().collect();
        if let Some(plugin) = plugin.and_then(|id| self.plugin(id)) {
            path.extend(self.cascade_of_plugin(plugin));
        }
        path
    }

    fn cascade_of_plugin(&self, plugin: &Plugin) -> impl Iterator<Item = Target> {
        let marketplaces = self.marketplaces_of(plugin).map(|it| Target::from(&it.id));
        iter::once(Target::from(&plugin.id)).chain(marketplaces)
    }

    /// The object of that name, if the caller may find and execute it.
    pub fn visible_object(&self, who: &Principal, name: &Name) -> Option<&Object> {
        let Name::Object(plugin, id) = name else { return None };
        self.object(id).filter(|object| object.plugin == *plugin && self.shows(who, object))
    }

    /// Whether the caller may find and execute one of its objects. Any role will do, so this stops
    /// at the first grant that [`access`](Self::access) would weigh.
    pub fn shows(&self, who: &Principal, object: &Object) -> bool {
        let Some(plugin) = self.active_plugin_of(object).filter(|_| self.is_switched_on()) else {
            return false;
        };
        // Few grants are on single objects, so that is looked up last.
        let cascade = self.cascade_of_plugin(plugin).chain([Target::from(&object.id)]);
        who.admin || self.grants_on(who, cascade).next().is_some()
    }

    /// Every object that the caller may find and execute, in id order.
    pub fn visible_objects(&self, who: &Principal) -> Vec<&Object> {
        let mut objects: Vec<_> = if who.admin {
            self.objects().collect()
        } else {
            let Granted { plugins, mut objects } = self.granted(who);
            objects.extend(plugins.into_iter().flat_map(|plugin| self.objects_of(plugin)));
            objects
        };
        objects.retain(|object| self.is_switched_on() && self.active_plugin_of(object).is_some());
        objects.sort_by_key(|object| &object.id);
        objects.dedup_by_key(|object| &object.id);
        objects
    }

    /// The connections of which the caller reaches any tool, enabled or not, in id order.
    pub fn visible_connections<'a>(
        &'a self,
        who: &'a Principal,
    ) -> impl Iterator<Item = &'a Connection> {
        let all =
            self.contents.connections.values().map(AsRef::as_ref).filter(|_| self.is_switched_on());
        all.filter(|it: &&Connection| self.reaches_connection(who, &it.id))
    }

    /// Whether the caller has access to a connection, or to any one of its tools.
    pub fn reaches_connection(&self, who: &Principal, id: &ConnectionId) -> bool {
        self.access(who, &id.into()).is_some() || self.tools_granted(who, id).next().is_some()
    }

    /// The connection with its allow list cut down to the tools that the caller has
    /// [`access`](Self::access) to. Its policy then says which tools exist for them.
    pub fn narrowed_to(&self, who: &Principal, connection: &Connection) -> Connection {
        let mut narrowed = connection.clone();
        if self.access(who, &(&connection.id).into()).is_none() {
            let granted = self.tools_granted(who, &connection.id);
            let admitted = granted.filter(|tool| connection.tools.admits(tool));
            narrowed.tools.allowed = Some(admitted.map(String::from).collect::<BTreeSet<_>>());
        }
        narrowed
    }

    /// The single tools of a connection that the caller's grants name. One may repeat.
    pub fn tools_granted<'a>(
        &'a self,
        who: &'a Principal,
        id: &'a ConnectionId,
    ) -> impl Iterator<Item = &'a str> {
        who.subjects().flat_map(move |subject| self.grants.tools_of(&subject, id))
    }

    /// The cascade walked downwards from the caller's grants, which costs what they hold and not
    /// what exists. A property test keeps it equal to [`access`](Self::access). Admins bypass it.
    pub(crate) fn granted<'a>(&'a self, who: &Principal) -> Granted<'a> {
        let mut granted = Granted::default();
        for target in who.subjects().flat_map(|subject| self.grants.targets_of(&subject)) {
            match target {
                Target::Object(id) => granted.objects.extend(self.object(id)),
                Target::Plugin(id) => granted.plugins.push(id),
                Target::Marketplace(id) if self.marketplace(id).is_some_and(|it| !it.archived) => {
                    granted.plugins.extend(self.plugins_in(id));
                }
                Target::Marketplace(_)
                | Target::Connection(_)
                | Target::Tool(..)
                | Target::Host(_) => {}
            }
        }
        granted
    }

    /// The first marketplace of a plugin that the caller holds a grant on, else its first.
    pub fn marketplace_shown(&self, who: &Principal, plugin: &Plugin) -> Option<&Marketplace> {
        let is_held = |marketplace: &&Marketplace| {
            plugin.marketplaces.len() == 1
                || self.grants_on(who, [Target::from(&marketplace.id)]).next().is_some()
        };
        self.marketplaces_of(plugin).find(is_held).or_else(|| self.marketplaces_of(plugin).next())
    }

    /// Refuses a caller below a role. One with no role learns nothing, not even that it exists.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] or [`Error::Forbidden`].
    pub fn require(&self, who: &Principal, target: &Target, role: Role) -> Result<(), Error> {
        match self.access(who, target) {
            None => Err(target.not_found()),
            Some(access) if access.role >= role => Ok(()),
            Some(_) if role == Role::Editor => Err(Error::forbidden(Permission::Editor)),
            Some(_) => Err(Error::forbidden(Permission::Manager)),
        }
    }
}
