//! Between targets and the names that people type for them.

use std::borrow::Borrow;
use std::collections::BTreeSet;

use imbl::OrdMap;

use super::Reader;
use crate::same_name;
use crate::{Entity, Error, MarketplaceId, Name, Object, PluginId, Subject, Target};

fn prefixed(prefix: &str, name: &str) -> String {
    format!("{prefix}{}", name.strip_prefix(prefix).unwrap_or(name))
}

impl Reader<'_> {
    /// Finds what a person means, among the things that they may read.
    ///
    /// The forms are `marketplace:NAME`, `plugin:NAME`, `plugin:MARKETPLACE/NAME`,
    /// `connection:NAME`, `connection:NAME/TOOL`, `host:NAME`, `host:NAME/TITLE`, a capability's name,
    /// its title, and `PLUGIN/TITLE`. An id may stand for a name, and what
    /// [`same_name`](crate::same_name) overlooks counts only to break a tie. A catalog does not know
    /// a connection's tools, so a tool's name is taken as it is typed.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], or [`Error::Ambiguous`] with the choices.
    pub fn find(&self, text: &str) -> Result<Target, Error> {
        let (what, found) = self.fitting(text);
        if found.is_empty()
            && let Some(outcome) = self.find_tool(text)
        {
            return outcome;
        }
        match found.as_slice() {
            [] => {
                let name = text
                    .strip_prefix(&format!("{what}:"))
                    .or(text.strip_prefix("host:"))
                    .unwrap_or(text);
                Err(Error::not_among(what, name, self.names_of(what)))
            }
            [only] => Ok(only.clone()),
            all => {
                let choices = all.iter().map(|target| self.choice(target)).collect();
                Err(Error::Ambiguous { name: text.to_owned(), choices })
            }
        }
    }

    /// Reads `connection:NAME/TOOL`, in which either part may hold slashes; `None` for other forms.
    fn find_tool(&self, text: &str) -> Option<Result<Target, Error>> {
        let path = text.strip_prefix("connection:")?;
        let (first, _) = path.split_once('/')?;
        for (at, _) in path.rmatch_indices('/') {
            let tool = &path[at + 1..];
            let (_, found) = self.fitting(&format!("connection:{}", &path[..at]));
            if let [Target::Connection(id)] = found.as_slice() {
                let target = if tool == "*" { id.into() } else { Target::tool(id, tool) };
                let is_known = !tool.is_empty() && self.reads(&target);
                return Some(if is_known { Ok(target) } else { Err(target.not_found()) });
            }
        }
        let names = self.names_of(Entity::Connection);
        Some(Err(Error::not_among(Entity::Connection, first, names)))
    }

    /// [Finds](Self::find) a capability.
    pub fn find_object(&self, name: &str) -> Result<Object, Error> {
        match self.find(name)? {
            Target::Object(id) => self.object(&id),
            _ => Err(Error::invalid("name", "give one capability, by its name or as PLUGIN/TITLE")),
        }
    }

    /// [Finds](Self::find) a plugin, with or without `plugin:` before its name.
    pub fn find_plugin(&self, name: &str) -> Result<PluginId, Error> {
        match self.find(&prefixed("plugin:", name))? {
            Target::Plugin(id) => Ok(id),
            _ => Err(Error::not_found(Entity::Plugin, name)),
        }
    }

    /// [Finds](Self::find) a marketplace, with or without `marketplace:` before its name.
    pub fn find_marketplace(&self, name: &str) -> Result<MarketplaceId, Error> {
        match self.find(&prefixed("marketplace:", name))? {
            Target::Marketplace(id) => Ok(id),
            _ => Err(Error::not_found(Entity::Marketplace, name)),
        }
    }

    /// Refuses a member or team that is not in the directory: a grant to a mistyped name would wait
    /// for whoever is given that name later.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], which offers an admin the nearest name.
    pub fn require_listed(&self, subject: &Subject) -> Result<(), Error> {
        let catalog = self.catalog;
        match subject {
            Subject::Team(id) if catalog.team(id).is_none() => {
                Err(self.unknown(Entity::Team, id.as_str(), &catalog.directory.teams))
            }
            Subject::Member(id) if catalog.member(id).is_none() => {
                Err(self.unknown(Entity::Member, id.as_str(), &catalog.directory.members))
            }
            _ => Ok(()),
        }
    }

    /// Refuses a member or team that is not in the directory and holds no grant.
    ///
    /// # Errors
    ///
    /// As for [`require_listed`](Self::require_listed).
    pub fn require_known(&self, subject: &Subject) -> Result<(), Error> {
        if self.catalog.grants.has_subject(subject) { Ok(()) } else { self.require_listed(subject) }
    }

    pub(super) fn unknown<Id: Ord + Borrow<str>, V>(
        &self,
        what: Entity,
        name: &str,
        directory: &OrdMap<Id, V>,
    ) -> Error {
        if !self.who.admin {
            return Error::not_found(what, name);
        }
        Error::not_among(what, name, directory.keys().map(<Id as Borrow<str>>::borrow))
    }

    /// The names of the other marketplaces, plugins or connections that have the
    /// [same name](crate::same_name) as this one to a person.
    pub fn twins(&self, target: &Target) -> Vec<String> {
        let catalog = self.catalog;
        let (what, own) = match target {
            Target::Marketplace(id) => {
                (Entity::Marketplace, catalog.marketplace(id).map(|found| &found.name))
            }
            Target::Plugin(id) => (Entity::Plugin, catalog.plugin(id).map(|found| &found.name)),
            Target::Connection(id) => {
                (Entity::Connection, catalog.connection(id).map(|found| &found.name))
            }
            Target::Object(_) | Target::Tool(..) | Target::Host(_) => return Vec::new(),
        };
        let Some(own) = own.filter(|_| self.reads(target)) else { return Vec::new() };
        let others = self.named(what, own).into_iter().filter(|(other, _)| other != target);
        others.map(|(_, name)| name.to_owned()).collect()
    }

    /// The names of all the marketplaces, plugins or connections that the caller may read.
    fn names_of(&self, what: Entity) -> Vec<&str> {
        let contents = &self.catalog.contents;
        let all: Vec<(Target, &str)> = match what {
            Entity::Marketplace => {
                contents.marketplaces.iter().map(|(id, one)| (id.into(), &*one.name)).collect()
            }
            Entity::Plugin => {
                contents.plugins.iter().map(|(id, one)| (id.into(), &*one.name)).collect()
            }
            Entity::Connection => {
                contents.connections.iter().map(|(id, one)| (id.into(), &*one.name)).collect()
            }
            Entity::HostPlugin => self
                .catalog
                .host_plugins()
                .map(|one| (Target::host(&one.name), &*one.name))
                .collect(),
            _ => Vec::new(),
        };
        all.into_iter().filter(|(target, _)| self.reads(target)).map(|(_, name)| name).collect()
    }

    /// What the caller may read under a name in any spelling, each with its own spelling.
    fn named<'n>(&'n self, what: Entity, name: &'n str) -> Vec<(Target, &'n str)> {
        let catalog = self.catalog;
        let mut all: Vec<(Target, &str)> = match what {
            Entity::Marketplace => {
                catalog.marketplaces_named(name).map(|one| ((&one.id).into(), &*one.name)).collect()
            }
            Entity::Plugin => {
                catalog.plugins_named(name).map(|one| ((&one.id).into(), &*one.name)).collect()
            }
            Entity::Connection => {
                catalog.connections_named(name).map(|one| ((&one.id).into(), &*one.name)).collect()
            }
            _ => catalog.objects_named(name).map(|one| ((&one.id).into(), one.title())).collect(),
        };
        all.retain(|(target, _)| self.reads(target));
        all
    }

    /// What kind of thing a text names, and all that it fits. Exact spellings hide the others.
    fn fitting(&self, text: &str) -> (Entity, Vec<Target>) {
        let (what, name) = match text.split_once(':') {
            Some(("host", _)) => {
                return (Entity::HostPlugin, Vec::from_iter(self.by_id(Entity::HostPlugin, text)));
            }
            Some(("marketplace", name)) => (Entity::Marketplace, name),
            Some(("connection", name)) => (Entity::Connection, name),
            Some(("plugin", name)) => (Entity::Plugin, name),
            _ => (Entity::Capability, text),
        };
        if let Some(target) = self.by_id(what, text) {
            return (what, vec![target]);
        }
        let mut exact = BTreeSet::new();
        let mut alike = BTreeSet::new();
        for (target, spelling) in self.named(what, name) {
            if spelling == name {
                exact.insert(target)
            } else {
                alike.insert(target)
            };
        }
        for (at, _) in name.match_indices('/') {
            let (outer, inner) = (&name[..at], &name[at + 1..]);
            for (target, spelling) in self.named(what, inner) {
                let around = self.names_around(&target);
                if spelling == inner && around.contains(&outer) {
                    exact.insert(target);
                } else if around.iter().any(|other| same_name(other, outer)) {
                    alike.insert(target);
                }
            }
        }
        let mut found = if exact.is_empty() { alike } else { exact };
        if found.is_empty() && what == Entity::Capability {
            // An operation of the host's API has its title as its whole name.
            let hosts =
                self.catalog.host_plugins().filter(|host| host.capabilities.contains_key(text));
            let titled = hosts.map(|host| Target::host_capability(&host.name, text));
            found.extend(titled.filter(|target| self.reads(target)));
        }
        let what = match text.parse() {
            Ok(Name::Object(..)) => Entity::Capability,
            Ok(Name::Tool(_, tool)) if tool == "*" => Entity::Connection,
            _ => what,
        };
        (what, Vec::from_iter(found))
    }

    fn by_id(&self, what: Entity, text: &str) -> Option<Target> {
        let target = match text.parse() {
            Ok(Name::Object(plugin, id)) => {
                Target::from(&self.catalog.object(&id).filter(|object| object.plugin == plugin)?.id)
            }
            Ok(Name::Tool(id, tool)) if tool == "*" => Target::Connection(id),
            Ok(Name::Tool(id, tool)) => Target::Tool(id, tool),
            Ok(Name::Hosted(plugin, title)) if !plugin.contains('/') => {
                Target::host_capability(&plugin, &title)
            }
            Ok(Name::HostSkill(title)) => Target::host_capability("skills", &title),
            _ if what == Entity::Capability => return None,
            _ => text.parse().ok().filter(|target| !matches!(target, Target::Tool(..)))?,
        };
        self.reads(&target).then_some(target)
    }

    /// The name of an object's plugin, or those of a plugin's marketplaces.
    fn names_around(&self, target: &Target) -> Vec<&str> {
        let catalog = self.catalog;
        match target {
            Target::Object(id) => {
                let plugin = catalog.object(id).and_then(|object| catalog.plugin(&object.plugin));
                Vec::from_iter(plugin.map(|plugin| &*plugin.name))
            }
            Target::Plugin(id) => {
                let marketplaces = catalog
                    .plugin(id)
                    .into_iter()
                    .flat_map(|plugin| catalog.marketplaces_of(plugin));
                marketplaces.map(|marketplace| &*marketplace.name).collect()
            }
            Target::Marketplace(_) | Target::Connection(_) | Target::Tool(..) | Target::Host(_) => {
                Vec::new()
            }
        }
    }

    /// A name that fits only this target, with what tells it apart.
    fn choice(&self, target: &Target) -> String {
        match target {
            Target::Plugin(id) => {
                let label = self.label(target);
                if self.fitting(&label).1.len() == 1 {
                    return label;
                }
                let origin = self
                    .catalog
                    .plugin(id)
                    .and_then(|it| it.origin.as_ref())
                    .filter(|_| self.who.admin);
                origin
                    .map_or(target.to_string(), |origin| format!("{target} (from {})", origin.path))
            }
            Target::Object(id) => self.catalog.object(id).map_or(target.to_string(), |it| {
                let plugin = self.catalog.plugin(&it.plugin).map_or("", |plugin| &plugin.name);
                format!("{} ({plugin}/{})", it.name(), it.path())
            }),
            _ => target.to_string(),
        }
    }

    /// The name to show people for a target; its id if the caller holds no role on it.
    pub fn label(&self, target: &Target) -> String {
        if self.knows(target) { self.catalog.label(target) } else { target.to_string() }
    }
}

impl crate::Catalog {
    pub(crate) fn label(&self, target: &Target) -> String {
        let label = match target {
            Target::Host(_) => None,
            Target::Object(id) => self.object(id).map(|it| it.name().to_string()),
            Target::Plugin(id) => self.plugin(id).map(|it| match self.marketplaces_of(it).next() {
                Some(marketplace) => format!("plugin:{}/{}", marketplace.name, it.name),
                None => format!("plugin:{}", it.name),
            }),
            Target::Marketplace(id) => {
                self.marketplace(id).map(|it| format!("marketplace:{}", it.name))
            }
            Target::Connection(id) => {
                self.connection(id).map(|it| format!("connection:{}", it.name))
            }
            Target::Tool(id, tool) => {
                self.connection(id).map(|found| format!("connection:{}/{tool}", found.name))
            }
        };
        label.unwrap_or_else(|| target.to_string())
    }
}
