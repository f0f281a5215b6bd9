//! Why a member can or cannot use something, in words.

use std::collections::BTreeSet;

use capability_core::{Caller, Error, Explanation, MemberId, Reader, Refusal, Role, Target};
use serde::{Deserialize, Serialize};

use super::Admin;
use super::grants::GrantEntry;
use crate::View;

/// The request of [`Admin::explain`].
#[derive(Debug, Clone, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Explain {
    /// A member of the directory.
    pub member: MemberId,
    /// Anything that a grant can be on, in a form that [`Reader::find`] takes.
    pub what: String,
}

impl Explain {
    /// Asks about this member and this target.
    pub fn new(member: impl Into<MemberId>, what: impl Into<String>) -> Self {
        Self { member: member.into(), what: what.into() }
    }
}

/// The result of [`Admin::explain`].
#[derive(Debug, Clone, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Explained {
    /// The member.
    pub member: MemberId,
    /// The target's name.
    pub name: String,
    /// Whether they can use it now.
    pub allowed: bool,
    /// Their role on it, even when something else refuses.
    pub role: Option<Role>,
    /// The grant that gives the role; `None` for an admin.
    pub grant: Option<GrantEntry>,
    /// What stands in the way.
    pub refusal: Option<Refusal>,
    /// The grant or the refusal, in words.
    pub reason: String,
}

impl Admin {
    /// The grant that admits a member, or why none does. For admins, and for members about
    /// themselves.
    pub async fn explain(&self, request: &Explain) -> Result<Explained, Error> {
        let view = self.view().await?;
        let catalog =
            self.library.without_unapproved_tools(self.caller.org(), view.catalog()).await?;
        let read = Reader::new(&catalog, view.principal());
        let (member, caller) = if view.principal().member.as_ref() == Some(&request.member) {
            (request.member.clone(), self.caller.clone())
        } else {
            let member = read.member(&request.member)?.id;
            (member.clone(), Caller::member(self.caller.org(), member))
        };
        let target = read.find(&request.what)?;
        let explanation = read.explain(&caller, &target)?;
        let access = explanation.access.as_ref();
        let grant = access.and_then(|access| access.grant.clone());
        let grant = grant.map(|grant| GrantEntry::new(read, grant));
        let reason = match explanation.refusal {
            None => why_admitted(&view, &explanation, grant.as_ref()),
            Some(Refusal::SwitchedOff) => {
                "capabilities.mcpConnections is false for the organization".into()
            }
            Some(Refusal::Suspended) => "they are suspended".into(),
            Some(Refusal::Archived) => "it, its plugin or its marketplace is archived".into(),
            Some(Refusal::NotEnabled) => "the connection waits for an admin to enable it".into(),
            Some(Refusal::Blocked) => {
                "the tool is on the connection's block list, or not on its allow list".into()
            }
            Some(refusal @ Refusal::NotApproved) => refusal.to_string(),
            Some(_) => {
                missing_grants(&view, &explanation, &target)
                    + &single_tools(&view, &caller, &target)?
            }
        };
        Ok(Explained {
            member,
            name: read.label(&target),
            allowed: explanation.allowed,
            role: access.map(|access| access.role),
            grant,
            refusal: explanation.refusal,
            reason,
        })
    }
}

fn why_admitted(view: &View, explanation: &Explanation, grant: Option<&GrantEntry>) -> String {
    let mut reason = grant.map_or("they are an admin".into(), GrantEntry::to_string);
    if let Some(server) = explanation.access.as_ref().and_then(|access| access.via.as_ref()) {
        reason += &format!(", and {} is bound to it", view.read().label(&server.into()));
    }
    reason
}

fn missing_grants(view: &View, explanation: &Explanation, target: &Target) -> String {
    let subjects: Vec<_> = explanation.subjects.iter().map(ToString::to_string).collect();
    let targets: Vec<_> =
        explanation.targets.iter().map(|target| view.read().label(target)).collect();
    let mut reason =
        format!("there is no grant to {} on {}", subjects.join(" or "), targets.join(" or "));
    if view.catalog().is_unlisted(target) {
        reason += "; the server that offers it may still open it to everyone by default";
    }
    if let Some(id) = target.connection()
        && let Some(connection) = view.catalog().connection(id)
        && connection.settings.shares_credential()
    {
        reason += "; its credential is shared, so a grant on a plugin does not reach it";
    }
    reason
}

/// The end of a refusal's reason, for a member who holds single tools of the same connection.
fn single_tools(view: &View, member: &Caller, target: &Target) -> Result<String, Error> {
    let Some(id) = target.connection() else { return Ok(String::new()) };
    let member = member.resolve(view.catalog())?;
    let tools: BTreeSet<_> = view.catalog().tools_granted(&member, id).collect();
    if tools.is_empty() {
        return Ok(String::new());
    }
    Ok(format!("; of its tools they are granted only {}", Vec::from_iter(tools).join(", ")))
}
