//! The records of an organization. Their JSON is both what is stored and what reads return.

mod cleanup;
mod connection;
mod connection_edit;
mod connection_options;
mod content;
mod grant;
mod host;
mod oauth_settings;
mod object;
mod people;
mod pins;
mod plugin;
mod proposal;
mod rare;
mod token;
mod version;
mod words;

pub use cleanup::{Cleanup, Holder};
pub use connection::{Auth, Connection, ConnectionSettings, ToolPolicy, Transport};
pub use connection_edit::ConnectionEdit;
pub use connection_options::KeyPlace;
pub use content::Content;
pub(crate) use content::Facts;
pub use grant::{Grant, Role, Subject, Target};
pub(crate) use host::HostChoice;
pub use host::{Audience, CapabilityAudience, HostManifest, HostTarget};
pub use oauth_settings::{OAuthResource, OAuthSettings};
pub use object::Object;
pub(crate) use people::Retired;
pub use people::{Member, MemberEdit, Membership, Team};
pub use pins::{ToolDefinition, ToolPins};
pub(crate) use plugin::ImportSource;
pub use plugin::{Marketplace, Origin, Overrides, Plugin, SkippedServer};
pub(crate) use proposal::Rejected;
pub use proposal::{Cause, PluginTexts, Proposal, Proposed};
pub use token::{Token, TokenOptions, TokenPurpose};
pub use version::Version;
pub use words::{WordState, Words};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
