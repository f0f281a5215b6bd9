//! What a stored credential holds.

use std::fmt;

use capability_rail::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ConnectError;

const MAX_SECRET_BYTES: usize = 16 << 10;

/// Text that `Debug` does not show.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Secret(pub(crate) String);

impl Secret {
    /// A secret as someone typed or pasted it.
    pub(crate) fn typed(text: &str) -> Result<Self, ConnectError> {
        let text = text.trim_start_matches('\u{feff}').trim();
        let printable = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        if printable && (1..=MAX_SECRET_BYTES).contains(&text.len()) {
            Ok(Self(text.into()))
        } else {
            Err(ConnectError::InvalidSecret)
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Credential {
    /// New for each sign-in and kept by a refresh, so that it can name a tool list.
    pub(crate) id: u64,
    pub(crate) proof: Proof,
}

impl Credential {
    pub(crate) fn new(proof: Proof) -> Result<Self, ConnectError> {
        Ok(Self { id: getrandom::u64().map_err(|_| ConnectError::Entropy)?, proof })
    }

    /// Whether only a new sign-in can help.
    pub(crate) fn is_dead(&self, now: Timestamp) -> bool {
        match &self.proof {
            Proof::Key(_) => false,
            Proof::Grant(grant) => grant.refresh_token.is_none() && grant.has_expired(now),
            Proof::Revoked => true,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Proof {
    Key(Secret),
    Grant(Box<Grant>),
    /// A grant that the authorization server no longer honours.
    Revoked,
}

/// OAuth tokens, with all that a refresh needs, so that it repeats no discovery.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Grant {
    pub(crate) client: Client,
    pub(crate) access_token: Secret,
    pub(crate) refresh_token: Option<Secret>,
    pub(crate) refresh_at: Option<Timestamp>,
    pub(crate) expires: Option<Timestamp>,
}

impl Grant {
    pub(crate) fn has_expired(&self, now: Timestamp) -> bool {
        self.expires.is_some_and(|at| at <= now)
    }

    pub(crate) fn is_due(&self, now: Timestamp) -> bool {
        self.refresh_token.is_some() && self.refresh_at.is_some_and(|at| at <= now)
    }
}

/// An OAuth client at one authorization server, for one resource.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Client {
    pub(crate) id: String,
    pub(crate) secret: Option<Secret>,
    /// The server takes the secret in the form, and not as HTTP Basic.
    pub(crate) secret_in_form: bool,
    pub(crate) token_endpoint: String,
    pub(crate) resource: String,
}
