//! The activity log: what it records, what it never holds, and what erases it.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use capability_rail::admin::{
    ActivityEntry, ListActivity, ListUnused, ListUsage, UsageBy, UsageEntry,
};
use capability_rail::store::{ActivityFilter, ActivityRecord, Day, MemoryStore};
use capability_rail::*;
use serde_json::{Value, json};

use crate::host_plugins::{desk, refund_of};
use crate::replicas::Watched;
use crate::support::{ORG, Org, admin, member, skill, write};

async fn entries(library: &Library, request: Value) -> Vec<ActivityEntry> {
    let request: ListActivity = serde_json::from_value(request).unwrap();
    library.admin(&admin()).activity(&request, &Paging::all()).await.unwrap().items
}

/// Each record as `member operation title outcome`, oldest first.
async fn lines(library: &Library, request: Value) -> Vec<String> {
    let line = |entry: ActivityEntry| {
        let member = entry.member.unwrap_or("-".into());
        let title = entry.title.unwrap_or("-".into());
        format!("{member} {} {title} {}", entry.operation, entry.outcome)
    };
    entries(library, request).await.into_iter().rev().map(line).collect()
}

async fn usage(library: &Library, by: UsageBy) -> Value {
    let mut request = ListUsage::default();
    request.by = by;
    json!(library.admin(&admin()).usage(&request, &Paging::all()).await.unwrap().items)
}

async fn stored(library: &Library, org: &str) -> Vec<ActivityRecord> {
    library.flush_activity().await;
    library.store().activity(&org.into(), &ActivityFilter::default(), usize::MAX).await.unwrap()
}

/// Ada and Bo are in the directory, and everyone may use `notes` and `slides`.
async fn office() -> (Org, Object) {
    let org = Org::new().await;
    let notes = org.publish(skill("notes", "$ARGUMENTS")).await;
    org.publish(skill("slides", "")).await;
    write(org.library(), |tx| {
        tx.put_member(Member::new("ada"))?;
        tx.put_member(Member::new("bo"))?;
        tx.grant(Subject::Org, &org.plugin, Role::Viewer)
    })
    .await;
    (org, notes)
}

fn listed(name: &str) -> Caller {
    Caller::member(ORG, name)
}

async fn keep_queries(library: &Library) {
    write(library, |tx| tx.set_metadata(Settings::KEEP_QUERIES, true.into())).await;
}

#[tokio::test]
async fn calls_are_recorded_by_default_without_arguments_results_or_queries() {
    let (org, notes) = office().await;
    let ada = listed("ada");
    org.rail.search(&ada, "hunter2 notes").await.unwrap();
    org.rail.execute(&ada, ExecuteRequest::new(notes.name()).arguments("hunter2")).await.unwrap();
    org.rail.execute(&ada, "https://example.com/?key=hunter2").await.unwrap_err();
    let view = org.library().view(&listed("bo")).await.unwrap();
    org.library().record(Activity::sign_in(view.principal()).client("An agent"));

    let expected = [
        "ada search - ok",
        "ada execute notes ok",
        "ada execute - unknown_capability",
        "bo sign_in - ok",
    ];
    assert_eq!(lines(org.library(), json!({})).await, expected);
    let records = format!("{:?}", stored(org.library(), ORG).await);
    assert!(!records.contains("hunter2"), "{records}");

    let filters = [
        (json!({"member": "bo"}), &expected[3..]),
        (json!({"what": "notes"}), &expected[1..2]),
        (json!({"what": "plugin:Language Tools"}), &expected[1..2]),
        (json!({"what": "marketplace:Engineering", "since": "1h"}), &expected[1..2]),
        (json!({"what": "slides"}), &expected[..0]),
        (json!({"operation": "search"}), &expected[..1]),
        (json!({"refused": true}), &expected[2..3]),
        (json!({"until": "1h"}), &expected[..0]),
    ];
    for (filter, expected) in filters {
        assert_eq!(lines(org.library(), filter.clone()).await, expected, "{filter}");
    }
}

#[tokio::test]
async fn pages_hold_each_record_once_and_only_admins_read_them() {
    let (org, _) = office().await;
    for _ in 0..7 {
        org.rail.search(&listed("ada"), "notes").await.unwrap();
    }
    let all = ListActivity::default();
    let mut paging = Paging::first(3);
    let mut paged = Vec::new();
    loop {
        let page = org.library().admin(&admin()).activity(&all, &paging).await.unwrap();
        paged.extend(page.items);
        let Some(next) = page.next else { break };
        paging = paging.after(next);
    }
    assert_eq!(paged.len(), 7);
    assert_eq!(paged, entries(org.library(), json!({})).await);

    let ada = listed("ada");
    let as_ada = org.library().admin(&ada);
    let refusals = [
        as_ada.activity(&all, &paging).await.err(),
        as_ada.usage(&ListUsage::default(), &Paging::all()).await.err(),
        as_ada.followed_searches().await.err(),
        org.rail.unused(&ada, &ListUnused::default(), &Paging::all()).await.err(),
        org.rail.demand(&ada, &Default::default()).await.err(),
        org.rail.activity_summary(&ada).await.err(),
    ];
    for refusal in refusals {
        assert!(matches!(refusal, Some(Error::Forbidden { .. })), "{refusal:?}");
    }
}

#[tokio::test]
async fn a_writing_call_is_in_the_store_before_it_runs_and_does_not_run_otherwise() {
    let store = Arc::new(Watched::default());
    let look = async |call: Call, next: Next| {
        let store = call.view().library().store().clone();
        let records = store.activity(&ORG.into(), &ActivityFilter::default(), 9).await.unwrap();
        assert_eq!(records[0].outcome, "started");
        next.run(call).await
    };
    let library = Library::new(store.clone());
    let rail =
        Rail::builder(library.clone()).plugin(desk(&Arc::default())).interceptor(look).build();

    store.refuses_cells.store(true, SeqCst);
    let failure = rail.execute(&member("ada"), refund_of(5)).await.unwrap_err();
    assert_eq!(failure.code, FailureCode::StoreUnavailable);
    assert_eq!(stored(&library, ORG).await, []);

    store.refuses_cells.store(false, SeqCst);
    rail.execute(&member("ada"), refund_of(5)).await.unwrap();
    let expected = ["ada execute refund store_unavailable", "ada execute refund ok"];
    assert_eq!(lines(&library, json!({"what": "host:desk"})).await, expected);
}

#[tokio::test]
async fn another_process_reads_it_soon_and_at_shutdown() {
    let store = MemoryStore::new();
    let rail = Rail::new(Library::new(store.clone()));
    let other = Library::new(store);
    rail.search(&member("ada"), "notes").await.unwrap();
    let arriving = async {
        while stored(&other, ORG).await.is_empty() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), arriving).await.unwrap();

    rail.search(&member("ada"), "notes").await.unwrap();
    assert!(rail.shutdown(Duration::from_secs(60)).await);
    assert_eq!(stored(&other, ORG).await.len(), 2);
}

#[tokio::test]
async fn a_former_members_refusals_are_recorded_and_a_strangers_are_not() {
    let (org, _) = office().await;
    let library = org.library();
    write(library, |tx| {
        tx.add_token("ada", Digest::of("ada's"))?;
        tx.add_token("bo", Digest::of("bo's"))
    })
    .await;
    write(library, |tx| tx.remove_member("ada").and(tx.suspend_member("bo"))).await;
    write(library, |tx| tx.put_member(Member::new("ada"))).await;

    for secret in ["ada's", "bo's", "nobody's"] {
        library.record_denial(&Caller::token(ORG, Digest::of(secret))).await;
        library.record_denial(&Caller::token("elsewhere", Digest::of(secret))).await;
    }
    org.rail.search(&Caller::member("elsewhere", "ada"), "notes").await.unwrap_err();
    org.rail.search(&listed("bo"), "notes").await.unwrap_err();
    org.rail.shutdown(Duration::from_secs(60)).await;
    let expected = [
        "ada authenticate - member_removed",
        "bo authenticate - member_suspended",
        "bo search - member_suspended",
    ];
    assert_eq!(lines(library, json!({})).await, expected);
    assert_eq!(lines(library, json!({"member": "ada"})).await, [""; 0], "a namesake's own");
    assert_eq!(stored(library, "elsewhere").await, []);

    for _ in 0..200 {
        library.record_denial(&listed("bo")).await;
    }
    // The flood may cross into a second minute.
    assert!(stored(library, ORG).await.len() <= 21);
}

#[tokio::test]
async fn usage_counts_what_ran_by_lasting_id_and_no_trial_as_the_members_own() {
    let (org, notes) = office().await;
    let name = notes.name().to_string();
    org.rail.search(&listed("ada"), "notes").await.unwrap();
    org.rail.execute(&listed("ada"), name.as_str()).await.unwrap();
    let mut rename = MemberEdit::default();
    rename.name = Some("ada.l".into());
    write(org.library(), |tx| tx.edit_member("ada", &rename)).await;
    org.rail.execute(&listed("ada.l"), name.as_str()).await.unwrap();
    let trial = listed("bo").with_extension(Trial::by("root"));
    org.rail.search(&trial, "notes").await.unwrap();
    org.rail.execute(&trial, name.as_str()).await.unwrap();

    let by_capability = usage(org.library(), UsageBy::Capability).await;
    let total = &by_capability[0];
    let total = json!([total["name"], total["title"], total["executions"], total["members"]]);
    assert_eq!(total, json!([name, "notes", 3, 1]), "{by_capability}");
    let by_member = usage(org.library(), UsageBy::Member).await;
    let totals = by_member.as_array().unwrap().iter();
    let totals: Vec<_> =
        totals.map(|one| json!([one["member"], one["searches"], one["executions"]])).collect();
    assert_eq!(totals, [json!(["ada.l", 1, 2]), json!([null, 0, 1])]);

    let of_ada = lines(org.library(), json!({"member": "ada.l", "what": name})).await;
    assert_eq!(of_ada, ["ada execute notes ok", "ada.l execute notes ok"]);
    let of_bo = entries(org.library(), json!({"member": "bo"})).await;
    assert_eq!(of_bo[0].tried_by.as_deref(), Some("root"));

    let unused = org.rail.unused(&admin(), &ListUnused::default(), &Paging::all()).await.unwrap();
    assert_eq!(Vec::from_iter(unused.items.iter().map(|one| &one.title)), ["slides"]);
    let summary = org.rail.activity_summary(&admin()).await.unwrap();
    let executions: u64 = summary.days.iter().map(|day| day.executions).sum();
    assert_eq!((summary.days.len(), executions, summary.unused), (30, 3, 1));
}

#[tokio::test]
async fn a_removal_and_a_purge_erase_their_queries_even_those_that_wait_on_another_replica() {
    let (org, notes) = office().await;
    let library = org.library();
    keep_queries(library).await;
    let replica = Rail::new(Library::new(library.store().clone()));
    for rail in [&org.rail, &replica] {
        for (name, query) in [("ada", "slides of ada"), ("bo", "notes"), ("bo", "slides")] {
            rail.search(&listed(name), query).await.unwrap();
        }
        library.flush_activity().await;
    }
    write(library, |tx| tx.remove_member("ada")).await;
    library.purge(&admin(), &Purge::new(notes.id(), None)).await.unwrap();
    replica.library().flush_activity().await;

    let left = entries(library, json!({})).await;
    let queries: Vec<_> = left.iter().filter_map(|entry| entry.query.as_deref()).collect();
    assert_eq!((left.len(), queries), (6, vec!["slides", "slides"]));
    assert_eq!(entries(library, json!({"member": "ada"})).await.len(), 2, "her records stay");
}

#[tokio::test]
async fn deleting_an_organization_erases_its_activity_and_what_waits() {
    let (org, _) = office().await;
    org.rail.search(&listed("ada"), "notes").await.unwrap();
    assert_eq!(stored(org.library(), ORG).await.len(), 1);
    org.rail.search(&listed("ada"), "notes").await.unwrap();
    org.library().delete_organization(&admin()).await.unwrap();
    assert_eq!(stored(org.library(), ORG).await, []);
}

#[tokio::test]
async fn records_are_hidden_and_then_deleted_after_the_days_that_are_set() {
    let (org, _) = office().await;
    let library = org.library();
    let days_ago = |days: u32| {
        let key = (Day::of(Library::now()).minus(days).start(), 0);
        ActivityRecord::new(key, "search", "ok")
    };
    let records = [days_ago(1), days_ago(20), days_ago(95)];
    library.store().append_activity(&ORG.into(), &records).await.unwrap();
    assert_eq!(entries(library, json!({})).await.len(), 2);
    assert_eq!(library.expire_activity().await.unwrap(), 1);

    write(library, |tx| tx.set_metadata(Settings::USAGE_DAYS, 7.into())).await;
    let mut by_day = ListUsage::default();
    by_day.by = UsageBy::Day;
    let days = library.admin(&admin()).usage(&by_day, &Paging::all()).await.unwrap().items;
    assert!(matches!(days.as_slice(), [UsageEntry::Day(day)] if day.searches == 1), "{days:?}");
    assert_eq!(library.expire_activity().await.unwrap(), 1);
    assert_eq!(stored(library, ORG).await, records[..1]);
}

#[tokio::test]
async fn what_is_unused_is_paged_across_sources_and_filtered() {
    let (org, _) = office().await;
    let rail = Rail::builder(org.library().clone()).plugin(desk(&Arc::default())).build();
    rail.execute(&member("cy"), refund_of(5)).await.unwrap();
    let mut paging = Paging::first(1);
    let mut titles = Vec::new();
    loop {
        let page = rail.unused(&admin(), &ListUnused::default(), &paging).await.unwrap();
        titles.push(page.items[0].title.clone());
        let Some(next) = page.next else { break };
        paging = paging.after(next);
    }
    titles.sort();
    assert_eq!(titles, ["notes", "slides", "triage", "whoami"]);
    assert_eq!(rail.activity_summary(&admin()).await.unwrap().unused, 4);

    for (filter, count) in [("LANGUAGE", 2), ("slid", 1), ("desk", 2), ("refund", 0)] {
        let mut request = ListUnused::default();
        request.filter = Some(filter.into());
        let page = rail.unused(&admin(), &request, &Paging::all()).await.unwrap();
        assert_eq!(page.items.len(), count, "{filter}");
    }
}

#[tokio::test]
async fn a_large_organizations_summary_is_kept_but_never_shows_an_erased_query() {
    let (org, _) = office().await;
    keep_queries(org.library()).await;
    let now = Library::now();
    let many: Vec<_> =
        (0..10_001).map(|id| ActivityRecord::new((now, id), "search", "ok")).collect();
    org.library().store().append_activity(&ORG.into(), &many).await.unwrap();
    org.rail.search(&listed("ada"), "pizza").await.unwrap();
    let first = org.rail.activity_summary(&admin()).await.unwrap();
    assert_eq!(first.demand[0].query, "pizza");

    org.rail.search(&listed("bo"), "slides").await.unwrap();
    write(org.library(), |tx| tx.remove_member("ada")).await;
    let second = org.rail.activity_summary(&admin()).await.unwrap();
    assert_eq!((second.days, second.demand), (first.days, Vec::new()));
}

#[tokio::test]
async fn a_revoked_tokens_use_is_recorded_with_its_id_under_todays_name() {
    let (org, _) = office().await;
    let library = org.library();
    let id = write(library, |tx| tx.add_token("ada", Digest::of("leaked"))).await;
    write(library, |tx| tx.revoke_token(&id)).await;
    let mut rename = MemberEdit::default();
    rename.name = Some("ada.l".into());
    write(library, |tx| tx.edit_member("ada", &rename)).await;

    library.record_denial(&Caller::token(ORG, Digest::of("leaked"))).await;
    assert_eq!(lines(library, json!({})).await, ["ada.l authenticate - token_revoked"]);
    assert_eq!(entries(library, json!({})).await[0].via, Some(format!("token {id}")));
}

async fn stored_queries(library: &Library) -> Vec<String> {
    let records = stored(library, ORG).await;
    records.into_iter().filter_map(|record| Some(record.search?.query)).collect()
}

#[tokio::test]
async fn ceasing_to_keep_queries_erases_them_even_those_that_wait_on_another_replica() {
    let (org, _) = office().await;
    let library = org.library();
    let replica = Rail::new(Library::new(library.store().clone()));
    for off in [json!(false), Value::Null] {
        keep_queries(library).await;
        org.rail.search(&listed("ada"), "written").await.unwrap();
        assert_eq!(stored_queries(library).await, ["written"]);
        replica.search(&listed("bo"), "waiting").await.unwrap();

        write(library, |tx| tx.set_metadata(Settings::KEEP_QUERIES, off.clone())).await;
        assert_eq!(stored_queries(replica.library()).await, [""; 0]);
    }
    assert_eq!(stored(library, ORG).await.len(), 4, "the records stay");
}

#[tokio::test]
async fn a_member_whom_a_restore_removes_loses_their_queries_and_is_still_known_when_refused() {
    let (org, _) = office().await;
    let library = org.library();
    keep_queries(library).await;
    let export = library.export(&admin()).await.unwrap();
    write(library, |tx| {
        tx.put_member(Member::new("cy"))?;
        tx.add_token("cy", Digest::of("cy's"))
    })
    .await;
    for name in ["ada", "cy"] {
        org.rail.search(&listed(name), name).await.unwrap();
    }
    library.replace(&admin(), &export, &Replace::default()).await.unwrap();

    assert_eq!(stored_queries(library).await, ["ada"]);
    library.record_denial(&Caller::token(ORG, Digest::of("cy's"))).await;
    let refused = lines(library, json!({"refused": true})).await;
    assert_eq!(refused, ["cy authenticate - member_removed"]);
}

#[tokio::test]
async fn a_key_that_is_sent_as_a_name_is_not_kept() {
    let (org, _) = office().await;
    for name in ["skill:drop_all", "sk-live-4eC39HqLyjWD", "opensesame"] {
        org.rail.execute(&listed("ada"), name).await.unwrap_err();
    }
    let names: Vec<_> =
        entries(org.library(), json!({})).await.into_iter().map(|entry| entry.name).collect();
    assert_eq!(names, [None, None, Some("skill:drop_all".to_owned())]);
}

#[tokio::test]
async fn a_removed_connection_is_found_by_the_name_that_it_had() {
    let (org, _) = office().await;
    let mut records = Vec::new();
    for (id, connection, tool) in [(0, "crm", "find"), (1, "crm", "drop"), (2, "wiki", "find")] {
        let mut record = ActivityRecord::new((Library::now(), id), "execute", "ok");
        record.name = Some(format!("mcp:conn_{connection}:{tool}"));
        record.details.plugin = Some(connection.into());
        record.details.title = Some(tool.into());
        records.push(record);
    }
    org.library().store().append_activity(&ORG.into(), &records).await.unwrap();

    let expected = ["- execute find ok", "- execute drop ok"];
    assert_eq!(lines(org.library(), json!({"what": "connection:crm"})).await, expected);
    assert_eq!(lines(org.library(), json!({"what": "connection:crm/drop"})).await, expected[1..]);
}
