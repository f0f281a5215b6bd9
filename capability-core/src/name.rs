//! Capability names, and which source each belongs to.

use std::fmt;
use std::str::FromStr;

use crate::{ConnectionId, ObjectId, PluginId};

/// A well-formed capability name.
///
/// ```
/// use capability_core::Name;
///
/// let name: Name = "plugin:plg_01a2b3c4d5e6:co_09f8e7d6c5b4".parse()?;
/// assert!(matches!(name, Name::Object(..)));
/// assert_eq!(Name::prefix_of("mcp:conn_1:list_rooms"), Some("mcp"));
/// # Ok::<(), capability_core::InvalidName>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Name {
    /// `plugin:<pluginId>:<configObjectId>`, from the marketplace.
    Object(PluginId, ObjectId),
    /// `mcp:<connectionId>:<tool>`, from an external server. The tool may hold colons.
    Tool(ConnectionId, String),
    /// `skill:<name>`, shipped by the host.
    HostSkill(String),
    /// `host:<plugin>:<title>`, from a host plugin. The title may hold colons.
    Hosted(String, String),
    /// A name without a colon: a REST operation.
    Operation(String),
}

/// Text that is not a capability's name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "a name is plugin:<pluginId>:<configObjectId>, mcp:<connectionId>:<tool>, host:<plugin>:<title>, skill:<name> or an operation id"
)]
#[non_exhaustive]
pub struct InvalidName;

impl Name {
    /// What stands before the first colon, which picks the source.
    pub fn prefix_of(name: &str) -> Option<&str> {
        name.split_once(':').map(|(prefix, _)| prefix)
    }
}

impl FromStr for Name {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        let filled = |part: &str| (!part.is_empty()).then(|| part.to_owned());
        let parsed = || match text.split_once(':') {
            None => filled(text).map(Self::Operation),
            Some(("skill", name)) => filled(name).map(Self::HostSkill),
            Some(("plugin", ids)) => {
                let (plugin, object) = ids.split_once(':')?;
                Some(Self::Object(plugin.parse().ok()?, object.parse().ok()?))
            }
            Some(("host", rest)) => {
                let (plugin, title) = rest.split_once(':')?;
                Some(Self::Hosted(filled(plugin)?, filled(title)?))
            }
            Some(("mcp", rest)) => {
                let (connection, tool) = rest.split_once(':')?;
                Some(Self::Tool(connection.parse().ok()?, filled(tool)?))
            }
            Some(_) => None,
        };
        parsed().ok_or(InvalidName)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object(plugin, object) => write!(f, "plugin:{plugin}:{object}"),
            Self::Tool(connection, tool) => write!(f, "mcp:{connection}:{tool}"),
            Self::HostSkill(name) => write!(f, "skill:{name}"),
            Self::Hosted(plugin, title) => write!(f, "host:{plugin}:{title}"),
            Self::Operation(name) => f.write_str(name),
        }
    }
}

crate::parsed::serde_as_text!(Name);
