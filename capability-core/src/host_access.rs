//! The part of the grant cascade that is about host plugins.

use crate::{
    Audience, CapabilityAudience, Catalog, HostChoice, HostManifest, HostTarget, Principal, Target,
};

impl Catalog {
    /// The plugins that this process ships, in name order.
    pub fn host_plugins(&self) -> impl Iterator<Item = &HostManifest> {
        self.host_plugins.values().map(AsRef::as_ref)
    }

    /// Whether the caller may find and execute a capability of a host plugin.
    pub fn shows_host_capability(&self, who: &Principal, plugin: &str, title: &str) -> bool {
        let target = Target::host_capability(plugin, title);
        matches!(&target, Target::Host(host) if self.ships(host) && !self.is_host_archived(host))
            && self.access(who, &target).is_some()
    }

    /// The answer of [`shows_host_capability`](Self::shows_host_capability) for all of a plugin's
    /// capabilities, if it is sure to be the same for each. It costs what the caller holds.
    pub fn shows_whole_host_plugin(&self, who: &Principal, plugin: &str) -> Option<bool> {
        let (Some(manifest), Target::Host(whole)) =
            (self.host_plugins.get(plugin), Target::host(plugin))
        else {
            return Some(false);
        };
        if self.is_host_archived(&whole) {
            return Some(false);
        }
        let is_part = |host: &HostTarget| host.plugin() == plugin && host.capability().is_some();
        if self.contents.host_choices.keys().any(is_part) {
            return None;
        }
        if who.admin {
            return Some(true);
        }
        let mut audiences = manifest.capabilities.values();
        if audiences.any(|audience| *audience != CapabilityAudience::SameAsPlugin) {
            return None;
        }
        if self.access(who, &Target::Host(whole)).is_some() {
            return Some(true);
        }
        let mut held = who.subjects().flat_map(|subject| self.grants.targets_of(&subject));
        (!held.any(|target| matches!(target, Target::Host(host) if is_part(host)))).then_some(false)
    }

    /// Whether it is a capability that is taken on trust, since this process does not have the
    /// whole list of its plugin.
    pub fn is_unlisted(&self, target: &Target) -> bool {
        let Target::Host(host) = target else { return false };
        let manifest = self.host_plugins.get(host.plugin());
        manifest.zip(host.capability()).is_some_and(|(manifest, title)| {
            manifest.has_unlisted && !manifest.capabilities.contains_key(title)
        })
    }

    /// Whether this process ships it.
    pub(crate) fn ships(&self, host: &HostTarget) -> bool {
        let Some(manifest) = self.host_plugins.get(host.plugin()) else { return false };
        host.capability().is_none_or(|title| manifest.audience_of(title).is_some())
    }

    /// What a host no longer ships can still have its grants and choices undone.
    pub(crate) fn has_records_of(&self, host: &HostTarget) -> bool {
        self.contents.host_choices.contains_key(host)
            || self
                .grants
                .iter()
                .any(|grant| matches!(&grant.target, Target::Host(other) if other == host))
    }

    /// Whether it, or its plugin, is archived.
    pub(crate) fn is_host_archived(&self, host: &HostTarget) -> bool {
        self.host_choice(host).archived || self.host_choice(&host.whole_plugin()).archived
    }

    /// Whether the host gives this very target to everyone, and the organization has left it so.
    pub(crate) fn has_default_grant(&self, host: &HostTarget) -> bool {
        let is_for_everyone = match host.capability() {
            Some(_) => self.capability_audience(host) == Some(CapabilityAudience::Everyone),
            None => self
                .host_plugins
                .get(host.plugin())
                .is_some_and(|manifest| manifest.audience == Audience::Everyone),
        };
        is_for_everyone
            && !self.host_choice(host).default_revoked
            && !self.host_choice(&host.whole_plugin()).default_revoked
    }

    /// Whether `revoke org` on this very target would close anything that the host left open.
    pub(crate) fn has_default_to_revoke(&self, host: &HostTarget) -> bool {
        let manifest = self.host_plugins.get(host.plugin()).filter(|_| host.capability().is_none());
        // What is not listed here may be open in the process that serves it.
        let has_open_part = manifest.is_some_and(|manifest| {
            let mut audiences = manifest.capabilities.values();
            manifest.has_unlisted || audiences.any(|it| *it == CapabilityAudience::Everyone)
        });
        self.has_default_grant(host) || (has_open_part && !self.host_choice(host).default_revoked)
    }

    pub(crate) fn capability_audience(&self, host: &HostTarget) -> Option<CapabilityAudience> {
        self.host_plugins.get(host.plugin())?.audience_of(host.capability()?)
    }

    pub(crate) fn host_choice(&self, host: &HostTarget) -> HostChoice {
        match self.contents.host_choices.get(host) {
            Some(choice) => HostChoice::clone(choice),
            None => HostChoice { target: host.clone(), archived: false, default_revoked: false },
        }
    }
}
