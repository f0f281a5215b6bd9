//! The OAuth client: finding the authorization server, signing in, and keeping tokens fresh.

mod discovery;
mod refresh;
mod sign_in;
mod token;

use serde::{Deserialize, Serialize};

use super::secrets::{Holder, Secret};

/// The secret of a registered client.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ClientSecret {
    pub(super) secret: Secret,
    /// The one endpoint that may be shown it, fixed at its first use.
    pub(super) token_endpoint: Option<String>,
}

impl ClientSecret {
    pub(super) fn cell(holder: &Holder) -> String {
        holder.with_member(None).cell("client-secret")
    }
}

/// An OAuth error code, cut down to what the grammar allows and a page can safely show.
fn error_code(text: &str) -> String {
    text.chars().filter(|c| c.is_ascii_alphanumeric() || "_-. ".contains(*c)).take(64).collect()
}
