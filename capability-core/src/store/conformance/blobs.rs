//! Staging, references and collection.

use super::support::*;
use crate::store::{Blob, Store};
use crate::{Digest, OrgId};

pub(super) async fn check(store: &dyn Store) {
    each!(store:
        any_bytes_come_back_in_the_order_asked,
        a_blob_goes_with_its_last_reference,
        only_old_unused_blobs_are_collected,
    );
}

async fn present(store: &dyn Store, org: &OrgId, blobs: &[Blob]) -> Vec<bool> {
    let digests: Vec<_> = blobs.iter().map(Blob::digest).collect();
    store.blobs(org, &digests).await.unwrap().iter().map(Option::is_some).collect()
}

async fn any_bytes_come_back_in_the_order_asked(store: &dyn Store, org: &OrgId) {
    let odd = [vec![], vec![0, 255, 0], noise(8 << 20), vec![]];
    let blobs: Vec<_> = odd.into_iter().chain((1..1500).map(noise)).map(Blob::new).collect();
    store.stage_blobs(org, &blobs, at(0)).await.unwrap();
    store.stage_blobs(org, &[], at(0)).await.unwrap();
    for count in [0, 2, blobs.len()] {
        let asked = || blobs.iter().take(count).rev();
        let digests: Vec<_> = asked().map(Blob::digest).chain([Digest::of("absent")]).collect();
        let wanted: Vec<_> =
            asked().map(|blob| Some(blob.bytes().to_vec())).chain([None]).collect();
        assert!(store.blobs(org, &digests).await.unwrap() == wanted, "{count} blobs differ");
    }
}

async fn a_blob_goes_with_its_last_reference(store: &dyn Store, org: &OrgId) {
    let blobs = [Blob::new("shared"), Blob::new("moved")];
    let [shared, moved] = blobs.each_ref().map(Blob::digest);
    store.stage_blobs(org, &blobs, at(0)).await.unwrap();
    let a = put("a", "1").referring_to([shared, shared, moved]);
    write(store, org, vec![a, put("b", "1").referring_to([shared])]).await;

    write(store, org, vec![delete("a"), put("c", "2").referring_to([moved])]).await;
    assert_eq!(present(store, org, &blobs).await, [true, true], "a reference may move");
    write(store, org, vec![put("b", "3"), put("c", "3").referring_to([moved])]).await;
    assert_eq!(present(store, org, &blobs).await, [false, true], "a write replaces references");
    write(store, org, vec![delete("c").referring_to([moved])]).await;
    assert_eq!(present(store, org, &blobs).await, [false, false], "a deletion refers to nothing");
}

async fn only_old_unused_blobs_are_collected(store: &dyn Store, org: &OrgId) {
    let blobs = [Blob::new("used"), Blob::new("renewed"), Blob::new("forgotten")];
    store.stage_blobs(org, &blobs, at(0)).await.unwrap();
    write(store, org, vec![put("a", "1").referring_to([blobs[0].digest()])]).await;
    store.stage_blobs(org, &blobs[..2], at(10)).await.unwrap();
    assert_eq!(store.collect_blobs(org, at(10)).await.unwrap(), 1);
    assert_eq!(present(store, org, &blobs).await, [true, true, false]);
    assert_eq!(store.collect_blobs(org, at(11)).await.unwrap(), 1);
    assert_eq!(present(store, org, &blobs).await, [true, false, false]);
}
