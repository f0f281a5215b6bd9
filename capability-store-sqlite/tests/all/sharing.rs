//! Sharing the file with the host and with other processes.

use std::time::Duration;

use capability_core::store::{Store, StoreError};
use capability_store_sqlite::{SqliteOptions, SqliteStore};
use rusqlite::Connection;

use crate::{acme, next_commit, scratch, write};

#[tokio::test]
async fn leaves_the_hosts_tables_and_version_alone() {
    let (_folder, path) = scratch();
    let host = Connection::open(&path).unwrap();
    host.execute_batch("PRAGMA user_version = 7; CREATE TABLE records (x)").unwrap();
    write(&SqliteStore::open(&path).await.unwrap(), vec![]).await;

    let others = "SELECT group_concat(name) FROM sqlite_master WHERE name NOT GLOB '*capability_*'";
    assert_eq!(host.query_row(others, [], |row| row.get(0)), Ok("records".to_owned()));
    assert_eq!(host.pragma_query_value(None, "user_version", |row| row.get(0)), Ok(7));
}

/// The runtime has one thread, so a write that blocked it would never see the lock released.
#[tokio::test]
async fn a_waiting_write_holds_up_neither_reads_nor_the_runtime() {
    let (_folder, path) = scratch();
    let store = SqliteStore::open(&path).await.unwrap();
    let other = Connection::open(&path).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    tokio::join!(write(&store, vec![]), async {
        tokio::time::sleep(Duration::from_millis(50)).await;
        let reader = SqliteStore::open(&path).await.unwrap();
        assert_eq!(reader.head(&acme()).await.unwrap(), None);
        assert_eq!(store.log(&acme(), None, 1).await.unwrap(), []);
        other.execute_batch("COMMIT").unwrap();
    });
    assert!(store.head(&acme()).await.unwrap().is_some());
}

#[tokio::test]
async fn a_write_gives_up_on_a_lock_that_is_never_released() {
    let (_folder, path) = scratch();
    let options = SqliteOptions::default().busy_timeout(Duration::from_millis(20));
    let store = SqliteStore::open_with(&path, options).await.unwrap();
    let other = Connection::open(&path).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let error = store.commit(&acme(), &next_commit(&store, vec![]).await).await.unwrap_err();
    assert!(matches!(error, StoreError::Unavailable(_)) && error.to_string().contains("locked"));
}

#[tokio::test]
async fn the_next_read_sees_another_connections_commit() {
    let (_folder, path) = scratch();
    let writer = SqliteStore::open(&path).await.unwrap();
    let reader = SqliteStore::open(&path).await.unwrap();
    for sequence in 1..=20 {
        write(&writer, vec![]).await;
        assert_eq!(reader.head(&acme()).await.unwrap().unwrap().sequence, sequence);
    }
}
