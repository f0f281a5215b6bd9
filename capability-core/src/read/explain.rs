//! Why a member may, or may not, reach something.

use serde::Serialize;

use super::Reader;
use crate::web_url::WebUrl;
use crate::{
    Access, Caller, Catalog, Connection, Error, Grant, MemberId, Paging, Role, Subject, Target,
};

/// The outcome of the cascade for one member and one target.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Explanation {
    /// Whether the member can use it now.
    pub allowed: bool,
    /// Their role and the grant behind it, even when something else refuses.
    pub access: Option<Access>,
    /// What stands in the way.
    pub refusal: Option<Refusal>,
    /// A grant to any of these...
    pub subjects: Vec<Subject>,
    /// ...on any of these admits them.
    pub targets: Vec<Target>,
}

/// What keeps a member from something.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Refusal {
    /// They are suspended.
    Suspended,
    /// The kill switch is thrown.
    SwitchedOff,
    /// It, its plugin, or each of the plugin's marketplaces is archived.
    Archived,
    /// No grant reaches them.
    NoGrant,
    /// The connection waits for an admin.
    NotEnabled,
    /// The tool is on its connection's block list, or not on its allow list. Only admins are told.
    Blocked,
    /// The connection's tools are pinned, and this one is new or changed. Only admins are told.
    NotApproved,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Suspended => "the member is suspended",
            Self::SwitchedOff => "the kill switch is thrown",
            Self::Archived => "it is archived, or its plugin or marketplaces are",
            Self::NoGrant => "no grant reaches the member",
            Self::NotEnabled => "the connection is not enabled",
            Self::Blocked => "the connection's allow or block list closes this tool",
            Self::NotApproved => "the connection's tools are pinned, and this one is not approved",
        })
    }
}

impl Reader<'_> {
    /// The grant path that admits a member, or why none does. For admins, and for members about
    /// themselves.
    pub fn explain(&self, member: &Caller, target: &Target) -> Result<Explanation, Error> {
        let catalog = self.catalog;
        let them = member.identify(catalog);
        if them.as_ref().ok() != Some(self.who) {
            self.who.require_admin()?;
        }
        if !self.reads(target) {
            return Err(target.not_found());
        }
        let them = them?;
        let access = catalog.access(&them, target);
        let refusal = match self.obstacle(target) {
            _ if them.is_suspended => Some(Refusal::Suspended),
            Some(refusal @ (Refusal::SwitchedOff | Refusal::Archived)) => Some(refusal),
            _ if access.is_none() => Some(Refusal::NoGrant),
            other => other,
        };
        let mut targets = self.catalog.admitting_targets(target);
        targets.retain(|it| self.knows(it));
        Ok(Explanation {
            allowed: refusal.is_none(),
            access,
            refusal,
            subjects: them.subjects().collect(),
            targets,
        })
    }

    /// The grants, among those that the caller manages, through which a subject reaches a target.
    pub fn grants_admitting(&self, subject: &Subject, target: &Target) -> Vec<Grant> {
        let mut subjects = vec![Subject::Org];
        if let Subject::Member(id) = subject
            && self.may_know_teams_of(id)
        {
            let teams = self.catalog.member(id).into_iter().flat_map(|member| &member.teams);
            subjects.extend(teams.map(Subject::team));
        }
        subjects.extend(Some(subject.clone()).filter(|it| *it != Subject::Org));
        let mut found = Vec::new();
        for target in
            self.catalog.admitting_targets(target).into_iter().filter(|it| self.manages(it))
        {
            for subject in &subjects {
                let role: Option<Role> = self.catalog.role_granted(subject, &target);
                found.extend(role.map(|role| Grant {
                    subject: subject.clone(),
                    target: target.clone(),
                    role,
                }));
            }
        }
        found
    }

    pub(super) fn may_know_teams_of(&self, member: &MemberId) -> bool {
        self.who.admin || self.who.member.as_ref() == Some(member)
    }

    /// The other enabled connections to the server of this one, which disabling or removing it, or
    /// blocking its tools, leaves open. For admins.
    pub fn other_connections_to_server(
        &self,
        connection: &Connection,
    ) -> Result<Vec<Connection>, Error> {
        self.who.require_admin()?;
        let server = |connection: &Connection| {
            let text = &connection.settings.url;
            let url =
                WebUrl::parse(text).map_or_else(|| text.clone(), |url| url.origin + &url.path);
            url.trim_end_matches('/').to_owned()
        };
        let wanted = server(connection);
        let mut others = self.connections(&Paging::all()).items;
        others
            .retain(|other| other.id != connection.id && other.enabled && server(other) == wanted);
        Ok(others)
    }
}

impl Catalog {
    /// What keeps everyone from a target, whatever their grants.
    pub(crate) fn obstacle(&self, target: &Target) -> Option<Refusal> {
        let connection = target.connection().and_then(|id| self.connection(id));
        if !self.is_switched_on() && self.obeys_kill_switch(target) {
            Some(Refusal::SwitchedOff)
        } else if !self.serves(target) {
            Some(Refusal::Archived)
        } else if connection.is_some_and(|connection| !connection.enabled) {
            Some(Refusal::NotEnabled)
        } else if let Target::Tool(_, tool) = target
            && connection.is_some_and(|connection| !connection.tools.admits(tool))
        {
            Some(Refusal::Blocked)
        } else if let Target::Tool(id, tool) = target
            && self.enforced_pins(id).is_some_and(|pins| pins.digest_of(tool).is_none())
        {
            Some(Refusal::NotApproved)
        } else {
            None
        }
    }

    fn obeys_kill_switch(&self, target: &Target) -> bool {
        let Target::Host(host) = target else { return true };
        let manifest = self.host_plugins.get(host.plugin());
        manifest.is_some_and(|found| found.obeys_kill_switch(host.capability().unwrap_or_default()))
    }

    /// Whether neither the target nor anything around it is archived.
    pub(super) fn serves(&self, target: &Target) -> bool {
        match target {
            Target::Object(id) => {
                self.object(id).is_some_and(|object| self.active_plugin_of(object).is_some())
            }
            Target::Plugin(id) => self.plugin(id).is_some_and(|plugin| self.is_in_service(plugin)),
            Target::Marketplace(id) => self.marketplace(id).is_some_and(|found| !found.archived),
            Target::Connection(_) | Target::Tool(..) => true,
            Target::Host(host) => !self.is_host_archived(host),
        }
    }

    /// The targets whose grants admit to this one, through a binding too, nearest first.
    pub(crate) fn admitting_targets(&self, target: &Target) -> Vec<Target> {
        let mut targets = self.cascade(target);
        if let Some(id) = target.connection() {
            let servers = self.servers_admitting_to(id);
            targets.extend(servers.flat_map(|server| self.cascade(&(&server.id).into())));
            let mut seen = std::collections::HashSet::new();
            targets.retain(|target| seen.insert(target.clone()));
        }
        targets
    }
}
