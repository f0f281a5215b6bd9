//! From a person whom the provider vouches for to a member of one organization.

use capability_rail::{Digest, Error, Member, OrgId, View};
use http::request::Parts;
use serde::Deserialize;

use super::cookies::Cookies;
use super::session::{Proof, Session, Vouched};
use super::step::{Redirect, Step};
use super::teams;
use crate::server::error::SignInError;
use crate::server::handle::{Handle, Holder};
use crate::server::params::Params;
use crate::server::paths;
use crate::server::provider::Person;
use crate::server::sign_in::SignIn;

/// The choice of organization, with an [`OrganizationForm`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct OrganizationsPage {
    /// The person's address, or else their subject.
    pub person: String,
    /// Those that admit them.
    pub organizations: Vec<OrgId>,
    /// The one that they are signed in to.
    pub current: Option<OrgId>,
    /// The value of the form's field `next`.
    pub next: String,
}

/// The form that chooses an organization.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct OrganizationForm {
    /// The choice.
    pub organization: String,
    /// From the page.
    pub next: String,
}

impl SignIn {
    /// Whether the browser signed in at the provider, and so may open another organization.
    pub async fn can_switch_organization(&self, request: &Parts) -> bool {
        let session = self.session(request).await.ok().flatten();
        session.is_some_and(|session| session.record.vouched.is_some())
    }

    /// Lists the organizations of a person who signed in at the provider.
    pub async fn organizations_page(
        &self,
        request: &Parts,
    ) -> Result<Step<OrganizationsPage>, SignInError> {
        let next = self.0.site.next(Params::of_query(request)?.get("next"));
        let visitor = self.visitor(request).await?;
        let current = visitor.member.map(|(caller, _)| caller.org().clone());
        let Some(Vouched { person, .. }) = visitor.vouched else {
            return Ok(Step::go_to(if current.is_some() { next } else { self.sign_in_url(&next) }));
        };
        let organizations = self.organizations_of(&person).await?;
        let person = person.name().to_owned();
        Ok(Step::show(OrganizationsPage { person, organizations, current, next }))
    }

    /// Moves the session to an organization of that list.
    pub async fn choose_organization(
        &self,
        request: &Parts,
        form: &OrganizationForm,
    ) -> Result<Redirect, SignInError> {
        self.0.site.refuse_cross_site(request)?;
        let next = self.0.site.next(Some(&form.next));
        let visitor = self.visitor(request).await?;
        let vouched = match (visitor.vouched, visitor.member) {
            (Some(vouched), _) => vouched,
            (None, Some(_)) => return Err(SignInError::OtherOrganization),
            (None, None) => return Ok(Redirect::to(self.sign_in_url(&next))),
        };
        let view = self.enter(&vouched, &form.organization.as_str().into()).await?;
        let cookies = self.begin_session(request, &view, Proof::Provider(vouched)).await?;
        Ok(Redirect::to(next).with(cookies))
    }

    /// Begins a session, and says where to go on to.
    pub(super) async fn admit(
        &self,
        request: &Parts,
        vouched: Vouched,
        next: String,
    ) -> Result<(String, Cookies), SignInError> {
        let person = &vouched.person;
        let organizations = self.organizations_of(person).await?;
        match organizations.as_slice() {
            [] => {
                self.record_refusal(person).await?;
                Err(stranger(person))
            }
            [only] => {
                let view = self.enter(&vouched, only).await?;
                Ok((next, self.begin_session(request, &view, Proof::Provider(vouched)).await?))
            }
            _ => {
                let id = Digest::of_parts([&person.issuer, &person.subject]);
                let handle = Handle::new(Holder::new(&OrgId::server(), id.as_bytes()))?;
                let session = Session { membership: None, vouched: Some(vouched) };
                let cookies = self.store_session(request, &handle, &session).await?;
                // An agent's URL may name the organization, so its page decides whether to ask.
                if next.starts_with(&self.0.site.page(paths::AUTHORIZE)) {
                    return Ok((next, cookies));
                }
                Ok((self.0.site.page_then(paths::ORGANIZATIONS, &next), cookies))
            }
        }
    }

    /// Tells the activity log of each organization in which the person is a suspended member.
    async fn record_refusal(&self, person: &Person) -> Result<(), Error> {
        let library = &self.0.library;
        let as_stored = serde_json::Value::from(person.subject.as_str()).to_string();
        for org in library.store().organizations_mentioning("member", &as_stored).await? {
            library.record_denial(&person.caller(&org)).await;
        }
        Ok(())
    }

    /// The member whom the person would [enter](Self::enter) as. It binds nobody.
    pub(super) async fn member_in(
        &self,
        person: &Person,
        org: &OrgId,
    ) -> Result<Member, SignInError> {
        if !crate::token::is_org_name(org.as_str()) {
            return Err(SignInError::OtherOrganization);
        }
        let caller = person.caller(org);
        let member = self.0.library.member_signing_in(&caller).await.map_err(Error::from)?;
        if member.is_none() {
            self.0.library.record_denial(&caller).await;
        }
        member.ok_or(SignInError::OtherOrganization)
    }

    /// Binds the person to their member if this is the first time, and sets their teams.
    pub(super) async fn enter(&self, vouched: &Vouched, org: &OrgId) -> Result<View, SignInError> {
        self.member_in(&vouched.person, org).await?;
        let view = self.admitted(&vouched.person.caller(org)).await?;
        let view = view.ok_or(SignInError::OtherOrganization)?;
        if let Some(groups) = &vouched.groups
            && !vouched.entered.contains(org)
        {
            teams::replace(&view, groups).await?;
        }
        Ok(view)
    }

    pub(super) async fn organizations_of(&self, person: &Person) -> Result<Vec<OrgId>, Error> {
        let email = person.verified_email.as_deref();
        self.0.library.organizations_of(&person.issuer, &person.subject, email).await
    }
}

/// It reads the same whether or not a member has the address.
fn stranger(person: &Person) -> SignInError {
    let subject = person.subject.clone();
    let error = match (&person.verified_email, &person.claimed_email) {
        (None, Some(email)) => SignInError::UnverifiedEmail { email: email.clone(), subject },
        _ => SignInError::NotAMember { person: person.name().into(), subject },
    };
    tracing::info!(subject = person.subject, reason = error.code(), "a sign-in was refused");
    error
}
