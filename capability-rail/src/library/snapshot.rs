//! An organization at one head, and how it moves to a later one.

use std::sync::atomic::AtomicBool;

use capability_core::internal;
use capability_core::store::{Head, Record, Store, StoreError};
use capability_core::{Catalog, FORMAT, OrgId};
use futures::future::try_join;

use crate::index::{Index, off_thread};
use crate::lookups::Lookups;

/// What a record takes in a catalog, strings and derived maps included.
const BYTES_PER_RECORD: usize = 1024;
/// More records than this are decoded off the async threads.
const INLINE_RECORDS: usize = 256;
/// The kind of record that a large organization has most of.
const OBJECT_KIND: &str = "object";
const OBJECTS_PER_PAGE: usize = 2048;

/// Which of an organization's records a snapshot holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Catalog,
    /// Only members and tokens.
    Directory,
}

/// Never changes. Successive snapshots share most of their memory.
#[derive(Default)]
pub(crate) struct Snapshot {
    /// `None` for an organization that does not exist.
    pub(crate) head: Option<Head>,
    pub(crate) catalog: Catalog,
    pub(crate) index: Index,
    pub(crate) lookups: Lookups,
    /// Set once the cells that its commits ended are known to be deleted.
    pub(super) cells_cleaned: AtomicBool,
    catalog_bytes: usize,
}

impl Snapshot {
    pub(super) fn bytes(&self) -> usize {
        self.catalog_bytes + self.index.bytes()
    }

    pub(super) fn shipping(mut self, host_plugins: internal::HostManifests) -> Self {
        *internal::host_manifests(&mut self.catalog) = host_plugins;
        self
    }

    /// The store's present state: by the difference if it knows this head, and afresh if not.
    pub(super) async fn caught_up(
        &self,
        store: &dyn Store,
        org: &OrgId,
        extent: Extent,
    ) -> Result<Self, StoreError> {
        let kinds = match extent {
            Extent::Catalog => Catalog::KINDS,
            Extent::Directory => internal::DIRECTORY_KINDS,
        };
        let is_first_load = extent == Extent::Catalog && self.head.is_none();
        let (head, catalog) = match is_first_load {
            true => load_in_pages(store, org).await?,
            false => (self.head.clone(), self.catalog.clone()),
        };
        let Some(changes) = store.changes(org, head.as_ref(), kinds).await? else {
            return Ok(Self::default());
        };
        check_format(&changes.head)?;
        let how = match extent {
            Extent::Directory => "directory",
            Extent::Catalog if is_first_load || changes.whole => "whole",
            Extent::Catalog => "difference",
        };
        metrics::counter!("capability_snapshot_loads_total", "how" => how).increment(1);
        let (catalog, index) = match changes.whole {
            true => Default::default(),
            false => (catalog, self.index.clone()),
        };
        let catalog = with_records(catalog, changes.records).await?;
        Ok(Self {
            head: Some(changes.head),
            index,
            lookups: Lookups::default(),
            cells_cleaned: AtomicBool::new(false),
            catalog_bytes: (1 + internal::record_count(&catalog)) * BYTES_PER_RECORD,
            catalog,
        })
    }
}

/// Reads the objects a page at a time, so that their JSON is never all in memory. A page may be
/// newer than the head that this returns, so the catalog is right only once the changes since that
/// head are applied.
async fn load_in_pages(
    store: &dyn Store,
    org: &OrgId,
) -> Result<(Option<Head>, Catalog), StoreError> {
    let others: Vec<_> =
        Catalog::KINDS.iter().copied().filter(|kind| *kind != OBJECT_KIND).collect();
    let Some(changes) = store.changes(org, None, &others).await? else {
        return Ok((None, Catalog::default()));
    };
    check_format(&changes.head)?;
    let mut catalog = Catalog::default();
    let mut records = changes.records;
    let mut after = None;
    loop {
        let page = store.records(org, OBJECT_KIND, "", after.as_deref(), OBJECTS_PER_PAGE);
        (catalog, records) = try_join(with_records(catalog, records), page).await?;
        if records.len() < OBJECTS_PER_PAGE {
            return Ok((Some(changes.head), with_records(catalog, records).await?));
        }
        after = records.last().map(|record| record.key.clone());
    }
}

async fn with_records(mut catalog: Catalog, records: Vec<Record>) -> Result<Catalog, StoreError> {
    let is_short = records.len() <= INLINE_RECORDS;
    let decode = move || {
        records.into_iter().try_for_each(|record| catalog.apply(&record))?;
        Ok(catalog)
    };
    if is_short { decode() } else { off_thread(decode).await? }
}

/// A newer release may have written a restriction that this one would ignore.
pub(super) fn check_format(head: &Head) -> Result<(), StoreError> {
    if head.format > FORMAT {
        return Err(StoreError::NewerFormat { found: head.format, supported: FORMAT });
    }
    Ok(())
}
