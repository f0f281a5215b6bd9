//! The admin that a server's first start makes, whose token is shown exactly once.

use capability_core::store::{CellWrite, Expect};
use capability_core::{Error, Member, Paging};

use super::Admin;
use crate::Library;

/// A cell that exists from just before the organization is created until the token is shown.
const TOKEN_OWED: &str = "serve/token-owed";

impl Admin {
    /// The name of the member that [`create_first_admin`](Self::create_first_admin) adds.
    pub const FIRST_ADMIN: &str = "admin";

    /// Creates the organization with one admin, unless it exists. For the operator.
    ///
    /// A token is then owed to that admin, even across a crash. `ApiToken::show_first` in
    /// `capability-auth` makes it.
    pub async fn create_first_admin(&self) -> Result<(), Error> {
        self.require_operator()?;
        if self.library.store().head(self.caller.org()).await?.is_some() {
            return Ok(());
        }
        self.owe_first_token().await?;
        self.write(|tx| match tx.revision() {
            0 => tx.add_member(Member::new(Self::FIRST_ADMIN).admin()),
            _ => Ok(()),
        })
        .await
    }

    /// Whether this caller should make the first admin's token. It is true for one of several
    /// servers that start at once, and for none once members or tokens were set up by hand. For
    /// the operator.
    pub async fn claim_first_token(&self) -> Result<bool, Error> {
        self.require_operator()?;
        let keys = [TOKEN_OWED.to_owned()];
        let mut cells =
            self.library.store().cells(self.caller.org(), &keys, Library::now()).await?;
        let Some(owed) = cells.pop().flatten() else { return Ok(false) };
        let is_untouched = self.is_directory_untouched().await?;
        let claim = CellWrite::delete(TOKEN_OWED).expecting(Expect::Value(owed));
        Ok(self.write_cell(claim).await? && is_untouched)
    }

    /// Leaves the token to the next start, after a claim whose token could not be shown. For the
    /// operator.
    pub async fn owe_first_token(&self) -> Result<(), Error> {
        self.require_operator()?;
        self.write_cell(CellWrite::put(TOKEN_OWED, "yes")).await?;
        Ok(())
    }

    /// Whether the first admin is the only member, has no token, and was never edited or replaced.
    async fn is_directory_untouched(&self) -> Result<bool, Error> {
        let view = self.view().await?;
        let members = view.read().members(&Paging::first(2))?.items;
        let tokens = view.read().tokens(&Paging::first(1))?.items;
        if members != [Member::new(Self::FIRST_ADMIN).admin()] || !tokens.is_empty() {
            return Ok(false);
        }
        let log = self.library.log(&self.caller, &Paging::all()).await?.items;
        let label = format!("member:{}", Self::FIRST_ADMIN);
        let events = log.iter().flat_map(|commit| &commit.events);
        Ok(events.filter(|event| event.what == label).count() == 1)
    }

    async fn write_cell(&self, write: CellWrite) -> Result<bool, Error> {
        self.view().await?.principal().require_write()?;
        Ok(self.library.store().write_cells(self.caller.org(), &[write], Library::now()).await?)
    }
}
