//! What an organization offers: marketplaces, plugins, their objects, and connections.

use std::sync::Arc;

use imbl::OrdMap;

use super::multimap::{ById, MultiMap, NameIndex};
use super::{Catalog, Purged, set};
use crate::text::fingerprint;
use crate::{
    Connection, ConnectionId, Digest, HostChoice, HostTarget, ImportSource, Kind, Marketplace,
    MarketplaceId, Object, ObjectId, Plugin, PluginId, Target, same_name,
};

#[derive(Debug, Clone, Default)]
pub(crate) struct Contents {
    pub(crate) marketplaces: OrdMap<MarketplaceId, Arc<Marketplace>>,
    pub(crate) plugins: OrdMap<PluginId, Arc<Plugin>>,
    pub(crate) objects: OrdMap<ObjectId, Arc<Object>>,
    pub(crate) connections: OrdMap<ConnectionId, Arc<Connection>>,
    /// By [`source_key`](super::source_key).
    pub(crate) sources: OrdMap<String, Arc<ImportSource>>,
    pub(crate) purged: OrdMap<Digest, Arc<Purged>>,
    pub(crate) host_choices: OrdMap<HostTarget, Arc<HostChoice>>,
    purged_by_fingerprint: MultiMap<Digest, Digest>,
    marketplaces_by_name: NameIndex<MarketplaceId>,
    plugins_by_name: NameIndex<PluginId>,
    objects_by_name: NameIndex<ById>,
    connections_by_name: NameIndex<ConnectionId>,
    plugins_by_marketplace: MultiMap<MarketplaceId, PluginId>,
    plugins_by_source: MultiMap<String, PluginId>,
    objects_by_plugin: MultiMap<PluginId, ById>,
    servers_by_plugin: MultiMap<PluginId, ObjectId>,
    servers_by_binding: MultiMap<ConnectionId, ObjectId>,
    /// The objects that an admin archived.
    archived_by_text: MultiMap<crate::Digest, ObjectId>,
}

impl Contents {
    pub(super) fn set_marketplace(&mut self, marketplace: &Arc<Marketplace>, present: bool) {
        if let Some(replaced) = set(&mut self.marketplaces, &marketplace.id, marketplace, present) {
            self.marketplaces_by_name.set(&replaced.name, &replaced.id, false);
        }
        self.marketplaces_by_name.set(&marketplace.name, &marketplace.id, present);
    }

    pub(super) fn set_connection(&mut self, connection: &Arc<Connection>, present: bool) {
        if let Some(replaced) = set(&mut self.connections, &connection.id, connection, present) {
            self.connections_by_name.set(&replaced.name, &replaced.id, false);
        }
        self.connections_by_name.set(&connection.name, &connection.id, present);
    }

    pub(super) fn set_purged(&mut self, purged: &Arc<Purged>, present: bool) {
        set(&mut self.purged, &purged.digest, purged, present);
        if let Some(fingerprint) = &purged.fingerprint {
            self.purged_by_fingerprint.set(fingerprint, &purged.digest, present);
        }
    }

    pub(super) fn set_plugin(&mut self, plugin: &Arc<Plugin>, present: bool) {
        if let Some(replaced) = set(&mut self.plugins, &plugin.id, plugin, present) {
            self.index_plugin(&replaced, false);
        }
        self.index_plugin(plugin, present);
    }

    fn index_plugin(&mut self, plugin: &Plugin, present: bool) {
        self.plugins_by_name.set(&plugin.name, &plugin.id, present);
        if let Some(origin) = &plugin.origin {
            self.plugins_by_source.set(&origin.source, &plugin.id, present);
        }
        for marketplace in &plugin.marketplaces {
            self.plugins_by_marketplace.set(marketplace, &plugin.id, present);
        }
    }

    pub(super) fn set_object(&mut self, object: &Arc<Object>, present: bool) {
        if let Some(replaced) = set(&mut self.objects, &object.id, object, present) {
            self.index_object(&replaced, false);
        }
        self.index_object(object, present);
    }

    fn index_object(&mut self, object: &Arc<Object>, present: bool) {
        let entry = ById(object.clone());
        self.objects_by_name.set(object.title(), &entry, present);
        self.objects_by_plugin.set(&object.plugin, &entry, present);
        if object.kind == Kind::Mcp {
            self.servers_by_plugin.set(&object.plugin, &object.id, present);
        }
        if let Some(text) = object.text_digest()
            && object.archived
            && object.overrides.archival
        {
            self.archived_by_text.set(&text, &object.id, present);
        }
        if let Some(connection) = object.binding() {
            self.servers_by_binding.set(connection, &object.id, present);
        }
    }
}

impl Catalog {
    /// The marketplaces that have this name in any [spelling](same_name), in id order.
    pub(crate) fn marketplaces_named<'a>(
        &'a self,
        name: &'a str,
    ) -> impl Iterator<Item = &'a Marketplace> {
        let candidates = self
            .contents
            .marketplaces_by_name
            .candidates(name)
            .filter_map(|id| self.marketplace(id));
        candidates.filter(move |marketplace| same_name(&marketplace.name, name))
    }

    /// The plugins that have this name in any [spelling](same_name), in id order.
    pub(crate) fn plugins_named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Plugin> {
        let candidates =
            self.contents.plugins_by_name.candidates(name).filter_map(|id| self.plugin(id));
        candidates.filter(move |plugin| same_name(&plugin.name, name))
    }

    /// The objects that have this title in any [spelling](same_name), in id order.
    pub(crate) fn objects_named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Object> {
        let candidates = self.contents.objects_by_name.candidates(name).map(|entry| &*entry.0);
        candidates.filter(move |object| same_name(object.title(), name))
    }

    /// The connections that have this name in any [spelling](same_name), in id order.
    pub fn connections_named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Connection> {
        let candidates =
            self.contents.connections_by_name.candidates(name).filter_map(|id| self.connection(id));
        candidates.filter(move |connection| same_name(&connection.name, name))
    }

    /// A marketplace, archived or not.
    pub fn marketplace(&self, id: &MarketplaceId) -> Option<&Marketplace> {
        self.contents.marketplaces.get(id).map(Arc::as_ref)
    }

    /// A plugin, archived or not.
    pub fn plugin(&self, id: &PluginId) -> Option<&Plugin> {
        self.contents.plugins.get(id).map(Arc::as_ref)
    }

    /// Every plugin, archived or not, in id order.
    pub fn plugins(&self) -> impl Iterator<Item = &Plugin> {
        self.contents.plugins.values().map(Arc::as_ref)
    }

    /// The plugins that were imported from a source, archived or not, in id order.
    pub fn plugins_from<'a>(&'a self, source: &str) -> impl Iterator<Item = &'a Plugin> + use<'a> {
        self.contents.plugins_by_source.get(&source.to_owned()).filter_map(|id| self.plugin(id))
    }

    /// An object, archived or not.
    pub fn object(&self, id: &ObjectId) -> Option<&Object> {
        self.contents.objects.get(id).map(Arc::as_ref)
    }

    /// A connection, enabled or not.
    pub fn connection(&self, id: &ConnectionId) -> Option<&Connection> {
        self.contents.connections.get(id).map(Arc::as_ref)
    }

    /// Every connection, enabled or not, in id order.
    pub fn connections(&self) -> impl Iterator<Item = &Connection> {
        self.contents.connections.values().map(Arc::as_ref)
    }

    /// Every object, archived or not, in id order.
    pub fn objects(&self) -> impl ExactSizeIterator<Item = &Object> {
        self.contents.objects.values().map(Arc::as_ref)
    }

    /// A plugin's objects, archived or not, in id order.
    pub fn objects_of(&self, plugin: &PluginId) -> impl Iterator<Item = &Object> {
        self.contents.objects_by_plugin.get(plugin).map(|entry| &*entry.0)
    }

    /// Whether this is the text of an object that an admin archived.
    pub fn is_archived_text(&self, text: &crate::Digest) -> bool {
        self.contents.archived_by_text.get(text).next().is_some()
    }

    /// Every `mcp` object, archived or not.
    pub fn servers(&self) -> impl Iterator<Item = &Object> {
        self.contents.servers_by_plugin.values().filter_map(|id| self.object(id))
    }

    /// A plugin's `mcp` objects, archived or not.
    pub fn servers_of(&self, plugin: &PluginId) -> impl Iterator<Item = &Object> {
        self.contents.servers_by_plugin.get(plugin).filter_map(|id| self.object(id))
    }

    /// The `mcp` objects that an admin bound to a connection.
    pub(crate) fn servers_bound_to(&self, id: &ConnectionId) -> impl Iterator<Item = &Object> {
        self.contents.servers_by_binding.get(id).filter_map(|id| self.object(id))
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

    /// Whether bytes with this digest were purged, so that no import may bring them back.
    pub fn is_purged(&self, digest: &Digest) -> bool {
        self.contents.purged.contains_key(digest)
    }

    /// The digest of purged bytes from which these differ at most in white space and their name.
    pub(crate) fn purged_lookalike(&self, bytes: &[u8]) -> Option<Digest> {
        if self.contents.purged.is_empty() {
            return None;
        }
        self.contents.purged_by_fingerprint.get(&fingerprint(bytes)?).next().copied()
    }

    pub(crate) fn plugins_in(
        &self,
        marketplace: &MarketplaceId,
    ) -> impl Iterator<Item = &PluginId> {
        self.contents.plugins_by_marketplace.get(marketplace)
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
            object.kind == kind && object.path() == path && object.server() == server
        });
        // A rename can bring an object to where an archived one once was.
        at_place.min_by_key(|object| object.archived)
    }

    pub(crate) fn contains(&self, target: &Target) -> bool {
        match target {
            Target::Object(id) => self.contents.objects.contains_key(id),
            Target::Plugin(id) => self.contents.plugins.contains_key(id),
            Target::Marketplace(id) => self.contents.marketplaces.contains_key(id),
            Target::Connection(id) | Target::Tool(id, _) => {
                self.contents.connections.contains_key(id)
            }
            Target::Host(host) => self.ships(host) || self.has_records_of(host),
        }
    }
}
