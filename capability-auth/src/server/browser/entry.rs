//! The ways in: the sign-in page, one-time links, and the round trip to the provider.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use capability_rail::{Caller, Library, OrgId, View};
use http::request::Parts;
use serde::Deserialize;

use super::cookies::{self, Cookies, NEXT, SIGN_IN_TIME};
use super::session::{Proof, Vouched};
use super::step::{Redirect, Step};
use crate::server::cells::Stored;
use crate::server::error::SignInError;
use crate::server::handle::random;
use crate::server::link::Link;
use crate::server::params::Params;
use crate::server::paths;
use crate::server::provider::{Attempt, Provider};
use crate::server::sign_in::SignIn;

/// The cookies of attempts that were given up pile up for this long.
const ATTEMPT_TIME: Duration = Duration::from_secs(15 * 60);

/// The page for a browser that has no session. Beside the provider, offer a [`LinkForm`] to paste a
/// link into.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SignInPage {
    /// The provider, if there is one.
    pub provider: Option<ProviderButton>,
    /// Whether an agent's authorization waits for this sign-in.
    pub for_agent: bool,
}

/// A plain link that starts signing in at the provider.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ProviderButton {
    /// The provider's host.
    pub name: String,
    /// The link's address.
    pub url: String,
}

/// The page that a link opens, with one [`LinkForm`].
#[derive(Clone)]
#[non_exhaustive]
pub struct LinkPage {
    /// The organization that the link opens.
    pub organization: OrgId,
    /// The name of the member whom it signs in.
    pub member: String,
    /// The value of the form's field `token`.
    pub token: String,
}

/// The form that spends a link.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct LinkForm {
    /// The link's token, or the whole link.
    pub token: String,
}

impl SignIn {
    /// Offers the ways to sign in, or sends a browser that has a session on to `next`.
    pub async fn sign_in_page(&self, request: &Parts) -> Result<Step<SignInPage>, SignInError> {
        let site = &self.0.site;
        let next = site.next(Params::of_query(request)?.get("next"));
        if self.visitor(request).await?.member.is_some() {
            return Ok(Step::go_to(next));
        }
        if !self.has_own_sessions() {
            return Ok(Step::go_to(self.sign_in_url(&next)));
        }
        // The whole URL, so that the attempt's cookie is set for the host that the provider answers.
        let provider = self.0.provider.as_ref().map(|provider| ProviderButton {
            name: provider.name.clone(),
            url: site.origin() + &site.page_then(paths::PROVIDER, &next),
        });
        let for_agent = next.starts_with(&site.page(paths::AUTHORIZE));
        let mut cookies = Cookies::default();
        // A look at the first page must not make the browser forget an agent that waits.
        if next != site.page("/") {
            cookies = cookies.set(site, NEXT, &next, SIGN_IN_TIME);
        }
        Ok(Step::Show(SignInPage { provider, for_agent }, cookies))
    }

    /// Shows whom a link signs in. It spends nothing, so a mail scanner may open it.
    pub async fn link_page(&self, request: &Parts) -> Result<Step<LinkPage>, SignInError> {
        let params = Params::of_query(request)?;
        let token = params.get("token").unwrap_or_default();
        let (_, view) = self.open_link(token).await?;
        let who = view.principal();
        let member = who.member.as_ref().map(ToString::to_string).unwrap_or_default();
        Ok(Step::show(LinkPage { organization: who.org.clone(), member, token: token.into() }))
    }

    /// Spends a link and begins a session. The browser goes on to the page that it was last kept
    /// from, such as an agent's consent.
    pub async fn use_link(
        &self,
        request: &Parts,
        form: &LinkForm,
    ) -> Result<Redirect, SignInError> {
        let site = &self.0.site;
        site.refuse_cross_site(request)?;
        let (link, view) = self.open_link(&form.token).await?;
        if !link.take(&self.0.library).await? {
            return Err(SignInError::InvalidLink);
        }
        let next = site.next(cookies::get(site, request, NEXT).as_deref());
        let proof = Proof::Link { made_by: link.record.made_by };
        Ok(Redirect::to(next).with(self.begin_session(request, &view, proof).await?))
    }

    async fn open_link(&self, token: &str) -> Result<(Stored<Link>, View), SignInError> {
        self.require_own_sessions()?;
        let library = &self.0.library;
        let handle = Link::handle(token).ok_or(SignInError::InvalidLink)?;
        let link = Stored::<Link>::read(library, &handle).await?.ok_or(SignInError::InvalidLink)?;
        let caller = Caller::returning(handle.org(), link.record.membership);
        let view = self.admitted(&caller).await?.filter(|view| link.record.is_backed_in(view));
        Ok((link, view.ok_or(SignInError::InvalidLink)?))
    }

    /// Sends the browser to the provider. Only a cookie remembers it.
    pub async fn start_provider(&self, request: &Parts) -> Result<Redirect, SignInError> {
        let site = &self.0.site;
        let provider = self.provider()?;
        let next = site.next(Params::of_query(request)?.get("next"));
        let secret = random()?;
        let attempt = self.attempt(&secret);
        let name = attempt_cookie(&attempt.state());
        let cookies =
            Cookies::default().set(site, &name, &format!("{secret}.{next}"), ATTEMPT_TIME);
        Ok(Redirect::to(provider.authorization_url(&attempt).await?)
            .with(cookies.remove(site, NEXT)))
    }

    /// Takes the provider's answer, and begins a session. A person in several organizations is sent
    /// to choose one.
    pub async fn finish_provider(&self, request: &Parts) -> Result<Redirect, SignInError> {
        let site = &self.0.site;
        let provider = self.provider()?;
        let answer = Params::of_query(request)?;
        let state = answer.get("state").unwrap_or_default();
        let name = attempt_cookie(state);
        let cookie = cookies::get(site, request, &name).unwrap_or_default();
        let (secret, next) = cookie.split_once('.').ok_or(SignInError::InvalidState)?;
        let attempt = self.attempt(secret);
        if attempt.state() != state {
            return Err(SignInError::InvalidState);
        }
        let (person, groups) = provider.identify(&attempt, &answer).await?;
        let until = Library::now().plus(self.0.lifetimes.provider_session);
        let vouched = Vouched { person, groups, entered: BTreeSet::new(), until };
        let (next, cookies) = self.admit(request, vouched, site.next(Some(next))).await?;
        Ok(Redirect::to(next).with(cookies.remove(site, &name)))
    }

    fn provider(&self) -> Result<&Provider, SignInError> {
        self.require_own_sessions()?;
        self.0.provider.as_ref().ok_or(SignInError::NotOffered)
    }

    fn attempt<'a>(&self, secret: &'a str) -> Attempt<'a> {
        Attempt { secret, redirect_uri: format!("{}{}", self.pages_url(), paths::CALLBACK) }
    }
}

/// One for each attempt, so that two agents can sign in at once.
fn attempt_cookie(state: &str) -> String {
    format!("attempt-{}", state.chars().take(8).collect::<String>())
}

impl fmt::Debug for LinkPage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LinkPage").field("member", &self.member).finish_non_exhaustive()
    }
}

impl fmt::Debug for LinkForm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LinkForm").finish_non_exhaustive()
    }
}
