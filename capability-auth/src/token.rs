//! API tokens: `cap_<organization>.<256 random bits>`, both parts in base64url.

use std::fmt;

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use capability_rail::auth::{Authenticator, Denial, bearer_token};
use capability_rail::store::StoreError;
use capability_rail::{Caller, Digest, Error, Library, MemberId, TokenId};
use http::request::Parts;

pub(crate) const PREFIX: &str = "cap_";

/// A new API token. Only its digest is stored, so this is the one chance to read the secret.
#[derive(Clone)]
pub struct ApiToken {
    id: TokenId,
    secret: String,
}

impl ApiToken {
    /// Makes a token for a member of the admin's organization.
    ///
    /// # Errors
    ///
    /// If the caller is no admin, the member is not in the directory, or the store fails.
    pub async fn create(
        library: &Library,
        admin: &Caller,
        member: impl Into<MemberId>,
    ) -> Result<Self, Error> {
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(|cause| StoreError::unavailable(cause.to_string()))?;
        let org = URL_SAFE_NO_PAD.encode(admin.org().as_str());
        let secret = format!("{PREFIX}{org}.{}", URL_SAFE_NO_PAD.encode(random));
        let member = member.into();
        let digest = Digest::of(&secret);
        let id = library.write(admin, |tx| tx.add_token(&member, digest)).await?;
        Ok(Self { id, secret })
    }

    /// Names the token in lists and revocations.
    pub fn id(&self) -> &TokenId {
        &self.id
    }

    /// What a client sends as its bearer token.
    pub fn secret(&self) -> &str {
        &self.secret
    }
}

impl fmt::Debug for ApiToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ApiToken").field("id", &self.id).finish_non_exhaustive()
    }
}

/// Accepts the tokens that [`ApiToken::create`] makes, of any organization.
///
/// It keeps nothing. The token is looked up in the request's own view, so a revocation takes
/// effect on the next request.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct ApiTokens;

impl ApiTokens {
    /// The authenticator.
    pub fn new() -> Self {
        Self
    }

    /// The caller that a secret stands for, if it has a token's form. Opening a view checks it.
    pub fn caller(secret: &str) -> Option<Caller> {
        let (org, _) = secret.strip_prefix(PREFIX)?.split_once('.')?;
        let org = String::from_utf8(URL_SAFE_NO_PAD.decode(org).ok()?).ok()?;
        is_org_name(&org).then(|| Caller::token(org, Digest::of(secret)))
    }
}

/// Whether an organization could have this name. A store may fail on a lookup of any other.
pub(crate) fn is_org_name(name: &str) -> bool {
    !name.trim().is_empty()
        && name.len() <= capability_rail::MAX_ID_BYTES
        && !name.contains(char::is_control)
}

#[async_trait]
impl Authenticator for ApiTokens {
    async fn authenticate(&self, request: &Parts) -> Result<Caller, Denial> {
        Self::caller(bearer_token(request).ok_or(Denial::NoCredentials)?)
            .ok_or(Denial::InvalidToken("This is not an API token. Ask an admin for one."))
    }
}
