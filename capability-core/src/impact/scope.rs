//! The capabilities whose audience a change can have touched.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::changed_keys;
use crate::{Catalog, ConnectionId, Name, PluginId, Target};

#[derive(Clone, Copy)]
pub(super) enum Side {
    Before,
    After,
}

pub(super) struct Capability {
    /// A whole connection or host plugin stands for its parts that have no entry of their own.
    pub(super) target: Target,
    /// The plugin or connection that it is a part of. Parts of one whole are listed together.
    pub(super) whole: Option<Target>,
    /// Whether an admin can use it, on each [`Side`].
    pub(super) is_served: [bool; 2],
}

pub(super) struct Scope<'a> {
    before: &'a Catalog,
    after: &'a Catalog,
    pub(super) capabilities: Vec<Capability>,
    /// Whether someone who is the same on both sides can use the same.
    pub(super) is_only_people: bool,
}

impl<'a> Scope<'a> {
    pub(super) fn new(before: &'a Catalog, after: &'a Catalog, people_changed: bool) -> Self {
        let regranted = before.grants.changed_targets(&after.grants);
        let is_switched = before.is_switched_on() != after.is_switched_on();
        let mut plugins = touched_plugins(before, after, &regranted);
        let is_only_people = !is_switched
            && plugins.is_empty()
            && regranted.is_empty()
            && before.contents.connections == after.contents.connections
            && before.review.pins == after.review.pins
            && before.contents.host_choices == after.contents.host_choices;
        if people_changed || is_switched {
            plugins.extend(before.plugins().chain(after.plugins()).map(|plugin| plugin.id.clone()));
        }
        let mut scope = Self { before, after, capabilities: Vec::new(), is_only_people };
        // The order is by name, since a preview draws other ids than its commit will.
        let mut plugins = Vec::from_iter(plugins);
        plugins.sort_by_cached_key(|id| {
            after.plugin(id).or(before.plugin(id)).map(|found| &found.name)
        });
        for plugin in &plugins {
            scope.add_objects(plugin);
        }
        // Connections and host plugins are few, so all are looked at.
        for target in
            named_parts(before).into_iter().chain(named_parts(after)).collect::<BTreeSet<_>>()
        {
            let is_served = [before, after].map(|catalog| serves(catalog, &target));
            let whole = target.connection().map(Target::from);
            scope.capabilities.push(Capability { target, whole, is_served });
        }
        scope
    }

    fn add_objects(&mut self, id: &PluginId) {
        let mut served = BTreeMap::new();
        for (side, catalog) in [(Side::Before, self.before), (Side::After, self.after)] {
            let is_in_service =
                catalog.plugin(id).is_some_and(|found| catalog.is_in_service(found));
            if catalog.is_switched_on() && is_in_service {
                for object in catalog.objects_of(id).filter(|object| !object.archived) {
                    served.entry(&object.id).or_insert((object.title(), [false; 2])).1
                        [side as usize] = true;
                }
            }
        }
        let mut served = Vec::from_iter(served);
        served.sort_by_key(|(_, (title, _))| *title);
        self.capabilities.extend(served.into_iter().map(|(object, (_, is_served))| Capability {
            target: object.into(),
            whole: Some(id.into()),
            is_served,
        }));
    }

    /// The name and the title of a capability.
    pub(super) fn describe(&self, position: usize) -> (String, String) {
        let target = &self.capabilities[position].target;
        let described = [self.after, self.before].into_iter().find_map(|catalog| match target {
            Target::Object(id) => {
                let object = catalog.object(id)?;
                let title = format!("{}/{}", catalog.plugin(&object.plugin)?.name, object.title());
                // A preview draws other ids than its commit will.
                let is_made = self.before.object(id).is_some();
                Some((if is_made { object.name().to_string() } else { title.clone() }, title))
            }
            Target::Connection(id) => describe_tool(catalog, id, "*"),
            Target::Tool(id, tool) => describe_tool(catalog, id, tool),
            Target::Host(host) => Some((target.to_string(), host.to_string())),
            Target::Plugin(_) | Target::Marketplace(_) => None,
        });
        described.unwrap_or_else(|| (target.to_string(), target.to_string()))
    }
}

fn describe_tool(catalog: &Catalog, id: &ConnectionId, tool: &str) -> Option<(String, String)> {
    let title = format!("{}/{tool}", catalog.connection(id)?.name);
    Some((Name::Tool(id.clone(), tool.into()).to_string(), title))
}

/// The plugins that changed, or whose objects or marketplaces did, or any of their grants.
fn touched_plugins(before: &Catalog, after: &Catalog, regranted: &[Target]) -> BTreeSet<PluginId> {
    let old = &before.contents;
    let new = &after.contents;
    let mut targets = regranted.to_vec();
    targets.extend(changed_keys(&old.objects, &new.objects).map(Target::from));
    targets.extend(changed_keys(&old.plugins, &new.plugins).map(Target::from));
    targets.extend(changed_keys(&old.marketplaces, &new.marketplaces).map(Target::from));
    let mut plugins = BTreeSet::new();
    for catalog in [before, after] {
        for target in &targets {
            match target {
                Target::Object(id) => {
                    plugins.extend(catalog.object(id).map(|object| object.plugin.clone()));
                }
                Target::Plugin(id) => _ = plugins.insert(id.clone()),
                Target::Marketplace(id) => plugins.extend(catalog.plugins_in(id).cloned()),
                Target::Connection(_) | Target::Tool(..) | Target::Host(_) => {}
            }
        }
    }
    plugins
}

/// The connections and host plugins, with each of their parts that the catalog has a name for.
fn named_parts(catalog: &Catalog) -> Vec<Target> {
    let mut parts = Vec::new();
    for connection in catalog.connections() {
        let listed = connection.tools.allowed.iter().flatten().chain(&connection.tools.blocked);
        parts.push(Target::from(&connection.id));
        parts.extend(listed.map(|tool| Target::tool(&connection.id, tool.as_str())));
    }
    for plugin in catalog.host_plugins() {
        let titles = plugin.capabilities.keys();
        parts.push(Target::host(&plugin.name));
        parts.extend(titles.map(|title| Target::host_capability(&plugin.name, title)));
    }
    parts.extend(catalog.contents.host_choices.keys().cloned().map(Target::Host));
    let granted = catalog.grants.iter().map(|grant| grant.target);
    parts.extend(granted.filter(|target| matches!(target, Target::Tool(..) | Target::Host(_))));
    parts
}

/// Whether an admin can use a tool or a host's capability, or the unnamed parts of a whole.
fn serves(catalog: &Catalog, target: &Target) -> bool {
    if catalog.obstacle(target).is_some() {
        return false;
    }
    match target {
        Target::Connection(id) => {
            catalog.connection(id).is_some_and(|connection| connection.tools.allowed.is_none())
                && catalog.enforced_pins(id).is_none_or(|pins| pins.count() > 0)
        }
        Target::Host(host) if host.capability().is_none() => {
            catalog.host_plugins.get(host.plugin()).is_some_and(|plugin| plugin.has_unlisted)
        }
        Target::Host(host) => catalog.ships(host),
        _ => catalog.contains(target),
    }
}
