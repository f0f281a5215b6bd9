//! The activity log: order, filters, outcomes, totals, expiry and erasure.

use std::time::Duration;

use super::support::*;
use crate::OrgId;
use crate::store::{
    ActivityFilter, ActivityRecord, Day, KeptSearch, MemoryStore, QueryErasure, Store, UsageBy,
    UsageTotal,
};

const DAY: usize = 24 * 60 * 60 * 1000;
const EVERY_WAY: [UsageBy; 3] = [UsageBy::Capability, UsageBy::Member, UsageBy::Day];

pub(super) async fn check(store: &dyn Store) {
    each!(store:
        any_text_is_kept_and_read_newest_first,
        only_a_started_record_is_replaced_and_each_counts_once,
        totals_count_distinct_members_and_keep_the_last_label,
        activity_creates_no_organization_and_goes_with_its_own,
        all_queries_of_one_organization_are_erased_and_the_records_stay,
        random_activity_agrees_with_the_model,
    );
}

fn record(millis: usize, member: &str, name: &str, outcome: &str) -> ActivityRecord {
    let mut record = ActivityRecord::new((at(millis), 0), "execute", outcome);
    record.member_id = Some(format!("id of {member}"));
    record.member = Some(member.into());
    record.name = Some(name.into());
    record.details.title = Some(format!("{name} at {millis}"));
    record
}

async fn all(store: &dyn Store, org: &OrgId) -> Vec<ActivityRecord> {
    store.activity(org, &ActivityFilter::default(), usize::MAX).await.unwrap()
}

async fn usage(store: &dyn Store, org: &OrgId, by: UsageBy, since: usize) -> Vec<UsageTotal> {
    let mut totals = store.usage(org, by, Day::of(at(since))).await.unwrap();
    totals.sort();
    totals
}

async fn any_text_is_kept_and_read_newest_first(store: &dyn Store, org: &OrgId) {
    let mut records = Vec::new();
    for (id, text) in (0..).zip(awkward_keys()) {
        let mut record = record(0, &text, &text, "ok");
        record.key.1 = id << 58;
        record.search = Some(KeptSearch::new(text.clone(), vec![text], true));
        records.push(record);
    }
    store.append_activity(org, &records).await.unwrap();
    records.reverse();
    assert_eq!(all(store, org).await, records);

    let mut filter = ActivityFilter { before: Some(records[2].key), ..ActivityFilter::default() };
    assert_eq!(store.activity(org, &filter, 2).await.unwrap(), records[3..5]);
    filter.name_prefix = "a\0".into();
    assert_eq!(store.activity(org, &filter, 9).await.unwrap().len(), 2);
    assert_eq!(usage(store, org, UsageBy::Capability, 0).await.len(), records.len());
}

async fn only_a_started_record_is_replaced_and_each_counts_once(store: &dyn Store, org: &OrgId) {
    let steps = [("started", "started", 0), ("ok", "ok", 1), ("ok", "ok", 1), ("started", "ok", 1)];
    for (appended, stored, executions) in steps {
        store.append_activity(org, &[record(0, "ada", "x", appended)]).await.unwrap();
        assert_eq!(all(store, org).await, [record(0, "ada", "x", stored)]);
        for by in EVERY_WAY {
            let totals = usage(store, org, by, 0).await;
            assert_eq!(totals.iter().map(|total| total.executions).sum::<u64>(), executions);
        }
    }
}

async fn totals_count_distinct_members_and_keep_the_last_label(store: &dyn Store, org: &OrgId) {
    let mut trial = record(3, "cy", "x", "ok");
    trial.details.tried_by = Some("root".into());
    let late = [record(DAY, "ada", "x", "error")];
    let refused = record(2, "cy", "x", "policy_blocked");
    let early = [record(0, "ada", "x", "ok"), record(1, "bo", "x", "ok"), refused, trial];
    store.append_activity(org, &late).await.unwrap();
    store.append_activity(org, &early).await.unwrap();

    let mut expected = UsageTotal::new("x");
    expected.add(0, 4, at(DAY), &format!("x at {DAY}"));
    expected.members = 2;
    assert_eq!(usage(store, org, UsageBy::Capability, 0).await, [expected.clone()]);
    let expected = UsageTotal { executions: 1, members: 1, ..expected };
    assert_eq!(usage(store, org, UsageBy::Capability, DAY).await, [expected]);

    let days = usage(store, org, UsageBy::Day, 0).await;
    let days: Vec<_> = days.iter().map(|day| (day.executions, day.members)).collect();
    assert_eq!(days, [(3, 2), (1, 1)]);
    let members = usage(store, org, UsageBy::Member, 0).await;
    let members: Vec<_> = members.iter().map(|one| (&*one.label, one.executions)).collect();
    assert_eq!(members, [("", 1), ("ada", 2), ("bo", 1)]);
}

async fn activity_creates_no_organization_and_goes_with_its_own(store: &dyn Store, org: &OrgId) {
    let other = OrgId::from("other");
    let records = [record(0, "ada", "x", "ok")];
    store.append_activity(org, &records).await.unwrap();
    store.append_activity(&other, &records).await.unwrap();
    assert_eq!(store.organizations(None, 1).await.unwrap(), []);

    store.erase(&other).await.unwrap();
    assert_eq!(all(store, &other).await, []);
    for by in EVERY_WAY {
        assert_eq!(usage(store, &other, by, 0).await, []);
    }
    assert_eq!(store.expire_activity(&other, Day::of(at(DAY)), 9).await.unwrap(), 0);
    assert_eq!(all(store, org).await, records);
}

async fn all_queries_of_one_organization_are_erased_and_the_records_stay(
    store: &dyn Store,
    org: &OrgId,
) {
    let neighbour = OrgId::from("keeps its queries");
    // More than a store erases in one step.
    let plain: Vec<_> = (0..1001).rev().map(|millis| record(millis, "ada", "x", "ok")).collect();
    let search = Some(KeptSearch::new("words".into(), Vec::new(), false));
    let with_query =
        |record: &ActivityRecord| ActivityRecord { search: search.clone(), ..record.clone() };
    let kept: Vec<_> = plain.iter().map(with_query).collect();
    store.append_activity(org, &kept).await.unwrap();
    store.append_activity(&neighbour, &kept[..1]).await.unwrap();

    store.erase_queries(org, &[QueryErasure::All]).await.unwrap();
    assert_eq!(all(store, org).await, plain);
    assert_eq!(all(store, &neighbour).await, kept[..1]);
    store.erase(&neighbour).await.unwrap();
}

const MEMBERS: [&str; 4] = ["ada", "bo", "cy", "di"];
const NAMES: [&str; 4] = ["a:1", "a:12", "a:2", "b:1"];

fn random_record(dice: &mut Dice, serial: usize) -> ActivityRecord {
    let millis = dice.below(4) * DAY + serial;
    let member = *dice.pick(&MEMBERS);
    let name = *dice.pick(&NAMES);
    let outcome = *dice.pick(&["ok", "ok", "error", "started", "quota_exceeded"]);
    let mut record = record(millis, member, name, outcome);
    match dice.below(6) {
        0 => (record.member_id, record.member) = (None, None),
        1 => record.details.tried_by = Some("root".into()),
        2 | 3 => {
            record.operation = "search".into();
            let matches = Vec::from_iter(record.name.take());
            record.search = Some(KeptSearch::new("words".into(), matches, false));
        }
        _ => {}
    }
    record
}

fn random_filter(dice: &mut Dice) -> ActivityFilter {
    let mut text = |choices: &[&str]| dice.maybe(choices).copied().unwrap_or_default().to_owned();
    ActivityFilter {
        member_id: text(&["id of ada", ""]),
        except_member_ids: vec![text(&["id of bo", "id of cy"]), "id of nobody".into()],
        member: text(&["bo", ""]),
        operation: text(&["search", "execute"]),
        name_prefix: text(&["a:", "a:1"]),
        since: at(dice.below(2) * DAY).plus(Duration::from_millis(dice.below(50) as u64)),
        before: Some((at(dice.below(5) * DAY + 40), 0)),
        refused: dice.below(4) == 0,
    }
}

async fn random_activity_agrees_with_the_model(store: &dyn Store, org: &OrgId) {
    let model: &dyn Store = &MemoryStore::new();
    let mut dice = Dice(7);
    for round in 0..6 {
        let records: Vec<_> = (0..30).map(|n| random_record(&mut dice, round * 30 + n)).collect();
        let erasures = [
            QueryErasure::ByMember(format!("id of {}", dice.pick(&MEMBERS))),
            QueryErasure::ThatFound(dice.pick(&NAMES).to_string()),
        ];
        for log in [store, model] {
            log.append_activity(org, &records).await.unwrap();
            log.erase_queries(org, &erasures).await.unwrap();
            let before = Day::of(at(round / 2 * DAY));
            while log.expire_activity(org, before, 7).await.unwrap() > 0 {}
        }
        assert_eq!(all(store, org).await, all(model, org).await);
        for _ in 0..5 {
            let filter = random_filter(&mut dice);
            let expected = model.activity(org, &filter, 10).await.unwrap();
            assert_eq!(store.activity(org, &filter, 10).await.unwrap(), expected, "{filter:?}");
        }
        for by in EVERY_WAY {
            let since = dice.below(4) * DAY;
            assert_eq!(usage(store, org, by, since).await, usage(model, org, by, since).await);
        }
    }
    let left = all(store, org).await;
    assert!(left.iter().all(|record| Day::of(record.key.0) >= Day::of(at(2 * DAY))));
    assert!(left.iter().any(|record| record.search.is_some()));
    assert!(left.iter().any(|record| record.operation == "search" && record.search.is_none()));
}
