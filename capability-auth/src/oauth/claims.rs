//! From the claims of a verified token to a caller.

use capability_rail::auth::{Denial, READ_SCOPE, WRITE_SCOPE};
use capability_rail::{Caller, OrgId, TeamId};
use serde::Deserialize;
use serde_json::{Map, Value};

/// The names of the claims that stand in for a directory.
///
/// A name is a claim of the token, or a path with dots into one, such as `realm_access.roles`. The
/// member's id is the token's `sub`. A change at the provider takes effect once the old token has
/// expired.
#[derive(Debug, Clone)]
pub struct TrustedClaims {
    org: String,
    teams: Option<String>,
    admin: Option<String>,
}

impl TrustedClaims {
    /// Requires a claim that names the endpoint's organization: a string, or a list that holds it.
    pub fn new(org_claim: impl Into<String>) -> Self {
        Self { org: org_claim.into(), teams: None, admin: None }
    }

    /// Reads teams from a claim: a string, or a list of them.
    #[must_use]
    pub fn teams(self, claim: impl Into<String>) -> Self {
        Self { teams: Some(claim.into()), ..self }
    }

    /// Makes an admin of whoever has this claim set to `true`.
    #[must_use]
    pub fn admin(self, claim: impl Into<String>) -> Self {
        Self { admin: Some(claim.into()), ..self }
    }
}

#[derive(Deserialize)]
pub(super) struct Claims(Map<String, Value>);

impl Claims {
    pub(super) fn caller(
        &self,
        issuer: &str,
        org: OrgId,
        trusted: Option<&TrustedClaims>,
    ) -> Result<Caller, Denial> {
        if self.is_id_token() {
            return Err(Denial::InvalidToken("This is an ID token. Send the access token."));
        }
        if self.get("cnf").is_some() {
            return Err(Denial::InvalidToken("A token bound to a key is no bearer token."));
        }
        let subject = self.text("sub").filter(|subject| !subject.is_empty());
        let subject = subject.ok_or(Denial::InvalidToken("The token names no subject."))?;
        let caller = match trusted {
            None => Caller::signed_in(org, issuer, subject, self.verified_email()),
            Some(names) if self.list(&names.org).any(|name| name == org.as_str()) => {
                let teams = names.teams.iter().flat_map(|name| self.list(name)).map(TeamId::from);
                let admin = names.admin.as_ref().is_some_and(|name| self.is_true(name));
                Caller::asserted(org, subject, teams, admin)
            }
            Some(_) => {
                return Err(Denial::InvalidToken("The token does not name this organization."));
            }
        };
        match (self.has_scope(READ_SCOPE), self.has_scope(WRITE_SCOPE)) {
            (true, true) => Ok(caller),
            (true, false) => Ok(caller.read_only()),
            (false, _) => Err(Denial::InsufficientScope),
        }
    }

    /// The audience check refuses most ID tokens, whose audience is a client. This finds the rest
    /// by their claims, since few providers mark access tokens with the `typ` of RFC 9068.
    fn is_id_token(&self) -> bool {
        let mut token_types = ["token_use", "typ"].iter().filter_map(|name| self.text(name));
        let has_scopes = self.get("scope").or(self.get("scp")).is_some();
        token_types.any(|kind| kind.eq_ignore_ascii_case("id"))
            || self.get("at_hash").or(self.get("c_hash")).is_some()
            || (self.get("nonce").is_some() && !has_scopes)
    }

    fn has_scope(&self, scope: &str) -> bool {
        self.list("scope")
            .chain(self.list("scp"))
            .flat_map(|scopes| scopes.split(' '))
            .any(|granted| granted == scope)
    }

    fn verified_email(&self) -> Option<String> {
        self.text("email").filter(|_| self.is_true("email_verified")).map(str::to_owned)
    }

    fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name).or_else(|| {
            let mut path = name.split('.');
            let first = self.0.get(path.next()?)?;
            path.try_fold(first, |value, key| value.get(key))
        })
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str()
    }

    /// Some providers write booleans as text.
    fn is_true(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| *value == true || *value == "true")
    }

    fn list(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        let items = match self.get(name) {
            Some(Value::Array(items)) => items.as_slice(),
            other => other.map(std::slice::from_ref).unwrap_or_default(),
        };
        items.iter().filter_map(Value::as_str)
    }
}
