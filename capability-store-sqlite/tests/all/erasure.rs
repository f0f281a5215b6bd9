//! What is erased leaves the disk at the compaction that ends a purge, while the store is still open.

use std::collections::BTreeSet;
use std::path::Path;

use capability_core::Timestamp;
use capability_core::store::{Blob, CellWrite, RecordWrite, Store};
use capability_store_sqlite::SqliteStore;

use crate::{acme, scratch, write};

const COUNT: usize = 1500;

/// Texts of many sizes, so that some share a page and some overflow it.
fn secret(n: usize) -> String {
    format!("secret-{n:04};").repeat(1 + n * 37 % if n.is_multiple_of(9) { 700 } else { 60 })
}

fn secrets_on_disk(folder: &Path) -> BTreeSet<usize> {
    let files = folder.read_dir().unwrap().map(|it| std::fs::read(it.unwrap().path()).unwrap());
    let text = String::from_utf8_lossy(&files.collect::<Vec<_>>().concat()).into_owned();
    text.split("secret-")
        .filter_map(|rest| rest.get(..5)?.strip_suffix(';')?.parse().ok())
        .collect()
}

/// Five scattered batches, so that pages are merged and rebuilt between erasures.
fn batches() -> impl Iterator<Item = Vec<usize>> {
    (0..5).map(|batch| (batch * 280..(batch + 1) * 280).map(|n| n * 617 % COUNT).collect())
}

#[tokio::test]
async fn a_blob_that_lost_its_last_reference() {
    let (folder, path) = scratch();
    let store = SqliteStore::open(&path).await.unwrap();
    let blobs: Vec<_> = (0..COUNT).map(|n| Blob::new(secret(n))).collect();
    store.stage_blobs(&acme(), &blobs, Timestamp::default()).await.unwrap();
    let put =
        |n: usize| RecordWrite::put("v", n.to_string(), "1").referring_to([blobs[n].digest()]);
    write(&store, (0..COUNT).map(put).collect()).await;

    let mut kept: BTreeSet<_> = (0..COUNT).collect();
    for batch in batches() {
        write(&store, batch.iter().map(|n| RecordWrite::delete("v", n.to_string())).collect())
            .await;
        store.compact().await.unwrap();
        kept.retain(|n| !batch.contains(n));
        assert_eq!(&secrets_on_disk(folder.path()) - &kept, BTreeSet::new());
    }
    assert!(!secrets_on_disk(folder.path()).is_empty());
    store.erase(&acme()).await.unwrap();

    // Another process finds the work, and finishes it.
    let next = SqliteStore::open(&path).await.unwrap();
    assert!(next.awaits_compaction(&acme()).await.unwrap());
    let size = path.metadata().unwrap().len();
    next.compact().await.unwrap();
    assert!(path.metadata().unwrap().len() < size / 2, "only compaction rewrites the file");
    assert_eq!(secrets_on_disk(folder.path()), BTreeSet::new());
}

#[tokio::test]
async fn a_deleted_cell() {
    let (folder, path) = scratch();
    let store = SqliteStore::open(&path).await.unwrap();
    let (org, now) = (acme(), Timestamp::default());
    let cells: Vec<_> = (0..COUNT).map(|n| CellWrite::put(n.to_string(), secret(n))).collect();
    store.write_cells(&org, &cells, now).await.unwrap();

    let mut kept: BTreeSet<_> = (0..COUNT).collect();
    for batch in batches() {
        let deletions: Vec<_> = batch.iter().map(|n| CellWrite::delete(n.to_string())).collect();
        store.write_cells(&org, &deletions, now).await.unwrap();
        store.compact().await.unwrap();
        kept.retain(|n| !batch.contains(n));
        assert_eq!(&secrets_on_disk(folder.path()) - &kept, BTreeSet::new());
    }
    assert!(!secrets_on_disk(folder.path()).is_empty());
}
