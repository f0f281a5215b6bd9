//! Between targets and the names that people type for them.

use std::borrow::Borrow;

use imbl::OrdMap;

use super::Reader;
use crate::text::same_name;
use crate::{Error, MarketplaceId, Name, Object, Plugin, PluginId, Subject, Target};

fn prefixed(prefix: &str, name: &str) -> String {
    format!("{prefix}{}", name.strip_prefix(prefix).unwrap_or(name))
}

impl Reader<'_> {
    /// Finds what a person means, among the things that they may read.
    ///
    /// The forms are `marketplace:NAME`, `plugin:NAME`, `plugin:MARKETPLACE/NAME`,
    /// `connection:NAME`, a capability's name, its title, and `PLUGIN/TITLE`. An id may stand for a
    /// name, and what [`same_name`](crate::same_name) overlooks counts only to break a tie.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], or [`Error::Ambiguous`] with the choices.
    pub fn find(&self, text: &str) -> Result<Target, Error> {
        let (mut what, mut found) = self.fitting(text, |a, b| a == b);
        if found.is_empty() {
            (what, found) = self.fitting(text, same_name);
        }
        match found.as_slice() {
            [] => {
                let name = text.strip_prefix(&format!("{what}:")).unwrap_or(text);
                Err(Error::not_among(
                    what,
                    name,
                    self.named(what).into_iter().map(|(name, _)| name),
                ))
            }
            [only] => Ok(only.clone()),
            all => {
                let choices = all.iter().map(|target| self.choice(target)).collect();
                Err(Error::Ambiguous { name: text.to_owned(), choices })
            }
        }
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
            _ => Err(Error::not_found("plugin", name)),
        }
    }

    /// [Finds](Self::find) a marketplace, with or without `marketplace:` before its name.
    pub fn find_marketplace(&self, name: &str) -> Result<MarketplaceId, Error> {
        match self.find(&prefixed("marketplace:", name))? {
            Target::Marketplace(id) => Ok(id),
            _ => Err(Error::not_found("marketplace", name)),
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
                Err(self.unknown("team", id.as_str(), &catalog.teams))
            }
            Subject::Member(id) if catalog.member(id).is_none() => {
                Err(self.unknown("member", id.as_str(), &catalog.members))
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
        if self.catalog.grants.contains_key(subject) {
            Ok(())
        } else {
            self.require_listed(subject)
        }
    }

    pub(super) fn unknown<Id: Ord + Borrow<str>, V>(
        &self,
        what: &'static str,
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
        let all = self.named(target.parts().0);
        let Some((own, _)) = all.iter().find(|(_, other)| other == target) else {
            return Vec::new();
        };
        let twins = all.iter().filter(|(name, other)| other != target && same_name(name, own));
        twins.map(|(name, _)| (*name).to_owned()).collect()
    }

    /// The marketplaces, plugins or connections that the caller may read.
    fn named(&self, what: &str) -> Vec<(&str, Target)> {
        let catalog = self.catalog;
        let mut all: Vec<(&str, Target)> = match what {
            "marketplace" => {
                catalog.marketplaces.values().map(|one| (&*one.name, (&one.id).into())).collect()
            }
            "plugin" => {
                catalog.plugins.values().map(|one| (&*one.name, (&one.id).into())).collect()
            }
            "connection" => {
                catalog.connections().map(|one| (&*one.name, (&one.id).into())).collect()
            }
            _ => Vec::new(),
        };
        all.retain(|(_, target)| self.reads(target));
        all
    }

    fn fitting(&self, text: &str, same: fn(&str, &str) -> bool) -> (&'static str, Vec<Target>) {
        let catalog = self.catalog;
        let within = |name: &str, outer: &str, inner: &str| {
            name.match_indices('/')
                .any(|(at, _)| same(&name[..at], outer) && same(&name[at + 1..], inner))
        };
        let (what, mut found): (_, Vec<Target>) = match (text.parse(), text.split_once(':')) {
            (Ok(Name::Object(plugin, id)), _)
                if catalog.object(&id).is_some_and(|it| it.plugin == plugin)
                    && self.reads(&(&id).into()) =>
            {
                ("capability", vec![(&id).into()])
            }
            (Ok(Name::Tool(id, tool)), _) if tool == "*" => ("connection", vec![(&id).into()]),
            (_, Some(("marketplace", name))) => {
                let fits = catalog
                    .marketplaces
                    .values()
                    .filter(|it| same(&it.name, name) || it.id.as_str() == name);
                ("marketplace", fits.map(|it| (&it.id).into()).collect())
            }
            (_, Some(("connection", name))) => {
                let fits = catalog
                    .connections
                    .values()
                    .filter(|it| same(&it.name, name) || it.id.as_str() == name);
                ("connection", fits.map(|it| (&it.id).into()).collect())
            }
            (parsed, Some(("plugin", name))) => {
                let housed = |it: &Plugin| {
                    catalog.marketplaces_of(it).any(|m| within(name, &m.name, &it.name))
                };
                let fits = catalog
                    .plugins
                    .values()
                    .filter(|it| same(&it.name, name) || it.id.as_str() == name || housed(it));
                (
                    if parsed.is_ok() { "capability" } else { "plugin" },
                    fits.map(|it| (&it.id).into()).collect(),
                )
            }
            _ => {
                let inside = |it: &Object| {
                    catalog.plugin(&it.plugin).is_some_and(|p| within(text, &p.name, &it.title))
                };
                let fits = catalog.objects().filter(|it| same(&it.title, text) || inside(it));
                ("capability", fits.map(|it| (&it.id).into()).collect())
            }
        };
        found.retain(|target| self.reads(target));
        (what, found)
    }

    /// A name that fits only this target, with what tells it apart.
    fn choice(&self, target: &Target) -> String {
        match target {
            Target::Plugin(id) => {
                let label = self.label(target);
                if self.fitting(&label, |a, b| a == b).1.len() == 1 {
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
                format!("{} ({plugin}/{})", it.name(), it.path)
            }),
            _ => target.to_string(),
        }
    }

    /// The name to show people for a target; its id if the caller holds no role on it.
    pub fn label(&self, target: &Target) -> String {
        let catalog = self.catalog;
        let label = match target {
            Target::Object(id) => catalog.object(id).map(|it| it.name().to_string()),
            Target::Plugin(id) => {
                catalog.plugin(id).map(|it| match catalog.marketplaces_of(it).next() {
                    Some(marketplace) => format!("plugin:{}/{}", marketplace.name, it.name),
                    None => format!("plugin:{}", it.name),
                })
            }
            Target::Marketplace(id) => {
                catalog.marketplace(id).map(|it| format!("marketplace:{}", it.name))
            }
            Target::Connection(id) => {
                catalog.connection(id).map(|it| format!("connection:{}", it.name))
            }
        };
        label.filter(|_| self.role(target).is_some()).unwrap_or_else(|| target.to_string())
    }
}
