//! Connections to external MCP servers. Their credentials live in cells, never here.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::text::same_name;
use crate::{ConnectionId, MemberId, url_secrets};

/// An external MCP server that members can be granted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Connection {
    /// Its id.
    pub id: ConnectionId,
    /// Unique in the organization, whatever the letter case.
    pub name: String,
    /// False until an admin enables it. A disabled connection is never contacted.
    pub enabled: bool,
    /// How it is reached.
    #[serde(flatten)]
    pub settings: ConnectionSettings,
    /// Which tools may run.
    pub tools: ToolPolicy,
    /// Rises when the URL or the way of signing in changes. Credentials stored under an earlier
    /// epoch are not used.
    pub epoch: u32,
}

impl Connection {
    /// What the keys of the cells that hold a connection's secrets start with. They are deleted
    /// with the connection, and when its epoch ends.
    pub(crate) fn secrets_prefix(id: &ConnectionId) -> String {
        format!("credential/{id}/")
    }

    /// What the key of the cell with its whole URL starts with. It outlasts an epoch, and is
    /// deleted with the connection and when the URL changes.
    pub(crate) fn url_prefix(&self) -> String {
        let url = crate::Digest::of(url_secrets::mask(&self.settings.url));
        format!("credential-url/{}/{}/", self.id, url.hex())
    }

    /// The connection as it may be shown or exported. Format 1 kept a URL's secrets in clear.
    pub(crate) fn masked(mut self) -> Self {
        self.settings.url = url_secrets::mask(&self.settings.url);
        self
    }

    /// A record as an export holds it: a connection's is masked, and any other is unchanged.
    pub(crate) fn exported(kind: &str, json: String) -> String {
        if kind == "connection"
            && let Ok(connection) = serde_json::from_str::<Self>(&json)
        {
            return crate::json::to_text(&connection.masked());
        }
        json
    }

    /// What the keys of one member's secrets start with, or of the shared ones. A member's are
    /// deleted with the member.
    pub(crate) fn holder_prefix(id: &ConnectionId, member: Option<&MemberId>) -> String {
        // The digest keeps one member's prefix from starting another's.
        let holder = member.map_or("shared".into(), |id| crate::Digest::of(id.as_str()).hex());
        format!("{}{holder}/", Self::secrets_prefix(id))
    }
}

/// How a connection is reached.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct ConnectionSettings {
    /// The server's endpoint, with its [secrets](url_secrets) masked. Only admins read it; it is
    /// empty for others.
    pub url: String,
    /// What it is for, which search matches while its tools cannot be listed.
    pub description: String,
    /// The protocol that it speaks.
    pub transport: Transport,
    /// The credential that it wants.
    pub auth: Auth,
    /// Each member brings a credential, in place of one shared by all.
    pub per_member: bool,
    /// The header that carries an API key; `Authorization: Bearer` when `None`.
    pub key_header: Option<String>,
    /// A registered OAuth client; one is registered dynamically when `None`.
    pub client_id: Option<String>,
    /// The OAuth scopes to ask for.
    pub scopes: Vec<String>,
}

impl ConnectionSettings {
    /// Streamable HTTP with no credential.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), ..Self::default() }
    }

    /// Whether calls carry a credential of the organization's: one that an admin stores for all,
    /// or a secret in the URL. Only a grant on the connection itself reaches it then.
    pub fn shares_credential(&self) -> bool {
        (self.auth != Auth::None && !self.per_member) || url_secrets::has_any(&self.url)
    }

    /// Whether the credentials that were stored under `earlier` are good under these settings.
    pub fn keeps_credentials_of(&self, earlier: &Self) -> bool {
        url_secrets::mask(&self.url) == url_secrets::mask(&earlier.url)
            && self.auth == earlier.auth
            && self.per_member == earlier.per_member
            && self.client_id == earlier.client_id
    }
}

/// The protocol that an external server speaks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Transport {
    /// Streamable HTTP, in either revision.
    #[default]
    StreamableHttp,
    /// The legacy HTTP+SSE transport.
    Sse,
}

/// The credential that an external server wants.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Auth {
    /// None.
    #[default]
    None,
    /// A fixed key.
    ApiKey,
    /// An OAuth access token.
    #[serde(rename = "oauth")]
    #[strum(serialize = "oauth")]
    OAuth,
}

/// An admin's decisions about single tools. What a server says of its own tools is ignored.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct ToolPolicy {
    /// When set, members can find and run only these tools.
    pub allowed: Option<BTreeSet<String>>,
    /// Members cannot find or run these tools, in any letter case, even if they are allowed.
    pub blocked: BTreeSet<String>,
    /// A read-only caller may run these.
    pub read_only: BTreeSet<String>,
}

impl ToolPolicy {
    /// Whether members may find and run a tool.
    pub fn admits(&self, tool: &str) -> bool {
        !self.blocked.iter().any(|blocked| same_name(blocked, tool))
            && self.allowed.as_ref().is_none_or(|all| all.contains(tool))
    }
}
