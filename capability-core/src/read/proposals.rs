//! Capabilities that wait for review, as admins name them. Others are told of none.

use super::Reader;
use crate::{Object, Proposal, Target, same_name};

impl Reader<'_> {
    /// The one capability that waits under a proposal's id, its name, its title or `PLUGIN/TITLE`.
    pub fn find_waiting(&self, name: &str) -> Option<Object> {
        let catalog = self.catalog;
        let is_named = |proposal: &&Proposal| {
            let Some(object) = proposal.object() else { return false };
            let plugin = catalog.plugin(&object.plugin).map_or("", |plugin| &plugin.name);
            proposal.id.as_str() == name
                || object.name().to_string() == name
                || same_name(object.title(), name)
                || same_name(&format!("{plugin}/{}", object.title()), name)
        };
        let mut named = catalog.proposals_after("").filter(is_named);
        let only = named.next().filter(|_| self.who.admin && named.next().is_none());
        only?.object().cloned()
    }

    /// How many archived capabilities in a target wait for approval to be served again.
    pub fn waiting_to_return(&self, target: &Target) -> usize {
        let catalog = self.catalog;
        let objects: Vec<&Object> = match target {
            _ if !self.who.admin => Vec::new(),
            Target::Object(id) => Vec::from_iter(catalog.object(id)),
            Target::Plugin(id) => catalog.objects_of(id).collect(),
            Target::Marketplace(id) => {
                catalog.plugins_in(id).flat_map(|plugin| catalog.objects_of(plugin)).collect()
            }
            Target::Connection(_) | Target::Tool(..) | Target::Host(_) => Vec::new(),
        };
        let waits =
            |object: &&Object| object.archived && catalog.proposal_for(&object.id).is_some();
        objects.into_iter().filter(waits).count()
    }
}
