//! An organization's records at one head, in maps that share structure between snapshots.

mod multimap;
mod row;
mod twins;

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use serde_json::{Map, Value};

use self::multimap::MultiMap;
pub(crate) use self::row::{Purged, Row, grant_key, source_key};
use crate::{
    Cleanup, Connection, ConnectionId, Digest, ImportSource, Kind, Marketplace, MarketplaceId,
    Member, MemberId, Object, ObjectId, Plugin, PluginId, Role, Subject, Target, Team, TeamId,
    Token, TokenId,
};

/// The newest storage format that this release reads. An organization stays in format 1 until it
/// stores something that format 1 cannot hold.
pub const FORMAT: u32 = 2;

/// An organization's metadata, directory, plugins and grants; never file bodies.
///
/// Cloning is cheap. Its lookups check no grant: a [`Reader`](crate::Reader) shows one caller's
/// part of it.
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    pub(crate) metadata: Arc<Map<String, Value>>,
    pub(crate) members: OrdMap<MemberId, Arc<Member>>,
    pub(crate) teams: OrdMap<TeamId, Arc<Team>>,
    pub(crate) tokens: OrdMap<TokenId, Arc<Token>>,
    pub(crate) marketplaces: OrdMap<MarketplaceId, Arc<Marketplace>>,
    pub(crate) plugins: OrdMap<PluginId, Arc<Plugin>>,
    pub(crate) objects: OrdMap<ObjectId, Arc<Object>>,
    pub(crate) connections: OrdMap<ConnectionId, Arc<Connection>>,
    pub(crate) grants: OrdMap<Subject, OrdMap<Target, Role>>,
    /// By [`source_key`].
    pub(crate) sources: OrdMap<String, Arc<ImportSource>>,
    pub(crate) purged: OrdSet<Digest>,
    pub(crate) cleanups: OrdMap<u64, Arc<Cleanup>>,

    // Derived from the above.
    members_by_subject: MultiMap<String, MemberId>,
    members_by_email: MultiMap<String, MemberId>,
    /// Only the ids that differ from their folded name, as few do.
    members_by_folded_name: MultiMap<String, MemberId>,
    teams_by_folded_name: MultiMap<String, TeamId>,
    tokens_by_digest: MultiMap<Digest, TokenId>,
    plugins_by_marketplace: MultiMap<MarketplaceId, PluginId>,
    objects_by_plugin: MultiMap<PluginId, ObjectId>,
    servers_by_plugin: MultiMap<PluginId, ObjectId>,
    servers_by_binding: MultiMap<ConnectionId, ObjectId>,
}

impl Catalog {
    /// False when the kill switch has turned the marketplace and external connections off.
    pub fn is_switched_on(&self) -> bool {
        let switch = self.metadata.get("capabilities").and_then(|all| all.get("mcpConnections"));
        switch != Some(&Value::Bool(false))
    }

    /// A member of the directory.
    pub fn member(&self, id: &MemberId) -> Option<&Member> {
        self.members.get(id).map(Arc::as_ref)
    }

    /// A team of the directory.
    pub fn team(&self, id: &TeamId) -> Option<&Team> {
        self.teams.get(id).map(Arc::as_ref)
    }

    /// A marketplace, archived or not.
    pub fn marketplace(&self, id: &MarketplaceId) -> Option<&Marketplace> {
        self.marketplaces.get(id).map(Arc::as_ref)
    }

    /// A plugin, archived or not.
    pub fn plugin(&self, id: &PluginId) -> Option<&Plugin> {
        self.plugins.get(id).map(Arc::as_ref)
    }

    /// Every plugin, archived or not, in id order.
    pub fn plugins(&self) -> impl Iterator<Item = &Plugin> {
        self.plugins.values().map(Arc::as_ref)
    }

    /// An object, archived or not.
    pub fn object(&self, id: &ObjectId) -> Option<&Object> {
        self.objects.get(id).map(Arc::as_ref)
    }

    /// A connection, enabled or not.
    pub fn connection(&self, id: &ConnectionId) -> Option<&Connection> {
        self.connections.get(id).map(Arc::as_ref)
    }

    /// Every connection, enabled or not, in id order.
    pub fn connections(&self) -> impl Iterator<Item = &Connection> {
        self.connections.values().map(Arc::as_ref)
    }

    /// Every object, archived or not, in id order.
    pub fn objects(&self) -> impl ExactSizeIterator<Item = &Object> {
        self.objects.values().map(Arc::as_ref)
    }

    /// A plugin's objects, archived or not, in id order.
    pub fn objects_of(&self, plugin: &PluginId) -> impl Iterator<Item = &Object> {
        self.objects_by_plugin.get(plugin).filter_map(|id| self.object(id))
    }

    /// Every `mcp` object, archived or not.
    pub fn servers(&self) -> impl Iterator<Item = &Object> {
        self.servers_by_plugin.values().filter_map(|id| self.object(id))
    }

    /// A plugin's `mcp` objects, archived or not.
    pub fn servers_of(&self, plugin: &PluginId) -> impl Iterator<Item = &Object> {
        self.servers_by_plugin.get(plugin).filter_map(|id| self.object(id))
    }

    /// The `mcp` objects that an admin bound to a connection.
    pub(crate) fn servers_bound_to(&self, id: &ConnectionId) -> impl Iterator<Item = &Object> {
        self.servers_by_binding.get(id).filter_map(|id| self.object(id))
    }

    /// Whether a plugin is served: it is not archived, and neither are all of its marketplaces.
    pub fn is_in_service(&self, plugin: &Plugin) -> bool {
        let has_home =
            plugin.marketplaces.is_empty() || self.marketplaces_of(plugin).next().is_some();
        !plugin.archived && has_home
    }

    /// The object's plugin, if that is in service and the object is not archived.
    pub(crate) fn active_plugin_of(&self, object: &Object) -> Option<&Plugin> {
        self.plugin(&object.plugin).filter(|plugin| !object.archived && self.is_in_service(plugin))
    }

    /// The work that commits have left to do, oldest first. Some of it may be finished.
    #[doc(hidden)]
    pub fn cleanups(&self) -> impl Iterator<Item = &Cleanup> {
        self.cleanups.values().map(Arc::as_ref)
    }

    /// Whether bytes with this digest were purged, so that no import may bring them back.
    pub fn is_purged(&self, digest: &Digest) -> bool {
        self.purged.contains(digest)
    }

    /// How many records it holds, near enough to estimate its memory.
    pub fn record_count(&self) -> usize {
        let grants: usize = self.grants.values().map(OrdMap::len).sum();
        grants + self.members.len() + self.tokens.len() + self.plugins.len() + self.objects.len()
    }

    pub(crate) fn plugins_in(
        &self,
        marketplace: &MarketplaceId,
    ) -> impl Iterator<Item = &PluginId> {
        self.plugins_by_marketplace.get(marketplace)
    }

    /// The marketplaces that house a plugin and are not archived.
    pub(crate) fn marketplaces_of(&self, plugin: &Plugin) -> impl Iterator<Item = &Marketplace> {
        let housing = plugin.marketplaces.iter().filter_map(|id| self.marketplace(id));
        housing.filter(|marketplace| !marketplace.archived)
    }

    pub(crate) fn object_at(
        &self,
        plugin: &PluginId,
        kind: Kind,
        path: &str,
        server: Option<&str>,
    ) -> Option<&Object> {
        let at_place = self.objects_of(plugin).filter(|object| {
            object.kind == kind && object.path == path && object.server.as_deref() == server
        });
        // A rename can bring an object to where an archived one once was.
        at_place.min_by_key(|object| object.archived)
    }

    pub(crate) fn role_granted(&self, subject: &Subject, target: &Target) -> Option<Role> {
        self.grants.get(subject)?.get(target).copied()
    }

    pub(crate) fn token_holder(&self, digest: &Digest) -> Option<&Member> {
        let token = self.tokens.get(self.tokens_by_digest.get(digest).next()?)?;
        self.member(&token.member)
    }

    pub(crate) fn members_with_subject(&self, subject: &str) -> impl Iterator<Item = &Member> {
        self.members_by_subject.get(&subject.to_owned()).filter_map(|id| self.member(id))
    }

    pub(crate) fn member_with_email(&self, email: &str) -> Option<&Member> {
        self.member(self.members_by_email.get(&fold_email(email)).next()?)
    }

    pub(crate) fn contains(&self, target: &Target) -> bool {
        match target {
            Target::Object(id) => self.objects.contains_key(id),
            Target::Plugin(id) => self.plugins.contains_key(id),
            Target::Marketplace(id) => self.marketplaces.contains_key(id),
            Target::Connection(id) => self.connections.contains_key(id),
        }
    }
}

/// ASCII only: Unicode folding would let a look-alike address, with a Kelvin sign say, match.
fn fold_email(email: &str) -> String {
    email.to_ascii_lowercase()
}
