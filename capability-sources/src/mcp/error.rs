//! How storing a credential or signing in fails.

use capability_rail::Error;
use capability_rail::store::StoreError;

use crate::NetworkError;

/// Why a credential was not stored or read. No message holds a secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// The caller is unknown or not allowed, or the store is away.
    #[error(transparent)]
    Library(#[from] Error),
    /// No such connection exists for this caller.
    #[error("no such connection is available; check its name, its grants and the kill switch")]
    UnknownConnection,
    /// The connection waits for an admin.
    #[error("the connection is not enabled; an admin must enable it first")]
    NotEnabled,
    /// The connection takes another kind of credential, or none.
    #[error("the connection does not use {0}; check how it was set up")]
    WrongAuth(&'static str),
    /// The operator tried to hold a member's credential.
    #[error("each member has their own credential for this connection; act as one (--as MEMBER)")]
    MemberRequired,
    /// There is no credential to delete.
    #[error("no credential is stored for it, so none was deleted")]
    NothingStored,
    /// The server does not list a tool of that name.
    #[error("the server lists no tool {tool:?}{}", .nearest.as_ref().map(|name| format!("; did you mean {name:?}?")).unwrap_or_default())]
    #[non_exhaustive]
    UnlistedTool {
        /// The name that was given.
        tool: String,
        /// The listed name that is most like it, if any is.
        nearest: Option<String>,
    },
    /// A tool's name cannot be checked, for this reason.
    #[error("the server's tools have never been listed, and cannot be now: {0}")]
    NoToolList(String),
    /// The secret cannot be sent in a header.
    #[error("a key or client secret is one line of 1 to 16,384 printable ASCII characters")]
    InvalidSecret,
    /// The host's key is too short to be random.
    #[error("a secret key has at least 32 characters; make one with `openssl rand -hex 32`")]
    WeakKey,
    /// The host gave no key.
    #[error("credentials are encrypted, and the host has no secret key (CAPABILITY_SECRET_KEY)")]
    NoKey,
    /// A secret was encrypted under a key that the host did not give.
    #[error("the credential is encrypted under key {0}; give the host that key, or sign in again")]
    UnknownKey(String),
    /// A secret was altered, or copied from another organization, connection or member.
    #[error("the stored credential is damaged or belongs to someone else; sign in again")]
    Damaged,
    /// The callback matches no sign-in that this caller has in progress.
    #[error("this sign-in has expired, is finished or was begun by someone else; begin again")]
    UnknownSignIn,
    /// The callback came from another authorization server than the one that was asked.
    #[error("the answer is not from the authorization server that was asked; begin again")]
    WrongIssuer,
    /// The authorization server refused, with this OAuth error code.
    #[error("the authorization server refused: {0}")]
    Denied(String),
    /// Discovery or registration failed, or a server did not follow the protocol.
    #[error("OAuth failed: {0}")]
    OAuth(String),
    /// A server could not be reached, or may not be.
    #[error(transparent)]
    Network(#[from] NetworkError),
    /// The operating system gave no random bytes.
    #[error("the operating system's random number generator failed")]
    Entropy,
}

impl From<StoreError> for ConnectError {
    fn from(error: StoreError) -> Self {
        Self::Library(error.into())
    }
}
