//! Lists in the order of names, filtered, and what their entries show beside the records.

use std::collections::BTreeMap;

use super::{Page, Paging, Reader};
use crate::{
    Error, Grant, Granted, Marketplace, MarketplaceId, Object, Plugin, PluginId, Subject, Target,
    TeamId,
};

impl<'a> Reader<'a> {
    /// One marketplace.
    pub fn marketplace(&self, id: &MarketplaceId) -> Result<Marketplace, Error> {
        let target = Target::from(id);
        let found = self.catalog.marketplace(id).filter(|_| self.reads(&target));
        found.map(|found| self.shown_marketplace(found)).ok_or_else(|| target.not_found())
    }

    /// One plugin.
    pub fn plugin(&self, id: &PluginId) -> Result<Plugin, Error> {
        let target = Target::from(id);
        let found = self.catalog.plugin(id).filter(|_| self.reads(&target));
        found.map(|found| self.shown_plugin(found)).ok_or_else(|| target.not_found())
    }

    /// Refuses a team that is not in the directory. For admins.
    pub fn require_team(&self, team: &TeamId) -> Result<(), Error> {
        self.who.require_admin()?;
        self.require_listed(&Subject::team(team))
    }

    /// The marketplaces that pass a test, by name.
    pub fn marketplaces_where(
        &self,
        keep: impl Fn(&Marketplace) -> bool,
        paging: &Paging,
    ) -> Page<Marketplace> {
        let all = self.catalog.contents.marketplaces.values().map(|stored| &**stored);
        let page = by_name(
            all,
            paging,
            |marketplace| (marketplace.name.as_str(), marketplace.id.as_str()),
            |marketplace| keep(marketplace) && self.reads(&(&marketplace.id).into()),
        );
        page.map(|marketplace| self.shown_marketplace(marketplace))
    }

    /// The plugins that pass a test, by name.
    pub fn plugins_where(&self, keep: impl Fn(&Plugin) -> bool, paging: &Paging) -> Page<Plugin> {
        let page = by_name(
            self.catalog.plugins(),
            paging,
            |plugin| (plugin.name.as_str(), plugin.id.as_str()),
            |plugin| keep(plugin) && self.reads(&(&plugin.id).into()),
        );
        page.map(|plugin| self.shown_plugin(plugin))
    }

    /// The objects of one plugin, or of all, that pass a test, by title.
    pub fn objects_where(
        &self,
        plugin: Option<&PluginId>,
        keep: impl Fn(&Object) -> bool,
        paging: &Paging,
    ) -> Page<Object> {
        let catalog = self.catalog;
        let candidates: Box<dyn Iterator<Item = &Object>> = match plugin {
            Some(id) => Box::new(catalog.objects_of(id)),
            None if self.who.admin => Box::new(catalog.objects()),
            None => {
                let Granted { plugins, objects } = catalog.granted(self.who);
                Box::new(plugins.into_iter().flat_map(|id| catalog.objects_of(id)).chain(objects))
            }
        };
        let page = by_name(
            candidates,
            paging,
            |object| (object.title(), object.id.as_str()),
            |object| keep(object) && self.reads(&(&object.id).into()),
        );
        let shown = page.items.iter().filter_map(|object| self.object(&object.id).ok());
        Page { items: shown.collect(), next: page.next }
    }

    /// The grants on what the caller manages that pass a test, by holder.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a cursor that no page gave.
    pub fn grants_where(
        &self,
        keep: impl Fn(&Grant) -> bool,
        paging: &Paging,
    ) -> Result<Page<Grant>, Error> {
        let last = paging.cursor().map(serde_json::from_str::<(Subject, Target)>).transpose();
        let last =
            last.map_err(|_| Error::invalid("cursor", "pass the `next` of the previous page"))?;
        let was_shown = |grant: &Grant| {
            last.as_ref().is_some_and(|(who, what)| (&grant.subject, &grant.target) <= (who, what))
        };
        let rest = self.catalog.grants.iter().skip_while(was_shown);
        let shown = rest.filter(|grant| keep(grant) && self.manages(&grant.target));
        Ok(paging.take(shown, |grant| crate::json::to_text(&(&grant.subject, &grant.target))))
    }

    /// How many of a marketplace's plugins, or of a plugin's objects, are not archived. It is 0 for
    /// what the caller may not read.
    pub fn active_in(&self, target: &Target) -> usize {
        let catalog = self.catalog;
        match target {
            _ if !self.reads(target) => 0,
            Target::Marketplace(id) => {
                let plugins = catalog.plugins_in(id).filter_map(|id| catalog.plugin(id));
                plugins.filter(|plugin| !plugin.archived).count()
            }
            Target::Plugin(id) => catalog.objects_of(id).filter(|object| !object.archived).count(),
            _ => 0,
        }
    }

    /// The name of an object's plugin, which whoever sees the object is told.
    pub fn plugin_name_of(&self, object: &Object) -> &'a str {
        self.catalog.plugin(&object.plugin).map_or("", |plugin| &plugin.name)
    }

    pub(super) fn shown_marketplace(&self, marketplace: &Marketplace) -> Marketplace {
        let source = marketplace.source.clone().filter(|_| self.who.admin);
        Marketplace { source, ..marketplace.clone() }
    }

    pub(super) fn shown_plugin(&self, plugin: &Plugin) -> Plugin {
        let mut shown = plugin.clone();
        shown.origin = shown.origin.filter(|_| self.who.admin);
        shown
    }
}

/// A tab sorts before any character of a name, so a name comes before those that extend it.
fn write_sort_key(key: &mut String, name: &str, id: &str) {
    key.clear();
    if name.is_ascii() {
        key.push_str(name);
        key.make_ascii_lowercase();
    } else {
        key.push_str(&name.to_lowercase());
    }
    key.extend(["\t", id]);
}

/// Holds one page at a time, and tests only what could be on it.
fn by_name<'a, T>(
    all: impl Iterator<Item = &'a T>,
    paging: &Paging,
    name_and_id: impl Fn(&'a T) -> (&'a str, &'a str),
    keep: impl Fn(&T) -> bool,
) -> Page<&'a T> {
    let room = paging.limit().saturating_add(1);
    let mut first = BTreeMap::<String, &T>::new();
    let mut key = String::new();
    for item in all {
        let (name, id) = name_and_id(item);
        write_sort_key(&mut key, name, id);
        let was_shown = paging.cursor().is_some_and(|cursor| key.as_str() <= cursor);
        let is_late = first.len() == room && first.keys().next_back() < Some(&key);
        if !was_shown && !is_late && keep(item) {
            first.insert(key.clone(), item);
            if first.len() > room {
                first.pop_last();
            }
        }
    }
    paging.take(first, |(key, _)| key.clone()).map(|(_, item)| item)
}
