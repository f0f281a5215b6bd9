//! Why a step of signing in was refused.

use capability_rail::Error;
use capability_rail::auth::Denial;

use crate::oauth::claims::GROUPS_LEFT_OUT;

/// A client's mistake, under the name that OAuth gives it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{description}")]
pub struct OAuthError {
    code: &'static str,
    description: String,
}

impl OAuthError {
    /// RFC 6749 allows a description only ASCII, without quotes and backslashes.
    pub(super) fn new(code: &'static str, description: impl AsRef<str>) -> Self {
        let allowed = |letter: &char| matches!(letter, ' '..='~') && !matches!(letter, '"' | '\\');
        Self { code, description: description.as_ref().chars().filter(allowed).collect() }
    }

    pub(super) fn invalid_request(description: impl AsRef<str>) -> Self {
        Self::new("invalid_request", description)
    }

    pub(super) fn invalid_client(description: impl AsRef<str>) -> Self {
        Self::new("invalid_client", description)
    }

    pub(super) fn invalid_grant(description: impl AsRef<str>) -> Self {
        Self::new("invalid_grant", description)
    }

    /// The `error` of the protocol, such as `invalid_grant`.
    pub fn code(&self) -> &'static str {
        self.code
    }

    pub(super) fn description(&self) -> &str {
        &self.description
    }
}

/// Why a step was refused. Its text is for the person in front of the browser.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SignInError {
    /// An agent's request is faulty, and the browser cannot safely be sent back to it.
    #[error(transparent)]
    Request(#[from] OAuthError),
    /// Another site's page sent the form.
    #[error("This form was sent from another site, so nothing was done.")]
    CrossSite,
    /// The link is spent, expired or made up, or its member or its maker is gone.
    #[error("This sign-in link has been used or has expired. Ask an admin for a new one.")]
    InvalidLink,
    /// The provider's answer has a `state` that this browser was not given.
    #[error("This sign-in did not start in this browser, or it took too long. Start again.")]
    InvalidState,
    /// The provider said no, with this error code.
    #[error("The identity provider refused the sign-in ({0}).")]
    ProviderRefused(String),
    /// The provider's answer does not prove who this is, for this reason.
    #[error("The identity provider's answer was not accepted. {0}")]
    InvalidIdToken(String),
    /// The provider cannot be reached, or answers with nonsense. The log has the cause.
    #[error("The identity provider cannot be reached. Try again shortly.")]
    ProviderUnavailable,
    /// The ID token only points to the groups that teams come from.
    #[error("{GROUPS_LEFT_OUT}")]
    GroupsLeftOut,
    /// Nobody has the subject, and the address cannot be trusted.
    #[error(
        "The identity provider has not verified the address {email}. Verify it there, or ask an \
         admin to set your subject to {subject}."
    )]
    #[non_exhaustive]
    UnverifiedEmail {
        /// The address that the person gave the provider.
        email: String,
        /// Their subject there.
        subject: String,
    },
    /// No organization admits the person.
    #[error(
        "You are signed in as {person}, who is not an active member here. Ask an admin to add you. \
         If you are a member who has signed in another way before, ask them to set your subject to \
         {subject}, or to clear it if it is that already."
    )]
    #[non_exhaustive]
    NotAMember {
        /// Their address, or else their subject.
        person: String,
        /// Their subject at the provider.
        subject: String,
    },
    /// The session does not open the organization that was asked for.
    #[error("You are not signed in as a member of that organization.")]
    OtherOrganization,
    /// The step belongs to a way of signing in that is not set up.
    #[error("This server does not offer that way to sign in.")]
    NotOffered,
    /// The host's authenticator could not say who this is.
    #[error("Your session cannot be checked right now. Try again shortly.")]
    HostUnavailable,
    /// The store failed.
    #[error("Signing in is not possible right now. Try again shortly.")]
    Library(#[source] Error),
}

impl SignInError {
    /// A stable name for the reason. For an agent's request it is that of OAuth.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Request(error) => error.code(),
            Self::CrossSite => "cross_site",
            Self::InvalidLink => "invalid_link",
            Self::InvalidState => "invalid_state",
            Self::ProviderRefused(_) => "provider_refused",
            Self::InvalidIdToken(_) => "invalid_id_token",
            Self::ProviderUnavailable => "provider_unavailable",
            Self::GroupsLeftOut => "groups_left_out",
            Self::UnverifiedEmail { .. } => "unverified_email",
            Self::NotAMember { .. } => "not_a_member",
            Self::OtherOrganization => "other_organization",
            Self::NotOffered => "not_offered",
            Self::HostUnavailable | Self::Library(_) => "temporarily_unavailable",
        }
    }

    /// The HTTP status to answer with.
    pub fn status(&self) -> u16 {
        match self {
            Self::Request(_) | Self::InvalidLink | Self::InvalidState | Self::InvalidIdToken(_) => {
                400
            }
            Self::CrossSite
            | Self::ProviderRefused(_)
            | Self::GroupsLeftOut
            | Self::UnverifiedEmail { .. }
            | Self::NotAMember { .. }
            | Self::OtherOrganization => 403,
            Self::NotOffered => 404,
            Self::ProviderUnavailable => 502,
            Self::HostUnavailable | Self::Library(_) => 503,
        }
    }
}

/// The person is not shown the store's own words, so those go to the log.
impl From<Error> for SignInError {
    fn from(error: Error) -> Self {
        tracing::error!(%error, "a step of signing in failed");
        Self::Library(error)
    }
}

/// A failure of the store is no reason for a client to drop its token.
pub(super) fn unavailable(error: Error) -> Denial {
    tracing::error!(%error, "a credential could not be checked");
    Denial::Unavailable
}
