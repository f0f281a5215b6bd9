//! The secret of an OAuth client that an admin has registered by hand.

use capability_rail::Auth;
use serde::{Deserialize, Serialize};

use crate::connection::credentials::{Account, Secret, Vault};
use crate::connection::error::{ConnectError, CredentialKind, OAuthProblem};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClientSecret {
    secret: Secret,
    /// The endpoint at which it was first used. It is never sent to another.
    token_endpoint: Option<String>,
}

fn cell(account: &Account) -> String {
    account.with_member(None).cell("client-secret")
}

pub(crate) async fn store(
    vault: &Vault,
    account: &Account,
    text: &str,
) -> Result<(), ConnectError> {
    let settings = &account.connection.settings;
    if settings.auth != Auth::OAuth || settings.client_id.is_none() {
        return Err(ConnectError::WrongAuth(CredentialKind::ClientSecret));
    }
    let secret = ClientSecret { secret: Secret::typed(text)?, token_endpoint: None };
    let write = vault.seal(&account.org, cell(account), &secret)?;
    vault.write(&account.org, &[write]).await?;
    Ok(())
}

/// The secret to send to this endpoint, if one is stored.
pub(super) async fn for_endpoint(
    vault: &Vault,
    account: &Account,
    token_endpoint: &str,
) -> Result<Option<Secret>, ConnectError> {
    let Some(mut stored) = vault.get::<ClientSecret>(&account.org, &cell(account)).await? else {
        return Ok(None);
    };
    match stored.value.token_endpoint.replace(token_endpoint.into()) {
        Some(first) if first == token_endpoint => {}
        Some(_) => return Err(ConnectError::OAuth(OAuthProblem::ServerChanged)),
        None => {
            let write = vault.seal(&account.org, cell(account), &stored.value)?;
            vault.write(&account.org, &[write.expecting(stored.unchanged)]).await?;
        }
    }
    Ok(Some(stored.value.secret))
}
