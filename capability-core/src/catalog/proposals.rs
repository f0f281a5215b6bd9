//! What waits for review, what was rejected, and the pinned tools.

use std::ops::Bound;
use std::sync::Arc;

use imbl::OrdMap;

use super::{Catalog, set};
use crate::{
    ConnectionId, Digest, Kind, Object, ObjectId, PluginId, Proposal, ProposalId, Proposed,
    Rejected, ToolPins,
};

#[derive(Debug, Clone, Default)]
pub(crate) struct Review {
    pub(crate) proposals: OrdMap<ProposalId, Arc<Proposal>>,
    pub(crate) rejections: OrdMap<Digest, Arc<Rejected>>,
    pub(crate) pins: OrdMap<ConnectionId, Arc<ToolPins>>,
    by_position: OrdMap<String, Arc<Proposal>>,
    by_object: OrdMap<ObjectId, Arc<Proposal>>,
}

impl Review {
    pub(super) fn set_proposal(&mut self, proposal: &Arc<Proposal>, present: bool) {
        if let Some(replaced) = set(&mut self.proposals, &proposal.id, proposal, present) {
            self.index(&replaced, false);
        }
        self.index(proposal, present);
    }

    fn index(&mut self, proposal: &Arc<Proposal>, present: bool) {
        set(&mut self.by_position, &proposal.position(), proposal, present);
        let Some(object) = proposal.object() else { return };
        // A replica may meet a new proposal before the deletion of the one that it replaces.
        if present || self.by_object.get(&object.id).is_some_and(|held| held.id == proposal.id) {
            set(&mut self.by_object, &object.id, proposal, present);
        }
    }
}

impl Proposal {
    /// Orders proposals by plugin, its own first, and then by path. It serves as a cursor.
    pub fn position(&self) -> String {
        let path = self.object().map_or("", Object::path);
        format!("{}/{path} {}", self.change.plugin(), self.id)
    }
}

impl Catalog {
    /// A change that waits for review.
    pub fn proposal(&self, id: &str) -> Option<&Proposal> {
        self.review.proposals.get(id).map(Arc::as_ref)
    }

    /// The change to an object that waits for review. The object itself may not exist yet.
    pub fn proposal_for(&self, object: &ObjectId) -> Option<&Proposal> {
        self.review.by_object.get(object).map(Arc::as_ref)
    }

    /// How many changes wait for review, apart from tools.
    pub fn proposal_count(&self) -> usize {
        self.review.proposals.len()
    }

    /// The changes that wait, from after a [position](Proposal::position). All follow the empty one.
    pub fn proposals_after<'a>(
        &'a self,
        position: &str,
    ) -> impl Iterator<Item = &'a Proposal> + use<'a> {
        let range = (Bound::Excluded(position.to_owned()), Bound::Unbounded);
        self.review.by_position.range::<_, String>(range).map(|(_, proposal)| proposal.as_ref())
    }

    /// The changes to a plugin and to its objects.
    pub(crate) fn proposals_in<'a>(
        &'a self,
        plugin: &'a PluginId,
    ) -> impl Iterator<Item = &'a Proposal> {
        let rest = self.proposals_after(&format!("{plugin}/"));
        rest.take_while(move |proposal| proposal.change.plugin() == plugin)
    }

    /// The change to a plugin's own texts.
    pub(crate) fn proposal_for_plugin<'a>(&'a self, plugin: &'a PluginId) -> Option<&'a Proposal> {
        self.proposals_at(plugin, "").find(|proposal| proposal.object().is_none())
    }

    /// The object that waits at a place, and does not exist yet.
    pub(crate) fn new_object_at<'a>(
        &'a self,
        plugin: &'a PluginId,
        kind: Kind,
        path: &str,
        server: Option<&str>,
    ) -> Option<&'a Object> {
        self.proposals_at(plugin, path).filter_map(Proposal::object).find(|object| {
            let is_here = object.kind == kind && object.path() == path && object.server() == server;
            is_here && self.object(&object.id).is_none()
        })
    }

    /// The change that would put another object at this one's place.
    pub(crate) fn rival_of(&self, object: &Object) -> Option<&Proposal> {
        let is_rival = |other: &Object| {
            other.id != object.id
                && other.kind == object.kind
                && other.path() == object.path()
                && other.server() == object.server()
        };
        let mut here = self.proposals_at(&object.plugin, object.path());
        here.find(|proposal| proposal.object().is_some_and(is_rival))
    }

    fn proposals_at<'a>(
        &'a self,
        plugin: &PluginId,
        path: &str,
    ) -> impl Iterator<Item = &'a Proposal> + use<'a> {
        let prefix = format!("{plugin}/{path} ");
        let rest = self.proposals_after(&prefix);
        rest.take_while(move |proposal| proposal.position().starts_with(&prefix))
    }

    /// Whether the text or the tool with this digest was rejected.
    pub fn is_rejected(&self, digest: &Digest) -> bool {
        self.review.rejections.contains_key(digest)
    }

    /// Whether a change, or its text under any name, was rejected, and by which digest.
    pub(crate) fn rejection_of(&self, change: &Proposed) -> Option<Digest> {
        let mut marks = [change.digest()].into_iter().chain(change.content_digest());
        marks.find(|mark| self.is_rejected(mark))
    }

    /// A copy that holds the object of a proposal, to ask who would get it.
    #[must_use]
    pub fn with_object(&self, object: &Object) -> Self {
        let mut catalog = self.clone();
        catalog.insert(object.clone().into());
        catalog
    }

    /// A connection's pinned tools; `None` if they were never pinned.
    pub fn tool_pins(&self, connection: &ConnectionId) -> Option<&Arc<ToolPins>> {
        self.review.pins.get(connection)
    }

    /// The pins that a connection's tools are held to.
    pub(crate) fn enforced_pins(&self, connection: &ConnectionId) -> Option<&Arc<ToolPins>> {
        self.tool_pins(connection).filter(|pins| pins.is_enforced())
    }

    /// The object, if agents get it.
    pub fn served_object(&self, id: &ObjectId) -> Option<&Object> {
        self.object(id).filter(|object| self.active_plugin_of(object).is_some())
    }

    /// Whether agents get any object of a plugin, and with it the plugin's own texts.
    pub fn serves_from(&self, id: &PluginId) -> bool {
        self.plugin(id).is_some_and(|plugin| self.is_in_service(plugin))
            && self.objects_of(id).any(|object| !object.archived)
    }
}
