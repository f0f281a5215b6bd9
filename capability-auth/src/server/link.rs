//! One-time sign-in links.

use capability_rail::admin::Admin;
use capability_rail::internal::SavedCaller;
use capability_rail::store::CellWrite;
use capability_rail::{
    Actor, Caller, Error, Library, MemberId, Membership, OrgId, Timestamp, View,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cells::{Record, Stored};
use super::handle::{Handle, Holder};
use super::paths;
use super::sign_in::{DAY, SignIn};

const PREFIX: &str = "capl_";
const MAX_DAYS: u32 = 30;
/// A cell of the server-wide scope.
const PAGES_URL: &str = "sign-in/pages-url";

/// The request of [`SignInLink::create`].
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct CreateLink {
    /// The name of the member whom it signs in.
    pub member: String,
    /// How long it can be used: a span such as `12h` or `7d`, or a time. A day by default, and at
    /// most 30.
    pub expires: Option<String>,
}

impl CreateLink {
    /// A link that lasts a day.
    pub fn new(member: impl Into<String>) -> Self {
        Self { member: member.into(), expires: None }
    }
}

/// A link that signs one member in to one organization, once. Only its digest is stored.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SignInLink {
    /// What to send to the member. It is a secret.
    pub url: String,
    /// When it stops working.
    pub expires_at: Timestamp,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Link {
    pub(super) membership: Membership,
    /// For the activity log, since whoever made a link could use it themselves.
    pub(super) made_by: Actor,
    maker: SavedCaller,
}

impl Record for Link {
    const KIND: &str = "link";
    const MAX_PER_HOLDER: usize = 20;
}

impl Link {
    /// Whether whoever made it is still an admin, and has not been suspended since.
    pub(super) fn is_backed_in(&self, view: &View) -> bool {
        let maker = self.maker.restore(&view.principal().org).resolve(view.catalog());
        maker.is_ok_and(|maker| maker.admin && maker.uid == self.made_by.id)
    }

    /// Reads a link's token, or the whole link as a person pastes it.
    pub(super) fn handle(text: &str) -> Option<Handle> {
        let token = text.split_once("?token=").map_or(text, |(_, token)| token);
        let token = token.trim().split(['&', '#']).next()?;
        Handle::parse(token.strip_prefix(PREFIX)?)
    }
}

impl SignInLink {
    /// Makes a link to the pages at [`pages_url`](SignIn::pages_url). For admins. It works only
    /// while they are one.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] for a member who is not in the directory, and [`Error::Invalid`] for one
    /// who is suspended or a lifetime that is out of range.
    pub async fn create(
        admin: &Admin,
        pages_url: &str,
        request: &CreateLink,
    ) -> Result<Self, Error> {
        let view = admin.library().view(admin.caller()).await?;
        view.principal().require_admin()?;
        view.principal().require_write()?;
        let member = view.read().member(&MemberId::from(request.member.as_str()))?;
        if member.suspended {
            return Err(Error::invalid("member", "they are suspended; resume them first"));
        }
        let now = Library::now();
        let asked = now.parse_later(request.expires.as_deref().unwrap_or("1d"));
        let Some(expires_at) = asked.filter(|at| now < *at && *at <= now.plus(MAX_DAYS * DAY))
        else {
            let problem = format!("give a span such as 12h or 7d, of at most {MAX_DAYS} days");
            return Err(Error::invalid("expires", problem));
        };
        let handle = Handle::new(Holder::new(admin.caller().org(), member.uid().as_bytes()))?;
        let who = view.principal();
        let listed = who.membership().map(|membership| Caller::returning(&who.org, membership));
        let maker = SavedCaller::of(listed.as_ref().unwrap_or(admin.caller()));
        let link = Link { membership: member.membership(), made_by: who.actor(), maker };
        Stored::create(admin.library(), &handle, &link, expires_at).await?;
        let pages_url = pages_url.trim_end_matches('/');
        Ok(Self { url: format!("{pages_url}{}?token={PREFIX}{handle}", paths::LINK), expires_at })
    }

    /// The pages' URL that a server last [announced](SignIn::announce), for a process that makes
    /// links and serves none.
    pub async fn announced_pages_url(library: &Library) -> Result<Option<String>, Error> {
        let keys = [PAGES_URL.to_owned()];
        let mut cells = library.store().cells(&OrgId::server(), &keys, Library::now()).await?;
        Ok(cells.pop().flatten().and_then(|bytes| String::from_utf8(bytes).ok()))
    }
}

impl SignIn {
    /// Leaves the pages' URL in the store, for [`SignInLink::announced_pages_url`].
    pub async fn announce(&self) -> Result<(), Error> {
        let writes = [CellWrite::put(PAGES_URL, self.pages_url())];
        self.0.library.store().write_cells(&OrgId::server(), &writes, Library::now()).await?;
        Ok(())
    }
}

impl std::fmt::Debug for SignInLink {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SignInLink").field("expires_at", &self.expires_at).finish_non_exhaustive()
    }
}
