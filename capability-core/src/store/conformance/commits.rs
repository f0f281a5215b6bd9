//! Commits, catching up, scans and the log.

use futures::future::{join, join_all};

use super::support::*;
use crate::store::{Commit, Head, LogEntry, RecordWrite, Store, StoreError};
use crate::{CommitId, Digest, OrgId};

pub(super) async fn check(store: &dyn Store) {
    each!(store:
        a_failed_commit_leaves_nothing,
        one_rival_wins_each_race,
        a_commit_can_be_repeated,
        a_reader_catches_up_from_any_head,
        a_reader_never_sees_half_a_commit,
        any_text_comes_back_in_byte_order,
        a_large_commit_comes_back_whole,
        a_first_commit_brings_its_history,
    );
}

async fn a_failed_commit_leaves_nothing(store: &dyn Store, org: &OrgId) {
    let head = write(store, org, vec![put("a", "1"), put("b", "1")]).await;
    let absent = Digest::of("never staged");
    let writes = vec![put("a", "2"), delete("b"), put("c", "2").referring_to([absent])];
    let outcome = store.commit(org, &commit_on(Some(&head), 0, writes)).await;
    assert!(
        matches!(outcome, Err(StoreError::MissingBlob(record)) if record == absent),
        "{outcome:?}"
    );

    let abandoned = Head::new(1, CommitId::from_random(99), 1);
    for parent in [None, Some(&abandoned)] {
        let outcome = store.commit(org, &commit_on(parent, 1, vec![delete("a")])).await;
        assert!(matches!(outcome, Err(StoreError::Conflict)), "{outcome:?}");
    }
    assert_eq!(store.head(org).await.unwrap(), Some(head));
    assert_eq!(notes(store, org).await, [note("a", 1, Some("1")), note("b", 1, Some("1"))]);
    assert_eq!(store.log(org, None, 10).await.unwrap().len(), 1);
}

async fn one_rival_wins_each_race(store: &dyn Store, org: &OrgId) {
    for round in 1..=3 {
        let parent = store.head(org).await.unwrap();
        let rival = |n| commit_on(parent.as_ref(), n, vec![put(&format!("{round}/{n}"), "1")]);
        let rivals: Vec<_> = (0..8).map(rival).collect();
        let mut winners = Vec::new();
        let outcomes = join_all(rivals.iter().map(|commit| store.commit(org, commit))).await;
        for (commit, outcome) in rivals.iter().zip(outcomes) {
            assert!(matches!(outcome, Ok(()) | Err(StoreError::Conflict)), "{outcome:?}");
            winners.extend(outcome.ok().map(|()| commit.entry.head.clone()));
        }
        assert_eq!(winners, [store.head(org).await.unwrap().unwrap()], "one commit wins");
        assert_eq!(notes(store, org).await.len(), round, "the losers write nothing");
    }
}

async fn a_commit_can_be_repeated(store: &dyn Store, org: &OrgId) {
    let first = commit_on(None, 0, vec![put("a", "1")]);
    for outcome in join_all((0..4).map(|_| store.commit(org, &first))).await {
        outcome.unwrap();
    }
    let head = write(store, org, vec![put("a", "2")]).await;
    store.commit(org, &first).await.unwrap();
    assert_eq!(store.head(org).await.unwrap(), Some(head));
    assert_eq!(notes(store, org).await, [note("a", 2, Some("2"))]);
    assert_eq!(store.log(org, Some(2), 10).await.unwrap(), [first.entry]);
}

async fn a_reader_catches_up_from_any_head(store: &dyn Store, org: &OrgId) {
    let first = write(store, org, vec![put("a", "1"), put("b", "1"), put("c", "1")]).await;
    let second = write(store, org, vec![delete("a"), delete("b")]).await;
    let other_kind = RecordWrite::put("other", "a", "3");
    let third = write(store, org, vec![put("b", "3"), other_kind]).await;
    let (a, b, c) = (note("a", 2, None), note("b", 3, Some("3")), note("c", 1, Some("1")));
    let abandoned = Head::new(2, CommitId::from_random(99), 1);
    let ahead = Head::new(9, third.commit.clone(), 1);
    let cases = [
        (Some(&first), false, vec![a, b.clone()]),
        (Some(&second), false, vec![b.clone()]),
        (Some(&third), false, vec![]),
        (None, true, vec![b.clone(), c.clone()]),
        (Some(&abandoned), true, vec![b.clone(), c.clone()]),
        (Some(&ahead), true, vec![b, c]),
    ];
    for (since, whole, records) in cases {
        let changes = store.changes(org, since, &["note", "unused"]).await.unwrap().unwrap();
        let got = (&changes.head, changes.whole, sorted(changes.records));
        assert_eq!(got, (&third, whole, records), "since {since:?}");
    }
}

async fn a_reader_never_sees_half_a_commit(store: &dyn Store, org: &OrgId) {
    let pair = || vec![put("a", "0"), RecordWrite::put("other", "a", "0")];
    write(store, org, pair()).await;
    let writer = async {
        for _ in 0..40 {
            write(store, org, pair()).await;
        }
    };
    let reader = || async {
        for _ in 0..80 {
            let changes = store.changes(org, None, &["note", "other"]).await.unwrap().unwrap();
            let revisions: Vec<_> = changes.records.iter().map(|record| record.revision).collect();
            assert_eq!(revisions, [changes.head.sequence; 2], "records belong to their head");
        }
    };
    join(writer, join(reader(), reader())).await;
}

async fn any_text_comes_back_in_byte_order(store: &dyn Store, org: &OrgId) {
    let keys = awkward_keys();
    let json = "{ \"b\": 1.0, \"a\": \"\\u0000\0é\",\r\n \"a\": 2 }";
    let mut commit = commit_on(None, 0, keys.iter().map(|key| put(key, json)).collect());
    commit.writes.push(RecordWrite::put("no\0te", "a", "1"));
    (commit.entry.actor, commit.entry.summary) = ("a\0'é".into(), json.into());
    commit.entry.head.format = u32::MAX;
    store.commit(org, &commit).await.unwrap();
    assert_eq!(store.head(org).await.unwrap().as_ref(), Some(&commit.entry.head));
    assert_eq!(store.log(org, None, 1).await.unwrap(), [commit.entry]);
    assert_eq!(store.changes(org, None, &["no\0te"]).await.unwrap().unwrap().records.len(), 1);

    for prefix in &keys {
        for after in [None, Some(""), Some("a"), Some(prefix.as_str())] {
            let wanted = keys.iter().filter(|key| key.starts_with(prefix) && Some(&***key) > after);
            let wanted: Vec<_> = wanted.take(15).map(|key| note(key, 1, Some(json))).collect();
            let got = store.records(org, "note", prefix, after, 15).await.unwrap();
            assert_eq!(got, wanted, "prefix {prefix:?} after {after:?}");
        }
    }
}

async fn a_large_commit_comes_back_whole(store: &dyn Store, org: &OrgId) {
    let long = format!("\"{}\"", "long ".repeat(200_000));
    let json = |n| if n == 7 { long.as_str() } else { "{}" };
    write(store, org, (0..12_000).map(|n| put(&format!("{n:05}"), json(n))).collect()).await;
    let wanted: Vec<_> = (0..12_000).map(|n| note(&format!("{n:05}"), 1, Some(json(n)))).collect();
    let changes = store.changes(org, None, &["note"]).await.unwrap().unwrap();
    assert!(sorted(changes.records) == wanted, "a large commit came back changed");
}

async fn a_first_commit_brings_its_history(store: &dyn Store, org: &OrgId) {
    let mut history: Vec<LogEntry> = Vec::new();
    for writer in 0..6000 {
        history.push(commit_on(history.last().map(|entry| &entry.head), writer, vec![]).entry);
    }
    let last = commit_on(history.last().map(|entry| &entry.head), 0, vec![put("a", "1")]);
    let commit = Commit { parent: None, history, ..last };

    let writes = vec![put("a", "1").referring_to([Digest::of("never staged")])];
    store.commit(org, &Commit { writes, ..commit.clone() }).await.unwrap_err();
    assert_eq!(store.log(org, None, 1).await.unwrap(), [], "a failed commit leaves no history");

    for _ in 0..2 {
        store.commit(org, &commit).await.unwrap();
        let log = store.log(org, None, usize::MAX).await.unwrap();
        assert!(log.iter().rev().eq(commit.entries()), "the log lacks the commit's history");
    }
    assert_eq!(notes(store, org).await, [note("a", 6001, Some("1"))]);
    assert_eq!(write(store, org, vec![]).await.sequence, 6002);
}
