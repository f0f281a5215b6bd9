//! The options that every command shares: which database, which organization, and as whom.

use std::sync::Arc;

use anyhow::Result;
use capability_rail::admin::Admin;
use capability_rail::store::{MemoryStore, Store};
use capability_rail::{Caller, Error, Library, OrgId, View};
use tokio::sync::Mutex;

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
    /// Set while this command may be creating the organization, and has not yet announced it.
    #[arg(skip)]
    creating: Arc<Mutex<Option<Library>>>,
}

impl Context {
    pub(crate) fn caller(&self) -> Caller {
        match &self.member {
            Some(member) => Caller::member(self.org.as_str(), member.as_str()),
            None => Caller::operator(self.org.as_str()),
        }
    }

    pub(crate) fn org_id(&self) -> OrgId {
        self.org.as_str().into()
    }

    /// The library of a database that exists, with or without the organization.
    pub(crate) async fn database(&self) -> Result<Library> {
        let store = self.db.open_existing().await?;
        Ok(self.library_on(store.ok_or_else(|| NoDatabase(self.db.describe()))?))
    }

    /// The library. A database or an organization that does not exist is refused.
    pub(crate) async fn library(&self) -> Result<Library> {
        let library = self.database().await?;
        library.require_organization(&self.org_id()).await?;
        Ok(library)
    }

    /// The library, or an empty one if there is no database. Nothing is created.
    pub(crate) async fn library_for_preview(&self) -> Result<Library> {
        let store = self.db.open_existing().await?;
        Ok(self.library_on(store.unwrap_or_else(|| Arc::new(MemoryStore::new()))))
    }

    /// The library, for a command that adds something and so may create the database and the
    /// organization. `rehearse` runs first on an empty library where there is no database, so that
    /// a command that is refused leaves none behind.
    pub(crate) async fn library_for_adding<E: Into<anyhow::Error>>(
        &self,
        rehearse: impl AsyncFnOnce(&Library) -> Result<(), E>,
    ) -> Result<Library> {
        let org = self.org_id();
        let store = match self.db.open_existing().await? {
            Some(store) => store,
            None => {
                let empty = Library::new(MemoryStore::new());
                empty.check_new_organization(&org).await?;
                rehearse(&empty).await.map_err(Into::into)?;
                let store = self.db.open().await?;
                note(format!("Created {}.", self.db.describe()));
                store
            }
        };
        let library = self.library_on(store);
        if library.store().head(&org).await?.is_none() {
            library.check_new_organization(&org).await?;
            *self.creating.lock().await = Some(library.clone());
        }
        Ok(library)
    }

    /// Says once that the organization was created, if it was. `main` calls it after any command.
    pub(crate) async fn announce_new_organization(&self) {
        let Some(library) = self.creating.lock().await.take() else { return };
        if let Ok(Some(_)) = library.store().head(&self.org_id()).await {
            note(format!("Created organization {:?}.", self.org));
        }
    }

    fn library_on(&self, store: Arc<dyn Store>) -> Library {
        let mut library = Library::builder(store);
        if let Some(bytes) = self.memory_budget {
            library = library.memory_budget(bytes);
        }
        library.build()
    }

    /// The operations of administration, in an organization that exists.
    pub(crate) async fn admin(&self) -> Result<Admin> {
        Ok(self.library().await?.admin(&self.caller()))
    }

    /// Runs an operation that adds something, creating the database and the organization if need be.
    pub(crate) async fn adding<T>(
        &self,
        operation: impl AsyncFn(&Admin) -> Result<T, Error>,
    ) -> Result<T> {
        let caller = self.caller();
        let rehearse = async |empty: &Library| operation(&empty.admin(&caller)).await.map(drop);
        let library = self.library_for_adding(rehearse).await?;
        let outcome = operation(&library.admin(&caller)).await;
        self.announce_new_organization().await;
        Ok(outcome?)
    }

    pub(crate) async fn view(&self) -> Result<View> {
        Ok(self.library().await?.view(&self.caller()).await?)
    }
}

/// `--db` names a database that nothing has created.
#[derive(Debug)]
pub(crate) struct NoDatabase(String);

impl std::fmt::Display for NoDatabase {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "there is no {}; name yours with --db, or begin one with `import`, `member add` or `serve`",
            self.0
        )
    }
}

impl std::error::Error for NoDatabase {}

/// An environment variable, unless it is empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
