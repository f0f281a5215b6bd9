//! The authorization endpoint: showing what an agent asks for, and taking the member's answer.

use capability_rail::{Activity, Caller, OrgId, Principal};
use http::request::Parts;
use serde::Deserialize;

use super::cookies::{self, SESSION};
use super::session::{Visitor, Vouched};
use super::step::{Redirect, Step};
use crate::oauth::urls::is_loopback;
use crate::server::agents::ClientInfo;
use crate::server::agents::grant::Grantor;
use crate::server::agents::redirect_uri::shown_host;
use crate::server::agents::request::{AuthorizationRequest, Recipient, Terms};
use crate::server::error::{OAuthError, SignInError};
use crate::server::handle::derive;
use crate::server::params::Params;
use crate::server::paths;
use crate::server::sign_in::SignIn;

/// The parameter that ties a form to the request, the member and the session that it was shown for.
const SEAL: &str = "seal";

/// What a member is asked to allow, with a [`ConsentForm`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ConsentPage {
    /// The agent's program.
    pub client: ClientInfo,
    /// Where the browser will be sent back to.
    pub redirect_uri: String,
    /// The part of that which must be shown.
    pub redirect_host: String,
    /// Whether that is a program on the member's computer, where any program can claim any name.
    pub is_local: bool,
    /// The one organization that the agent will reach.
    pub organization: OrgId,
    /// The name of the member whom it will act as.
    pub member: String,
    /// False if it would be read-only whatever the member chose.
    pub asks_to_write: bool,
    /// The page that chooses another organization, if the member has one.
    pub switch_url: Option<String>,
    /// The value of the form's field `request`.
    pub request: String,
}

/// The member's answer.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct ConsentForm {
    /// From the page.
    pub request: String,
    /// The button that was pressed.
    pub decision: Decision,
    /// How much is allowed.
    pub access: AgentAccess,
}

/// `allow` or `deny`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// The agent gets its code.
    Allow,
    /// The agent gets `access_denied`.
    #[default]
    Deny,
}

/// `full` or `read_only`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentAccess {
    /// All that the agent asked for.
    #[default]
    Full,
    /// Searches, instructions and operations that change nothing.
    ReadOnly,
}

/// A sound request, and the member who is to answer it.
struct Question {
    recipient: Recipient,
    terms: Terms,
    grantor: Grantor,
    vouched: Option<Vouched>,
    seal: String,
}

impl SignIn {
    /// Checks an agent's request, and asks the member about it once they are signed in.
    pub async fn authorize(&self, request: &Parts) -> Result<Step<ConsentPage>, SignInError> {
        let params = Params::of_query(request)?;
        let asked = AuthorizationRequest::new(self, &params)?;
        let Question { recipient, terms, grantor, vouched, seal } =
            match self.question(request, &asked).await? {
                Step::Show(question, _) => question,
                Step::Redirect(redirect) => return Ok(Step::Redirect(redirect)),
            };
        let has_choice = match vouched.filter(|_| terms.org.is_none()) {
            Some(vouched) => self.organizations_of(&vouched.person).await?.len() > 1,
            None => false,
        };
        Ok(Step::show(ConsentPage {
            client: recipient.client.info,
            redirect_host: shown_host(&recipient.url),
            is_local: recipient.url.scheme() != "https",
            redirect_uri: recipient.url.into(),
            organization: grantor.caller.org().clone(),
            member: grantor.member.to_string(),
            asks_to_write: terms.asks_to_write && !grantor.read_only,
            switch_url: has_choice
                .then(|| self.0.site.page_then(paths::ORGANIZATIONS, &asked.page)),
            request: format!("{}&{SEAL}={seal}", asked.query),
        }))
    }

    /// Takes the member's answer, and sends the browser back to the agent. If the session has
    /// changed since the page was shown, the question is asked again.
    pub async fn consent(
        &self,
        request: &Parts,
        form: &ConsentForm,
    ) -> Result<Redirect, SignInError> {
        self.0.site.refuse_cross_site(request)?;
        let params = Params::parse(form.request.as_bytes())?;
        let asked = AuthorizationRequest::new(self, &params)?;
        let Question { recipient, terms, mut grantor, vouched, seal } =
            match self.question(request, &asked).await? {
                Step::Show(question, _) => question,
                Step::Redirect(redirect) => return Ok(redirect),
            };
        if params.get(SEAL) != Some(seal.as_str()) {
            return Ok(Redirect::to(asked.page));
        }
        if form.decision == Decision::Deny {
            let denied = OAuthError::new("access_denied", "The member did not allow it.");
            let view = self.0.library.view(&grantor.caller).await?;
            let sign_in = Activity::sign_in(view.principal()).client(&recipient.client.info.name);
            self.0.library.record(sign_in.refused(denied.code()));
            return Ok(Redirect::to(asked.answer(&recipient, Err(&denied))));
        }
        // Only now is the person bound in an organization that the agent named, and given its teams.
        let org = grantor.caller.org();
        if let Some(vouched) = vouched.filter(|vouched| !vouched.entered.contains(org)) {
            if self.enter(&vouched, org).await?.principal().uid != Some(grantor.uid) {
                return Ok(Redirect::to(asked.page));
            }
            self.note_entry(request, org).await?;
        }
        grantor.read_only |= form.access == AgentAccess::ReadOnly;
        let code = self.issue_code(grantor, &recipient, terms).await?;
        Ok(Redirect::to(asked.answer(&recipient, Ok(&code))))
    }

    async fn question(
        &self,
        request: &Parts,
        asked: &AuthorizationRequest<'_>,
    ) -> Result<Step<Question>, SignInError> {
        if !self.serves_agents() {
            return Err(SignInError::NotOffered);
        }
        let visitor = self.visitor(request).await?;
        let is_stranger = visitor.member.is_none() && visitor.vouched.is_none();
        // A stranger cannot make this server fetch anything.
        if is_stranger && asked.document_url().is_some() {
            return Ok(Step::go_to(self.sign_in_url(&asked.page)));
        }
        let recipient = asked.recipient().await?;
        let terms = match asked.terms() {
            Ok(terms) => terms,
            // Anyone can register an address, so this would be an open redirector (RFC 9700, 4.11.2).
            Err(error) if is_stranger && !is_loopback(&recipient.url) => return Err(error.into()),
            Err(error) => return Ok(Step::go_to(asked.answer(&recipient, Err(&error)))),
        };
        let Some(grantor) = self.grantor(&visitor, terms.org.as_ref()).await? else {
            return Ok(Step::go_to(match visitor.vouched {
                Some(_) => self.0.site.page_then(paths::ORGANIZATIONS, &asked.page),
                None => self.sign_in_url(&asked.page),
            }));
        };
        let session = cookies::get(&self.0.site, request, SESSION).unwrap_or_default();
        let uid = grantor.uid.to_string();
        let seal = derive(&[SEAL, &session, grantor.caller.org().as_str(), &uid, &asked.query]);
        Ok(Step::show(Question { recipient, terms, grantor, vouched: visitor.vouched, seal }))
    }

    /// The visitor as a member of the organization that the agent names, or else of their session's.
    async fn grantor(
        &self,
        visitor: &Visitor,
        org: Option<&OrgId>,
    ) -> Result<Option<Grantor>, SignInError> {
        let (caller, who) = match (&visitor.member, &visitor.vouched, org) {
            (Some((caller, view)), _, _) if org.is_none_or(|org| org == caller.org()) => {
                (caller.clone(), view.principal().clone())
            }
            (_, Some(vouched), Some(org)) => {
                let member = self.member_in(&vouched.person, org).await?;
                (vouched.person.caller(org), Principal::of_member(org, &member))
            }
            (Some(_), _, _) => return Err(SignInError::OtherOrganization),
            (None, _, _) => return Ok(None),
        };
        let (Some(uid), Some(member)) = (who.uid, who.member.clone()) else {
            return Err(SignInError::OtherOrganization);
        };
        // A listed member is saved by their lasting id, and a host's own user as they were asserted.
        let caller = match who.membership() {
            Some(membership) => Caller::returning(&who.org, membership),
            None => caller,
        };
        let is_from_provider = visitor.vouched.is_some();
        Ok(Some(Grantor { caller, uid, member, read_only: who.read_only, is_from_provider }))
    }
}
