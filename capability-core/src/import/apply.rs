//! Applying a package's plugins to a transaction.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::matching::Matching;
use super::offers::Offers;
use super::package::digest_of;
use super::plan::findings_in_plugin;
use super::record::Records;
use super::renames::{Pairing, find_moved_takedowns, is_purged};
use super::{
    Change, Code, Diagnostic, EarlierTexts, ObjectPlan, Package, PackagedPlugin, Plan, PluginPlan,
    Reach, Severity,
};
use crate::change::Verdict;
use crate::text::{check_name, shorten};
use crate::{
    Conflict, Digest, Error, EventAction, Grant, Marketplace, MarketplaceId, Origin, Overrides,
    Plugin, PluginId, Reader, Target, Timestamp, Transaction,
};
use crate::{Object, ObjectId};

const DESCRIPTION_CHARS: usize = 8192;

impl Reader<'_> {
    /// What importing a package would do, and who would see it: among the members, and the host's
    /// own users. For admins.
    ///
    /// # Errors
    ///
    /// As for [`Transaction::import`].
    pub fn preview_import(
        &self,
        package: &Package,
        texts: &EarlierTexts,
        host_users: &[crate::Person],
    ) -> Result<Plan, Error> {
        let catalog = self.catalog.clone();
        let who = self.who.clone();
        let mut tx = Transaction::begin(None, catalog, who, Timestamp::default(), Digest::of(""))?;
        let plan = tx.import(package, texts, None)?;
        Ok(Plan { audience: tx.impact(host_users), ..plan })
    }

    /// The stored texts that an import would compare with what is new in a package: those of the
    /// source's objects that are no longer at their place, and those that an admin archived.
    pub fn texts_to_compare(&self, package: &Package) -> Vec<Digest> {
        let catalog = self.catalog;
        let mut new_places = BTreeSet::new();
        for plugin in &package.plugins {
            new_places.extend(
                plugin.drafts.iter().map(|draft| (&plugin.origin.name, draft.path.as_str())),
            );
        }
        let all_places = new_places.clone();
        let mut texts = Vec::new();
        for plugin in catalog.plugins_from(&package.source) {
            let Some(origin) = &plugin.origin else { continue };
            for object in catalog
                .objects_of(&plugin.id)
                .filter(|object| !object.archived || object.overrides.archival)
            {
                let place = (&origin.name, object.path());
                if !all_places.contains(&place) || (plugin.archived && plugin.overrides.archival) {
                    texts.extend(object.text_digest());
                } else if !plugin.archived {
                    new_places.remove(&place);
                }
            }
        }
        if new_places.is_empty() {
            return Vec::new();
        }
        let archived =
            catalog.objects().filter(|object| object.archived && object.overrides.archival);
        texts.extend(archived.filter_map(Object::text_digest));
        texts
    }
}

impl Transaction {
    /// Makes the catalog follow a package, by content. It makes no grant. For admins.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`] if the plan's digest is not `expected`, or the marketplace belongs to
    /// another source and was not chosen. [`Error::Invalid`] for a name or path that cannot be stored.
    pub fn import(
        &mut self,
        package: &Package,
        texts: &EarlierTexts,
        expected: Option<Digest>,
    ) -> Result<Plan, Error> {
        self.who.require_admin()?;
        package.check()?;
        let before = self.catalog.clone();
        let records = Records::load(&before, package);
        records.check_replay()?;
        let home = self.home_of(package, &records)?;
        let matching = Matching::new(&before, package, &records);
        let name = home.as_ref().map(|home| home.name.clone());
        let digest = digest_of(&(package.digest(), matching.digest(&before), &name));
        let plan = Plan {
            digest,
            source: package.source.clone(),
            marketplace: name,
            plugins: Vec::new(),
            external: package.external.clone(),
            connections: Vec::new(),
            grants: Vec::new(),
            audience: crate::Impact::default(),
            diagnostics: package.diagnostics.clone(),
        };
        plan.require(expected)?;
        let mut run = Run {
            tx: self,
            home,
            plan,
            offers: None,
            gaining: BTreeSet::new(),
            waiting: BTreeSet::new(),
            granted: OnceCell::new(),
        };
        let pairs = matching.pairs.iter();
        let mut pairings: Vec<_> =
            pairs.map(|(read, stored)| Pairing::new(&before, read, *stored, texts)).collect();
        let departed: Vec<&Object> =
            matching.departed.iter().flat_map(|plugin| before.objects_of(&plugin.id)).collect();
        find_moved_takedowns(&before, &mut pairings, departed.iter().copied(), texts);
        for ((read, stored), pairing) in matching.pairs.into_iter().zip(pairings) {
            run.plugin(read, stored, pairing);
        }
        for object in departed.into_iter().filter(|object| is_purged(object)) {
            run.retire_purged(object);
        }
        for (plugin, origin, gone) in matching.missing {
            run.missing_plugin(plugin, origin, gone);
        }
        let (marketplace, plan) = run.finish();
        if records.updated(marketplace, plan.has_changes()).is_some_and(|source| self.put(source)) {
            self.log(EventAction::Import, &package.source);
        }
        Ok(plan)
    }

    /// The marketplace that the package's plugins join. It is not yet written if it is new.
    fn home_of(
        &mut self,
        package: &Package,
        records: &Records,
    ) -> Result<Option<Marketplace>, Error> {
        let earlier = package.replays.as_ref().or(records.covering());
        let earlier = earlier.and_then(|it| self.catalog.marketplace(it.marketplace.as_ref()?));
        if package.replays.is_some() || (package.marketplace.is_none() && earlier.is_some()) {
            return Ok(earlier.cloned());
        }
        let name = package.marketplace.as_ref().unwrap_or(&package.name);
        check_name("marketplace name", name)?;
        let source = Some(package.source.clone());
        let existing = self.catalog.marketplaces_named(name).next().cloned();
        match existing {
            Some(it)
                if package.marketplace.is_some()
                    || it.source == source
                    || records.joined(&it.id) =>
            {
                Ok(Some(it))
            }
            Some(_) => Err(Conflict::ForeignMarketplace { name: name.clone() }.into()),
            None => {
                let id = self.new_id("marketplace", MarketplaceId::from_random);
                Ok(Some(Marketplace { id, name: name.clone(), source, archived: false }))
            }
        }
    }
}

/// An import under way. All that can fail has been checked.
///
/// What takes a walk over the whole organization is found on first use, so that a source which has
/// not changed costs only its own size.
pub(super) struct Run<'a> {
    pub(super) tx: &'a mut Transaction,
    pub(super) plan: Plan,
    pub(super) offers: Option<Offers>,
    /// Grants on these reach something new.
    pub(super) gaining: BTreeSet<Target>,
    /// The objects whose changes in this package wait for review.
    pub(super) waiting: BTreeSet<ObjectId>,
    /// What anyone holds a grant on.
    granted: OnceCell<BTreeSet<Target>>,
    home: Option<Marketplace>,
}

impl Run<'_> {
    fn plugin(&mut self, read: &PackagedPlugin, stored: Option<&Plugin>, pairing: Pairing<'_>) {
        let origin = Origin { source: self.plan.source.clone(), ..read.origin.clone() };
        let stays_archived =
            stored.is_some_and(|plugin| plugin.archived && plugin.overrides.archival);
        if stays_archived {
            self.held(&origin, &origin.path, "an admin archived this plugin, so it stays archived");
        }
        let old = stored.and_then(|plugin| plugin.origin.as_ref());
        if let Some((was, now)) = old.and_then(|old| downgrade(old, &origin)) {
            let message = format!("the version goes back from {was} to {now}");
            self.warn(Code::Downgrade, &origin, &origin.path, message);
        }
        let mut plugin = Plugin {
            id: stored.map_or_else(
                || self.tx.new_id("plugin", PluginId::from_random),
                |it| it.id.clone(),
            ),
            name: origin.name.clone(),
            description: shorten(&read.description, DESCRIPTION_CHARS).into(),
            keywords: read.keywords.clone(),
            marketplaces: stored.map(|it| it.marketplaces.clone()).unwrap_or_default(),
            // A new commit alone is no change.
            origin: Some(Origin { commit: old.and_then(|it| it.commit.clone()), ..origin.clone() }),
            archived: stays_archived,
            overrides: stored.map_or_else(Overrides::default, |it| it.overrides),
        };
        self.house(&mut plugin, &origin);
        let was_stopped = stored.is_some_and(|stored| !self.tx.catalog.is_in_service(stored));
        let (mut plugin, verdict) = self.plugin_at_gate(plugin, &origin);
        let id = plugin.id.clone();

        let is_new = stored.is_none_or(|it| it.archived) && !stays_archived;
        let mut objects = self.objects(&plugin.id, read, pairing, is_new);
        if !stays_archived && objects.iter().any(|object| object.change == Change::Added) {
            self.gaining.insert(Target::from(&plugin.id));
            self.gaining.extend(plugin.marketplaces.iter().map(Target::from));
        }
        let same = verdict != Verdict::Proposed
            && stored == Some(&plugin)
            && objects.iter().all(|it| it.change == Change::Unchanged);
        let change = match (is_new, same) {
            (true, _) => Change::Added,
            (false, true) => Change::Unchanged,
            (false, false) => Change::Updated,
        };
        if !same {
            self.tx
                .log(
                    if is_new { EventAction::Add } else { EventAction::Update },
                    format!("plugin:{}", plugin.name),
                )
                .target(&plugin.id);
            if let Some(written) = &mut plugin.origin {
                written.commit.clone_from(&origin.commit);
            }
            self.tx.put(plugin);
        }
        if was_stopped {
            self.returning_at_gate(&id, &mut objects);
        }
        let renamed_from = old.map(|it| it.name.clone()).filter(|name| *name != origin.name);
        let mut plan = PluginPlan::new(&origin, change, objects);
        plan.renamed_from = renamed_from;
        plan.waits = verdict.waits();
        if change != Change::Unchanged {
            plan.findings = findings_in_plugin(read, stored);
        }
        self.plan.plugins.push(plan);
    }

    fn house(&mut self, plugin: &mut Plugin, origin: &Origin) {
        let Some(home) = self.home.clone().filter(|it| !plugin.marketplaces.contains(&it.id))
        else {
            return;
        };
        if plugin.overrides.marketplaces {
            let what = format!("an admin moved this plugin, so it stays out of {:?}", home.name);
            return self.held(origin, &origin.path, &what);
        }
        plugin.marketplaces.push(home.id.clone());
        self.gaining.insert(Target::from(&home.id));
        let target = Target::from(&home.id);
        if self.tx.put(home) {
            self.tx.log_target(EventAction::Add, &target);
        }
    }

    fn missing_plugin(&mut self, plugin: &Plugin, origin: &Origin, gone: bool) {
        if !gone {
            let message = "this plugin was not read, so it keeps its last good version";
            self.warn(Code::KeptLastGood, origin, &origin.path, message.into());
        } else if plugin.overrides.archival {
            self.held(origin, &origin.path, "it has left the source, but an admin brought it back");
        } else {
            if self.has_grants(plugin) {
                let message = format!(
                    "{:?} is no longer a plugin of the source, so the grants on it and its capabilities reach nothing; grant them again where they are now",
                    plugin.name
                );
                self.warn(Code::GrantsStranded, origin, &origin.path, message);
            }
            self.tx.put(Plugin { archived: true, ..plugin.clone() });
            self.tx.withdraw_imported(&plugin.id, |_| false);
            self.tx.log(EventAction::Archive, format!("plugin:{}", plugin.name)).target(&plugin.id);
            return self.whole_plugin(plugin, origin, Change::Archived);
        }
        self.whole_plugin(plugin, origin, Change::Unchanged);
    }

    /// Whether anyone holds a grant on a plugin or on one of its objects.
    fn has_grants(&self, plugin: &Plugin) -> bool {
        let objects = self.tx.catalog.objects_of(&plugin.id).map(|object| Target::from(&object.id));
        objects.chain([Target::from(&plugin.id)]).any(|target| self.is_granted(&target))
    }

    fn whole_plugin(&mut self, plugin: &Plugin, origin: &Origin, change: Change) {
        let active = self.tx.catalog.objects_of(&plugin.id).filter(|object| !object.archived);
        let mut objects: Vec<_> = active.map(|object| ObjectPlan::new(object, change)).collect();
        objects.sort_by(|a, b| (a.kind, &a.path, &a.title).cmp(&(b.kind, &b.path, &b.title)));
        self.plan.plugins.push(PluginPlan::new(origin, change, objects));
    }

    /// Whether anyone holds a grant on it.
    pub(super) fn is_granted(&self, target: &Target) -> bool {
        let all = || self.tx.catalog.grants.iter().map(|grant| grant.target).collect();
        self.granted.get_or_init(all).contains(target)
    }

    pub(super) fn held(&mut self, origin: &Origin, path: &str, what: &str) {
        let message = format!("{what}; release it to follow the source again");
        self.warn(Code::Held, origin, path, message);
    }

    pub(super) fn warn(&mut self, code: Code, origin: &Origin, path: &str, message: String) {
        let severity = if code == Code::Purged { Severity::Skipped } else { Severity::Warning };
        let plugin = Some(origin.name.clone());
        self.plan
            .diagnostics
            .push(Diagnostic { plugin, ..Diagnostic::new(severity, code, path, message) });
    }

    fn finish(mut self) -> (Option<MarketplaceId>, Plan) {
        let (catalog, reader) = (&self.tx.catalog, self.tx.read());
        let admits = |target: &Target| match target {
            Target::Marketplace(id) => catalog.marketplace(id).is_some_and(|it| !it.archived),
            _ => true,
        };
        if !self.gaining.is_empty() {
            for Grant { subject, target, role } in catalog.grants.iter() {
                if self.gaining.contains(&target) && admits(&target) {
                    self.plan.grants.push(Reach { subject, target: reader.label(&target), role });
                }
            }
        }
        (self.home.map(|home| home.id).filter(|id| catalog.marketplace(id).is_some()), self.plan)
    }
}

fn downgrade(old: &Origin, new: &Origin) -> Option<(semver::Version, semver::Version)> {
    let version = |origin: &Origin| origin.version.as_ref()?.trim_start_matches('v').parse().ok();
    let (was, now): (semver::Version, _) = (version(old)?, version(new)?);
    was.cmp_precedence(&now).is_gt().then_some((was, now))
}
