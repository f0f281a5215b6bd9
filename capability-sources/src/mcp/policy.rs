//! Allowing, blocking and marking tools, by names that are checked against the server's own.

use std::collections::BTreeSet;
use std::sync::Arc;

use capability_rail::{
    Caller, Conflict, Connection, ConnectionId, Entity, Error, ToolPolicy, View,
};
use serde::Serialize;

use super::{ConnectError, McpSource, Shared};

/// The least similarity, from 0 to 1, at which a name is suggested.
const NEAR: f64 = 0.5;

/// One of the lists of a [`ToolPolicy`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolListKind {
    /// Only these exist.
    Allowed,
    /// These do not exist.
    Blocked,
    /// Read-only callers may run these.
    ReadOnly,
}

/// A change to one list of a connection's tools.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ToolChange {
    /// Which list.
    pub list: ToolListKind,
    /// The tools, as the server names them or as a search does. Letter case does not matter.
    pub tools: Vec<String>,
    /// Takes them off the list, in place of adding them.
    pub remove: bool,
    /// Drops the list first.
    pub clear: bool,
    /// Takes the names as they are, without asking the server.
    pub unlisted: bool,
}

/// A connection's tool policy after a change, and what it lets through.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolReport {
    /// The policy.
    #[serde(flatten)]
    pub policy: ToolPolicy,
    /// The listed tools that it admits; `None` if no list is known.
    pub available: Option<BTreeSet<String>>,
    /// Other enabled connections to the same server that admit a tool that this one does not.
    pub still_through: Vec<String>,
}

impl McpSource {
    /// Changes which tools of a connection are allowed, blocked or read-only. For admins.
    ///
    /// Names to add are checked against the server's list, and the lists that were last seen with
    /// any member's credential. So a tool can be blocked while its server is down.
    ///
    /// # Errors
    ///
    /// [`ConnectError::UnlistedTool`] and [`ConnectError::NoToolList`], unless the change is
    /// [`unlisted`](ToolChange::unlisted). [`Error::Conflict`] for removing what is not on the list.
    pub async fn change_tools(
        &self,
        caller: &Caller,
        id: &ConnectionId,
        change: &ToolChange,
    ) -> Result<ToolReport, ConnectError> {
        let (view, connection) = self.administered(caller, id).await?;
        let checks = !change.unlisted && !change.remove && !change.tools.is_empty();
        let listed = match self.0.tool_names(&view, &connection, checks).await {
            Err(ConnectError::NoToolList(_)) if !checks => None,
            listed => Some(listed?),
        };
        let prefix = format!("mcp:{id}:");
        let mut tools = Vec::new();
        for typed in &change.tools {
            let typed = typed.strip_prefix(&prefix).unwrap_or(typed);
            tools.push(match &listed {
                Some(listed) if checks => as_listed(typed, listed)?,
                _ => typed.to_owned(),
            });
        }
        let writing = self.0.vault.library.write(caller, |tx| {
            let current = tx.catalog().connection(id);
            let mut policy =
                current.ok_or_else(|| Error::not_found(Entity::Connection, id))?.tools.clone();
            change.apply(&tools, &mut policy)?;
            tx.set_tool_policy(id, policy.clone())?;
            Ok((policy, tx.read().other_connections_to_server(&connection)?))
        });
        let (policy, mut others) = writing.await?;
        let known = listed.iter().flatten().chain(&tools).chain(&policy.blocked);
        let closed: Vec<_> = known.filter(|tool| !policy.admits(tool)).collect();
        others.retain(|other| closed.iter().any(|tool| other.tools.admits(tool)));
        let available =
            listed.map(|listed| listed.into_iter().filter(|tool| policy.admits(tool)).collect());
        let still_through = others.into_iter().map(|other| other.name).collect();
        Ok(ToolReport { policy, available, still_through })
    }
}

impl Shared {
    async fn tool_names(
        self: &Arc<Self>,
        view: &View,
        connection: &Connection,
        asks_server: bool,
    ) -> Result<BTreeSet<String>, ConnectError> {
        let standing = self.standing(view, connection).await?;
        let obstacle = match &standing.credential {
            _ if !asks_server => "the server was not asked".into(),
            _ if !view.catalog().is_switched_on() => "the kill switch is off".into(),
            Err(trouble) => trouble.to_string(),
            Ok(credential) => {
                let slot = self.slot(&standing.holder, credential.as_ref());
                self.read_tools(&slot, credential.as_ref());
                let state = slot.next_reading().await;
                let Some(fault) = state.fault else {
                    // Other members' credentials may be shown other tools.
                    let seen = self.names_last_seen(&standing.holder).await?;
                    return Ok(state.tools.names().chain(seen.into_iter().flatten()).collect());
                };
                fault.to_string()
            }
        };
        self.names_last_seen(&standing.holder).await?.ok_or(ConnectError::NoToolList(obstacle))
    }
}

impl ToolChange {
    /// Adds tools to a list.
    pub fn new(list: ToolListKind, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let tools = tools.into_iter().map(Into::into).collect();
        Self { list, tools, remove: false, clear: false, unlisted: false }
    }

    fn apply(&self, tools: &[String], policy: &mut ToolPolicy) -> Result<(), Error> {
        let list = match self.list {
            ToolListKind::Allowed if self.clear && tools.is_empty() => {
                policy.allowed = None;
                return Ok(());
            }
            ToolListKind::Allowed if self.remove && policy.allowed.is_none() => {
                return Err(Conflict::NoAllowList.into());
            }
            ToolListKind::Allowed => policy.allowed.get_or_insert_default(),
            ToolListKind::Blocked => &mut policy.blocked,
            ToolListKind::ReadOnly => &mut policy.read_only,
        };
        if self.clear {
            list.clear();
        }
        if !self.remove {
            list.extend(tools.iter().cloned());
            return Ok(());
        }
        for tool in tools {
            let before = list.len();
            list.retain(|name| name.to_lowercase() != tool.to_lowercase());
            if list.len() == before {
                return Err(Conflict::NotOnList { tool: tool.clone() }.into());
            }
        }
        Ok(())
    }
}

/// The server's own spelling of a name.
fn as_listed(typed: &str, listed: &BTreeSet<String>) -> Result<String, ConnectError> {
    if listed.contains(typed) {
        return Ok(typed.into());
    }
    let folded = typed.trim().to_lowercase();
    let alike: Vec<_> = listed.iter().filter(|name| name.to_lowercase() == folded).collect();
    if let [only] = alike[..] {
        return Ok(only.clone());
    }
    let similarity =
        |name: &str| strsim::normalized_damerau_levenshtein(&folded, &name.to_lowercase());
    let plausible = listed.iter().filter(|name| name.len() <= capability_rail::MAX_ID_BYTES);
    let scored = plausible.map(|name| (similarity(name), name));
    let nearest = scored.filter(|(score, _)| *score >= NEAR).max_by(|a, b| a.0.total_cmp(&b.0));
    let nearest = nearest.map(|(_, name)| name.clone());
    Err(ConnectError::UnlistedTool { tool: typed.into(), nearest })
}
