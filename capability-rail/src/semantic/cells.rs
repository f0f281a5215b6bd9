//! Vectors in the store: by organization, passage and model, so that replicas share them.

use capability_core::internal::{Embedding, Passage};
use capability_core::store::{CellWrite, Expect, StoreError};
use capability_core::{Digest, OrgId};

use crate::Library;
use crate::cell_keys::{self, PURGE_EPOCH};

/// One model's vectors in one organization.
#[derive(Clone)]
pub(super) struct Cells {
    library: Library,
    org: OrgId,
    model: String,
}

impl Cells {
    pub(super) fn new(library: &Library, org: &OrgId, model: &str) -> Self {
        Self { library: library.clone(), org: org.clone(), model: Digest::of(model).hex() }
    }

    pub(super) async fn epoch(&self) -> Result<Vec<u8>, StoreError> {
        let (store, now) = (self.library.store(), Library::now());
        let stored = store.cells(&self.org, &[PURGE_EPOCH.to_owned()], now).await?.pop().flatten();
        if stored.is_none() {
            let first = CellWrite::put(PURGE_EPOCH, []).expecting(Expect::Absent);
            store.write_cells(&self.org, &[first], now).await?;
        }
        Ok(stored.unwrap_or_default())
    }

    /// The vector of each passage, in order.
    pub(super) async fn read(
        &self,
        passages: &[(Digest, Passage)],
    ) -> Result<Vec<Option<Embedding>>, StoreError> {
        let keys: Vec<_> = passages.iter().map(|(digest, _)| self.key(*digest)).collect();
        let cells = self.library.store().cells(&self.org, &keys, Library::now()).await?;
        Ok(cells.into_iter().map(|bytes| Embedding::from_bytes(&bytes?)).collect())
    }

    /// Says whether they were written, which they are not once the epoch has passed.
    pub(super) async fn write(
        &self,
        epoch: &[u8],
        vectors: &[(Digest, Embedding)],
    ) -> Result<bool, StoreError> {
        let mut writes =
            vec![CellWrite::put(PURGE_EPOCH, epoch).expecting(Expect::Value(epoch.into()))];
        let put = |(digest, vector): &(_, Embedding)| {
            CellWrite::put(self.key(*digest), vector.to_bytes())
        };
        writes.extend(vectors.iter().map(put));
        self.library.store().write_cells(&self.org, &writes, Library::now()).await
    }

    fn key(&self, passage: Digest) -> String {
        cell_keys::embeddings(passage) + &self.model
    }
}
