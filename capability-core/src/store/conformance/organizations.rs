//! Listing, isolation and erasure.

use super::support::*;
use crate::store::{Blob, CellWrite, Store};
use crate::{MAX_ID_BYTES, OrgId};

pub(super) async fn check(store: &dyn Store) {
    let list = async |after, limit| store.organizations(after, limit).await.unwrap();
    assert_eq!(list(None, 1).await, [], "the suite needs an empty store");

    let longest = "o".repeat(MAX_ID_BYTES);
    let orgs = ["%", "A", "a", "a\0", "a\0b", "a ", "ab", &longest, "é"].map(OrgId::from);
    let blob = Blob::new("the same bytes in each");
    for org in &orgs {
        assert_empty(store, org, &blob).await;
        store.stage_blobs(org, std::slice::from_ref(&blob), at(0)).await.unwrap();
        assert!(store.write_cells(org, &[CellWrite::put("c", org.as_str())], at(0)).await.unwrap());
        assert!(!list(None, 99).await.contains(org), "only a commit creates an organization");
        write(store, org, vec![put("a", org.as_str()).referring_to([blob.digest()])]).await;
    }
    assert_eq!(list(None, usize::MAX).await, orgs);
    assert_eq!(list(Some(&orgs[2]), 2).await, orgs[3..5]);

    for org in &orgs {
        // The erasure of those before it has left this one whole.
        assert_eq!(notes(store, org).await, [note("a", 1, Some(org.as_str()))]);
        assert_eq!(
            store.cells(org, &["c".into()], at(0)).await.unwrap(),
            [Some(org.as_str().into())]
        );
        assert_eq!(store.collect_blobs(org, at(99)).await.unwrap(), 0);
        assert_eq!(store.blobs(org, &[blob.digest()]).await.unwrap(), [Some(blob.bytes().into())]);
        store.erase(org).await.unwrap();
        assert_empty(store, org, &blob).await;
        // The next round shows that compaction leaves the others whole too.
        store.compact().await.unwrap();
        assert!(!store.awaits_compaction(org).await.unwrap());
    }
    store.erase(&orgs[0]).await.unwrap();
    assert_eq!(list(None, 1).await, []);
    assert!(!store.awaits_compaction(&"never there".into()).await.unwrap());
}

async fn assert_empty(store: &dyn Store, org: &OrgId, blob: &Blob) {
    assert_eq!(store.head(org).await.unwrap(), None);
    assert_eq!(store.changes(org, None, &["note"]).await.unwrap(), None);
    assert_eq!(notes(store, org).await, []);
    assert_eq!(store.log(org, None, 1).await.unwrap(), []);
    assert_eq!(store.blobs(org, &[blob.digest()]).await.unwrap(), [None]);
    assert_eq!(store.scan_cells(org, "", None, 1, at(0)).await.unwrap(), []);
}
