//! Replaces access tokens under a lease, so that racing replicas spend a refresh token once.

use std::sync::Arc;
use std::time::Duration;

use capability_rail::store::{CellWrite, Expect};
use tokio::time::{Instant, sleep};

use super::token;
use crate::ConnectError;
use crate::mcp::Shared;
use crate::mcp::secrets::{Credential, Grant, Holder, Proof, Secret, Stored, now};
use crate::mcp::upstream::Fault;

/// Twice the longest token request, so that a lease runs out only when its holder has died.
const LEASE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(50);
const SAVE_ATTEMPTS: u32 = 6;

/// The codes that mean a grant will never work again. The last is GitHub's.
const DEAD: [&str; 4] =
    ["invalid_grant", "invalid_client", "unauthorized_client", "bad_refresh_token"];

impl Shared {
    /// The secret to send now. `refused` is one that the server has just turned down.
    pub(in crate::mcp) async fn secret_to_send(
        self: &Arc<Self>,
        holder: &Holder,
        credential: &Credential,
        refused: Option<&Secret>,
    ) -> Result<Secret, Fault> {
        let grant = match &credential.proof {
            Proof::Key(key) if refused.is_none() => return Ok(key.clone()),
            Proof::Grant(grant) if !credential.is_dead(now()) => grant,
            _ => return Err(Fault::Unauthorized),
        };
        if refused.is_none() && !grant.is_due(now()) {
            return Ok(grant.access_token.clone());
        }
        let (shared, holder, id) = (self.clone(), holder.clone(), credential.id);
        let old = refused.unwrap_or(&grant.access_token).clone();
        let running = self.refreshes.clone().read_owned().await;
        // In a task of its own: a cancelled request must not lose a token that has been rotated.
        let task = tokio::spawn(async move {
            let _running = running;
            shared.replace(&holder, id, &old).await
        });
        match task.await.unwrap_or(Err(Fault::Closed)) {
            Err(Fault::Refresh(_)) if refused.is_none() && !grant.has_expired(now()) => {
                Ok(grant.access_token.clone())
            }
            outcome => outcome,
        }
    }

    async fn replace(&self, holder: &Holder, id: u64, old: &Secret) -> Result<Secret, Fault> {
        let (cell, give_up) = (holder.cell("lease"), Instant::now() + LEASE + POLL * 4);
        let mark = getrandom::u64().map_err(|_| ConnectError::Entropy)?.to_le_bytes();
        loop {
            let Stored { value: grant, unchanged } = self.grant(holder, id).await?;
            let Some(refresh_token) = grant.refresh_token.clone() else {
                return Err(Fault::Unauthorized);
            };
            if grant.access_token != *old && !grant.has_expired(now()) {
                return Ok(grant.access_token);
            }
            // Rewriting the credential as it is makes the lease conditional on its being current.
            let Expect::Value(sealed) = &unchanged else { return Err(Fault::Closed) };
            let take = [
                CellWrite::put(&cell, mark).expecting(Expect::Absent).expiring(now().plus(LEASE)),
                CellWrite::put(holder.credential_cell(), sealed.clone()).expecting(unchanged),
            ];
            if self.vault.write(&holder.org, &take).await.map_err(ConnectError::from)? {
                let outcome = self.spend(holder, id, grant, refresh_token).await;
                let release = CellWrite::delete(cell).expecting(Expect::Value(mark.into()));
                // A lease that cannot be released runs out.
                let _ = self.vault.write(&holder.org, &[release]).await;
                return outcome;
            }
            if Instant::now() > give_up {
                return Err(Fault::Refresh("another replica is still refreshing it".into()));
            }
            sleep(POLL).await;
        }
    }

    async fn spend(
        &self,
        holder: &Holder,
        id: u64,
        Grant { mut client, .. }: Grant,
        refresh_token: Secret,
    ) -> Result<Secret, Fault> {
        if !holder.is_live(&self.vault.library).await {
            return Err(Fault::Closed);
        }
        if holder.connection.settings.client_id.as_ref() == Some(&client.id) {
            client.secret = self.client_secret(holder, &client.token_endpoint).await?;
        }
        let fields = [("grant_type", "refresh_token"), ("refresh_token", &refresh_token.0)];
        let answer = token::request(&self.network, client, &fields).await;
        let outcome = if answer.is_ok() { "ok" } else { "failed" };
        metrics::counter!("capability_upstream_refreshes_total", "outcome" => outcome).increment(1);
        match answer {
            Ok(mut grant) => {
                grant.refresh_token.get_or_insert(refresh_token);
                let token = grant.access_token.clone();
                self.save(holder, &Credential { id, proof: Proof::Grant(grant.into()) }).await?;
                Ok(token)
            }
            Err(ConnectError::Denied(code)) if DEAD.contains(&code.as_str()) => {
                self.save(holder, &Credential { id, proof: Proof::Revoked }).await?;
                Err(Fault::Unauthorized)
            }
            Err(error) => Err(error.into()),
        }
    }

    /// The new refresh token exists nowhere else, so this outlasts a short outage of the store. It
    /// never brings back a credential that was removed or replaced meanwhile.
    async fn save(&self, holder: &Holder, credential: &Credential) -> Result<(), Fault> {
        let mut fault = Fault::Store;
        for attempt in 0..SAVE_ATTEMPTS {
            let written = async {
                let current = self.grant(holder, credential.id).await?;
                let write = self.vault.seal(&holder.org, holder.credential_cell(), credential)?;
                let writes = [write.expecting(current.unchanged)];
                Ok(self.vault.write(&holder.org, &writes).await.map_err(ConnectError::from)?)
            };
            match written.await {
                Ok(true) => return Ok(()),
                Ok(false) | Err(Fault::Store) => sleep(POLL * (1 << attempt)).await,
                Err(other) => {
                    fault = other;
                    break;
                }
            }
        }
        Err(fault)
    }

    async fn grant(&self, holder: &Holder, id: u64) -> Result<Stored<Grant>, Fault> {
        match self.vault.get::<Credential>(&holder.org, &holder.credential_cell()).await? {
            Some(Stored {
                value: Credential { id: found, proof: Proof::Grant(grant) },
                unchanged,
            }) if found == id => Ok(Stored { value: *grant, unchanged }),
            _ => Err(Fault::Unauthorized),
        }
    }
}
