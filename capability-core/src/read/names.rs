//! Between targets and the names that people type for them.

use super::Reader;
use crate::text::same_name;
use crate::{Error, MarketplaceId, Name, Object, Plugin, PluginId, Target};

fn prefixed(prefix: &str, name: &str) -> String {
    format!("{prefix}{}", name.strip_prefix(prefix).unwrap_or(name))
}

impl Reader<'_> {
    /// Finds what a person means, among the things that they may read.
    ///
    /// The forms are `marketplace:NAME`, `plugin:NAME`, `plugin:MARKETPLACE/NAME`,
    /// `connection:NAME`, a capability's name, its title, and `PLUGIN/TITLE`. An id may stand for a
    /// name, and letter case counts only to break a tie.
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
                Err(Error::not_found(what, text.strip_prefix(&format!("{what}:")).unwrap_or(text)))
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
