//! What one request sees.

use std::fmt;
use std::sync::Arc;

use capability_core::internal::WordIndex;
use capability_core::search::Selection;
use capability_core::store::StoreError;
use capability_core::{Catalog, Error, Principal, Reader};

use super::{CellCredential, Library, Snapshot};
use crate::index::TermStore;
use crate::lookups::Lookups;

/// One caller and one snapshot of their organization, shared by everything that a request does.
///
/// A view never changes, so a revocation does not reach one that is kept. Cloning is cheap.
#[derive(Clone)]
pub struct View {
    library: Library,
    snapshot: Arc<Snapshot>,
    principal: Arc<Principal>,
}

impl View {
    pub(super) fn new(library: Library, snapshot: Arc<Snapshot>, principal: Principal) -> Self {
        Self { library, snapshot, principal: Arc::new(principal) }
    }

    /// The caller, with their teams and admin flag.
    pub fn principal(&self) -> &Principal {
        &self.principal
    }

    /// Paged reads of what the caller's roles allow.
    pub fn read(&self) -> Reader<'_> {
        Reader::new(self.catalog(), self.principal())
    }

    /// The whole catalog, for sources. Its lookups check no grant.
    pub fn catalog(&self) -> &Catalog {
        &self.snapshot.catalog
    }

    /// The number of commits so far; 0 for an organization that does not exist.
    pub fn revision(&self) -> u64 {
        self.snapshot.head.as_ref().map_or(0, |head| head.sequence)
    }

    /// The library that it was opened on.
    pub fn library(&self) -> &Library {
        &self.library
    }

    /// Refuses unless the caller still holds a credential that they showed earlier.
    pub(crate) async fn require_credential(
        &self,
        credential: Option<&CellCredential>,
    ) -> Result<(), Error> {
        self.library.check_credential(credential, &self.principal, &self.snapshot).await
    }

    pub(crate) fn lookups(&self) -> &Lookups {
        &self.snapshot.lookups
    }

    pub(crate) fn word_index(&self) -> WordIndex {
        self.snapshot.index.words_of(self.catalog())
    }

    /// The objects that the caller sees, or the skills among them, ready to rank.
    #[doc(hidden)]
    pub async fn select_objects(&self, skills_only: bool) -> Result<Selection, StoreError> {
        let index = match self.snapshot.index.of(self.catalog()) {
            Some(index) => index,
            None => {
                let org = &self.principal.org;
                let terms = TermStore::new(self.library.store(), org);
                let index =
                    self.snapshot.index.follow(terms, self.catalog(), self.revision()).await?;
                self.library.0.snapshots.update_size(org);
                index
            }
        };
        Ok(index.select(self.principal(), skills_only))
    }
}

impl fmt::Debug for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut view = f.debug_struct("View");
        view.field("principal", &self.principal).field("revision", &self.revision()).finish()
    }
}
