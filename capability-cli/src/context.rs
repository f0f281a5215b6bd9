//! The options that every command shares: which database, which organization, and as whom.

use anyhow::{Result, anyhow};
use capability_rail::store::MemoryStore;
use capability_rail::{Caller, Error, Library, LibraryBuilder, Transaction, View};

use crate::database::Database;
use crate::output::note;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Context {
    /// A SQLite file or a postgres:// URL
    #[arg(
        long,
        global = true,
        env = "CAPABILITY_DB",
        hide_env_values = true,
        default_value = "capability.db",
        value_name = "FILE|URL"
    )]
    pub(crate) db: Database,
    /// The organization
    #[arg(
        long,
        global = true,
        env = "CAPABILITY_ORG",
        default_value = "default",
        value_name = "NAME"
    )]
    pub(crate) org: String,
    /// Act as this member, not as an admin
    #[arg(long = "as", global = true, value_name = "MEMBER")]
    pub(crate) member: Option<String>,
    /// Print one JSON value
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// The memory that organizations' snapshots may hold [default: 1 GiB]
    #[arg(long, global = true, value_name = "BYTES", hide_short_help = true)]
    memory_budget: Option<usize>,
}

impl Context {
    pub(crate) fn caller(&self) -> Caller {
        match &self.member {
            Some(member) => Caller::member(self.org.as_str(), member.as_str()),
            None => Caller::operator(self.org.as_str()),
        }
    }

    /// The library, without creating a database: one that is not there yet reads as empty.
    pub(crate) async fn library(&self) -> Result<Library> {
        if self.db.is_yet_to_be_made() {
            return Ok(Library::new(MemoryStore::new()));
        }
        self.library_for_writing().await
    }

    /// The library, in a database that is created if need be.
    pub(crate) async fn library_for_writing(&self) -> Result<Library> {
        let library = Library::builder(self.db.open().await?);
        Ok(self.memory_budget.into_iter().fold(library, LibraryBuilder::memory_budget).build())
    }

    pub(crate) async fn view(&self) -> Result<View> {
        self.view_of(&self.library().await?).await
    }

    pub(crate) async fn view_of(&self, library: &Library) -> Result<View> {
        let view = library.view(&self.caller()).await;
        if view.as_ref().is_ok_and(|view| view.revision() == 0) {
            note(format!(
                "{} has no organization {:?} yet; the first write creates it.",
                self.db, self.org
            ));
        }
        view.map_err(|error| self.explained(error))
    }

    /// Commits a change. One that is refused leaves no new database file behind.
    pub(crate) async fn write<T>(
        &self,
        mut change: impl FnMut(&mut Transaction) -> Result<T, Error>,
    ) -> Result<T> {
        let caller = self.caller();
        if self.db.is_yet_to_be_made() {
            self.library()
                .await?
                .write(&caller, &mut change)
                .await
                .map_err(|error| self.explained(error))?;
        }
        self.library_for_writing()
            .await?
            .write(&caller, change)
            .await
            .map_err(|error| self.explained(error))
    }

    pub(crate) fn explained(&self, error: Error) -> anyhow::Error {
        match (&error, &self.member) {
            (Error::Unauthenticated, Some(member)) => anyhow!(Error::not_found("member", member)),
            _ => error.into(),
        }
    }
}

/// An environment variable, unless it is empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
