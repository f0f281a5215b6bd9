//! The host plugins of `serve`, and a quota that replicas share.

use capability_rail::{Caller, Draft, FailureCode, HostSkills, Library, Period, Quota, Rail};
use capability_store_postgres::PostgresStore;

use crate::support::*;

#[test]
fn they_are_granted_narrowed_archived_and_explained_while_no_server_runs() {
    let it = Installation::sqlite();
    it.write_skill("skills", "triage", "Sort the queue.");
    it.write("api.yaml", "openapi: 3.1.0\npaths: {/rooms: {get: {operationId: listRooms}}}");
    for line in ["member add ada", "member add bob", "team add support ada"] {
        it.run(line);
    }
    let names = |member: &str| -> Vec<String> {
        let line = format!(
            "list --as {member} --skills skills --openapi api.yaml --api-url http://127.0.0.1:9"
        );
        it.run(&line)
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| entry["name"].as_str().unwrap().into())
            .collect()
    };
    assert_eq!(names("ada"), ["skill:triage"]);
    assert_eq!(it.run("explain bob host:skills")["allowed"], true);

    for line in
        ["grant member:bob host:api", "revoke org host:skills", "grant team:support host:skills"]
    {
        it.run(line);
    }
    assert_eq!([names("ada"), names("bob")], [["skill:triage"], ["listRooms"]]);
    assert_eq!(it.run("explain bob skill:triage")["refusal"], "no_grant");

    it.run("archive host:api/listRooms");
    assert!(names("bob").is_empty());
    assert!(it.refusal(&words("archive host:skils")).1.contains("skills"));
}

#[tokio::test(flavor = "multi_thread")]
async fn two_replicas_under_load_admit_exactly_the_quota() {
    const QUOTA: u64 = 150;
    let _postgres = POSTGRES.read().await;
    let it = Installation::postgres().await;
    let mut clients = tokio::task::JoinSet::new();
    let day = || Library::now().as_millis() / 86_400_000;
    let first_day = day();
    for _ in 0..2 {
        let library = Library::new(PostgresStore::connect(&it.db).await.unwrap());
        let skills = HostSkills::new([Draft::skill("---\nname: triage\n---\nSort.")]);
        let rail = Rail::builder(library)
            .source(skills)
            .interceptor(Quota::per_organization(QUOTA, Period::Day))
            .build();
        for client in 0..16 {
            let (rail, caller) =
                (rail.clone(), Caller::asserted("acme", format!("user-{client}"), [], false));
            clients.spawn(async move {
                let mut admitted = 0;
                loop {
                    match rail.execute(&caller, "skill:triage").await {
                        Ok(_) => admitted += 1,
                        Err(failure) => return (admitted, failure.code),
                    }
                }
            });
        }
    }
    let outcomes = clients.join_all().await;
    assert!(outcomes.iter().all(|(_, code)| *code == FailureCode::QuotaExceeded), "{outcomes:?}");
    let admitted: u64 = outcomes.iter().map(|(admitted, _)| admitted).sum();
    // At midnight the quota starts again.
    let most = if day() == first_day { QUOTA } else { 2 * QUOTA };
    assert!((QUOTA..=most).contains(&admitted), "{admitted}");
}

#[test]
fn revoking_closes_what_the_document_opens_and_an_unchecked_title_is_called_so() {
    let it = Installation::sqlite();
    it.write(
        "api.yaml",
        "openapi: 3.1.0\nx-capability-audience: members\npaths: {/rooms: {get: {operationId: listRooms}}}",
    );
    it.run("member add ada");
    let listed = || it.run("list --as ada --openapi api.yaml --api-url http://127.0.0.1:9");
    assert_eq!(listed()[0]["name"], "listRooms");
    it.run("revoke org host:api");
    assert_eq!(listed(), serde_json::json!([]));
    assert_eq!(it.run("archive host:desk/refnud --host-plugin desk")["unchecked"], true);
}
