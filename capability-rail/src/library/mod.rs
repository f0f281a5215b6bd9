//! The [`Library`]: every organization in a store, read through views and changed by commits.

mod activity;
mod backup;
mod blobs;
mod builder;
mod cache;
mod changes;
mod check;
mod cleanup;
mod compute;
mod credential;
mod history;
mod import;
mod members;
mod names;
mod precondition;
mod publish;
mod purge;
mod rehearsal;
mod repair;
mod replace;
mod snapshot;
mod token_use;
mod view;
mod waiting_tools;
mod write;

use std::fmt;
use std::sync::Arc;

use capability_core::internal;
use capability_core::store::{IntoStore, Store};
use capability_core::{Caller, Error, HostManifest, Timestamp, Transaction};

pub use self::backup::Deletion;
pub(crate) use self::blobs::INLINE_BYTES;
pub use self::builder::LibraryBuilder;
use self::cache::Snapshots;
pub(crate) use self::changes::{COMPARISONS_PER_READ, Compared, Comparison};
pub use self::check::CheckReport;
pub use self::credential::CellCredential;
pub(crate) use self::precondition::Precondition;
pub(crate) use self::rehearsal::Rehearsal;
pub use self::replace::Replace;
use self::snapshot::Snapshot;
pub use self::view::View;
pub(crate) use self::waiting_tools::WaitingTool;
pub(crate) use self::write::random;
use crate::share::Cpu;

/// The organizations in a store. Cloning is cheap, and clones share their snapshots.
///
/// Any number of libraries, in any number of processes, may share one store: each request reads the
/// store's head, so it sees every write that has returned.
#[derive(Clone)]
pub struct Library(Arc<LibraryInner>);

struct LibraryInner {
    store: Arc<dyn Store>,
    snapshots: Snapshots,
    /// Of organizations that have no snapshot, to tell their members from strangers.
    directories: Snapshots,
    token_uses: token_use::TokenUses,
    recorder: Arc<crate::recorder::Recorder>,
    denials: parking_lot::Mutex<activity::Denials>,
    request_cpu: Cpu,
    /// Apart, so that an organization's import does not hold up its members' requests.
    bulk_cpu: Cpu,
    max_blob_bytes: usize,
    id_seed: Option<u64>,
    defers_compaction: bool,
}

impl Library {
    /// A library with the default limits.
    pub fn new(store: impl IntoStore) -> Self {
        Self::builder(store).build()
    }

    /// A library with other limits.
    pub fn builder(store: impl IntoStore) -> LibraryBuilder {
        LibraryBuilder::new(store.into_store())
    }

    /// The store, for sources that keep cells. Its methods check no grant.
    pub fn store(&self) -> &Arc<dyn Store> {
        &self.0.store
    }

    /// Lets a host plugin be granted and archived in a process that does not serve it. A
    /// [`Rail`](crate::Rail) declares its own. Of two with one name, the later counts.
    pub fn declare_host_plugin(&self, manifest: HostManifest) {
        self.0.snapshots.declare(manifest);
    }

    /// The time, as the store's methods take it.
    pub fn now() -> Timestamp {
        crate::clock::now()
    }

    /// An estimate of the memory that snapshots hold, in bytes.
    pub fn snapshot_bytes(&self) -> usize {
        self.0.snapshots.bytes()
    }

    /// Opens a caller's view of their organization as it is now, with one read of the store's head.
    /// Open one for each request. An organization that does not exist is empty.
    ///
    /// # Errors
    ///
    /// [`Error::Unauthenticated`], [`Error::Rejected`] or [`Error::Unavailable`].
    pub async fn view(&self, caller: &Caller) -> Result<View, Error> {
        if internal::needs_directory(caller) && !self.0.snapshots.holds(caller.org()) {
            // The rare steps are boxed, since every request's future holds this one.
            Box::pin(self.refuse_stranger(caller)).await?;
        }
        let mut snapshot = self.0.snapshots.current(self.store(), caller.org()).await?;
        if internal::first_sign_in(caller, &snapshot.catalog).is_some() {
            Box::pin(self.bind_at_first_sign_in(caller)).await?;
            snapshot = self.0.snapshots.current(self.store(), caller.org()).await?;
        }
        let principal = caller.resolve(&snapshot.catalog)?;
        if let Some(token) = principal.token() {
            token.require_unexpired(Self::now())?;
            self.note_token_use(caller.org(), &token.id);
        }
        self.clean_cells_once(caller.org(), &snapshot).await;
        self.check_credential(principal.extension(), &principal, &snapshot).await?;
        Ok(View::new(self.clone(), snapshot, principal))
    }

    /// Anyone can name an organization, so only its own members may make it load.
    async fn refuse_stranger(&self, caller: &Caller) -> Result<(), Error> {
        let directory = self.0.directories.current(self.store(), caller.org()).await?;
        if internal::first_sign_in(caller, &directory.catalog).is_none() {
            caller.resolve(&directory.catalog)?;
        }
        self.0.directories.forget(caller.org());
        Ok(())
    }

    async fn bind_at_first_sign_in(&self, caller: &Caller) -> Result<(), Error> {
        let operator = Caller::operator(caller.org());
        let bind = |tx: &mut Transaction, ()| match internal::first_sign_in(caller, tx.catalog()) {
            Some(member) => tx.put_member(member),
            None => Ok(()),
        };
        self.commit_as(&operator, |_| std::future::ready(Ok(())), bind).await
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Library").finish_non_exhaustive()
    }
}
