//! Compare-and-swap, expiry, batches and scans.

use futures::future::join_all;

use super::support::*;
use crate::OrgId;
use crate::store::{Cell, CellWrite, Expect, Store};

pub(super) async fn check(store: &dyn Store) {
    each!(store:
        one_failed_expectation_stops_every_write,
        one_rival_wins_each_swap,
        a_cell_is_absent_from_its_expiry_on,
        any_key_and_value_come_back,
    );
}

async fn get(store: &dyn Store, org: &OrgId, key: &str, now: usize) -> Option<Vec<u8>> {
    store.cells(org, &[key.into()], at(now)).await.unwrap().remove(0)
}

async fn one_failed_expectation_stops_every_write(store: &dyn Store, org: &OrgId) {
    assert!(store.write_cells(org, &[CellWrite::put("a", "")], at(0)).await.unwrap());
    for (expect, goes_ahead) in
        [(Expect::Absent, false), (Expect::Value("x".into()), false), (Expect::Value(vec![]), true)]
    {
        let writes = [CellWrite::put("b", "1"), CellWrite::delete("a").expecting(expect)];
        assert_eq!(store.write_cells(org, &writes, at(0)).await.unwrap(), goes_ahead);
        assert_eq!(get(store, org, "a", 0).await.is_none(), goes_ahead);
        assert_eq!(get(store, org, "b", 0).await.is_some(), goes_ahead);
    }
    assert_eq!(store.head(org).await.unwrap(), None, "cells are outside the commits");
}

async fn one_rival_wins_each_swap(store: &dyn Store, org: &OrgId) {
    for round in 0..3 {
        let expect = get(store, org, "lease", 0).await.map_or(Expect::Absent, Expect::Value);
        let rival = |n| [CellWrite::put("lease", [round, n]).expecting(expect.clone())];
        let rivals: Vec<_> = (0..8).map(rival).collect();
        let outcomes =
            join_all(rivals.iter().map(|writes| store.write_cells(org, writes, at(0)))).await;
        let won =
            rivals.iter().zip(outcomes).filter_map(|(writes, won)| won.unwrap().then_some(writes));
        let values: Vec<_> = won.map(|[write]| write.value.clone()).collect();
        assert_eq!(values, [get(store, org, "lease", 0).await], "one swap wins");
    }
}

async fn a_cell_is_absent_from_its_expiry_on(store: &dyn Store, org: &OrgId) {
    let writes = ["a", "b"].map(|key| CellWrite::put(key, "1").expiring(at(10)));
    assert!(store.write_cells(org, &writes, at(0)).await.unwrap());
    assert!(store.write_cells(org, &[CellWrite::put("b", "2")], at(1)).await.unwrap());
    assert_eq!(get(store, org, "a", 9).await, Some("1".into()));
    assert_eq!(get(store, org, "a", 10).await, None);
    let first = store.scan_cells(org, "", None, 1, at(10)).await.unwrap();
    assert_eq!(first, [Cell::new("b".into(), "2".into())], "expired cells do not fill a page");

    for (expect, goes_ahead) in [(Expect::Value("1".into()), false), (Expect::Absent, true)] {
        let take = [CellWrite::put("a", "3").expecting(expect)];
        assert_eq!(store.write_cells(org, &take, at(10)).await.unwrap(), goes_ahead);
    }
    assert_eq!(get(store, org, "b", 99).await, Some("2".into()), "a write replaces the expiry");
}

async fn any_key_and_value_come_back(store: &dyn Store, org: &OrgId) {
    let keys: Vec<_> =
        awkward_keys().into_iter().chain((0..6000).map(|n| format!("n/{n}"))).collect();
    let value = |key: &str| if key == "ab" { noise(1 << 20) } else { key.into() };
    let writes: Vec<_> = keys.iter().map(|key| CellWrite::put(key, value(key))).collect();
    assert!(store.write_cells(org, &writes, at(0)).await.unwrap());

    let asked: Vec<_> = keys.iter().rev().chain(&keys[..2]).cloned().collect();
    let wanted: Vec<_> = asked.iter().map(|key| Some(value(key))).collect();
    assert!(store.cells(org, &asked, at(0)).await.unwrap() == wanted, "a batch of cells differs");
    assert!(store.cells(org, &[], at(0)).await.unwrap().is_empty());

    let mut scanned: Vec<String> = Vec::new();
    for _ in 0..keys.len().div_ceil(1000) {
        let after = scanned.last().map(String::as_str);
        let page = store.scan_cells(org, "", after, 1000, at(0)).await.unwrap();
        scanned.extend(page.into_iter().map(|cell| cell.key));
    }
    assert!(scanned.len() == keys.len() && scanned.is_sorted_by(|a, b| a < b), "pages differ");
}
