//! The SQLite store, on real files.

#![expect(clippy::unwrap_used, reason = "tests")]

mod erasure;
mod opening;
mod sharing;

use std::path::PathBuf;

use capability_core::store::{Commit, Head, LogEntry, RecordWrite, Store, conformance};
use capability_core::{CommitId, OrgId, Timestamp};
use capability_store_sqlite::SqliteStore;
use tempfile::TempDir;

fn scratch() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("capability.db");
    (folder, path)
}

fn acme() -> OrgId {
    "acme".into()
}

async fn next_commit(store: &SqliteStore, writes: Vec<RecordWrite>) -> Commit {
    let parent = store.head(&acme()).await.unwrap();
    let sequence = parent.as_ref().map_or(1, |head| head.sequence + 1);
    let head = Head::new(sequence, CommitId::from_random(sequence), 1);
    Commit::new(
        parent,
        LogEntry::new(head, Timestamp::default(), "test".into(), "[]".into()),
        writes,
    )
}

async fn write(store: &SqliteStore, writes: Vec<RecordWrite>) {
    store.commit(&acme(), &next_commit(store, writes).await).await.unwrap();
}

#[tokio::test]
async fn passes_the_conformance_suite() {
    let (_folder, path) = scratch();
    conformance::run(&SqliteStore::open(path).await.unwrap()).await;
}
