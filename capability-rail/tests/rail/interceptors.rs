//! Quotas, confirmations, redaction and a host's own interceptors.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use capability_rail::store::MemoryStore;
use capability_rail::*;
use serde_json::json;

use crate::host_plugins::{Desk, answer, desk, refund_of};
use crate::support::{admin, member, skill, write};

fn builder(store: &MemoryStore, state: &Arc<Desk>) -> RailBuilder {
    Rail::builder(Library::new(store.clone())).plugin(desk(state))
}

async fn question(rail: &Rail, caller: &Caller, cents: u32) -> String {
    let failure = rail.execute(caller, refund_of(cents)).await.unwrap_err();
    assert_eq!(failure.code, FailureCode::ConfirmationRequired);
    failure.action.unwrap().confirmation.unwrap()
}

async fn reply(
    rail: &Rail,
    caller: &Caller,
    id: &str,
    confirmed: bool,
) -> Result<Confirmation, Error> {
    Confirmations::of(&rail.library().view(caller).await?).answer(id, confirmed).await
}

#[tokio::test]
async fn an_interceptor_changes_arguments_and_results_and_never_the_name() {
    let state = Arc::default();
    let double = async |mut call: Call, next: Next| {
        call.change_arguments(|request| {
            *request = ExecuteRequest::new("host:desk:whoami").body(json!({"cents": 10}))
        });
        next.run(call).await.map(|result| Execution::Json(json!({"wrapped": result})))
    };
    let redact = Redact::new([r"\d{16}"]).unwrap();
    let rail = builder(&MemoryStore::new(), &state).interceptor(double).interceptor(redact).build();
    assert_eq!(
        answer(&rail, &member("ada"), refund_of(5)).await,
        json!({"wrapped": {"card": "[redacted]"}})
    );
    assert_eq!(state.refunded.load(SeqCst), 10);
}

#[tokio::test]
async fn redaction_covers_a_plugins_text_its_files_and_listings() {
    let rail = builder(&MemoryStore::new(), &Arc::default())
        .interceptor(Redact::new(["key-[a-z]+"]).unwrap())
        .build();
    let draft =
        skill("deploy", "Use key-zanzibar.").with_file("skills/deploy/a.txt", "key-zanzibar");
    let name = write(rail.library(), |tx| {
        let plugin = tx.add_plugin("ops", "")?;
        Ok(tx.publish(&plugin, &draft)?.name())
    })
    .await;
    let listed = rail.inspect(&rail.library().view(&admin()).await.unwrap(), &name).await.unwrap();
    assert_eq!(listed.digest, Some(Digest::of(listed.content.unwrap())));
    for request in [ExecuteRequest::new(&name), ExecuteRequest::new(&name).file("a.txt")] {
        let result = answer(&rail, &admin(), request).await.to_string();
        assert!(result.contains("[redacted]") && !result.contains("zanzibar"), "{result}");
    }
    assert!(!Redact::new(["(secret"]).unwrap_err().to_string().contains("secret"));
}

#[tokio::test]
async fn replicas_share_a_quota_which_only_executions_spend() {
    let (store, state) = (MemoryStore::new(), Arc::default());
    let replica = || {
        let by_member =
            builder(&store, &state).interceptor(Quota::per_organization(5, Period::Day));
        by_member.interceptor(Quota::per_member(3, Period::Day)).build()
    };
    let (replicas, ada) = ([replica(), replica()], member("ada"));
    let view = replicas[0].library().view(&ada).await.unwrap();
    replicas[0].inspect(&view, &"host:desk:triage".parse().unwrap()).await.unwrap();
    replicas[0].execute(&ada, refund_of(1).describe()).await.unwrap();
    replicas[0].execute(&ada, refund_of(1).body(json!({}))).await.unwrap_err();

    for (caller, total) in
        [(&ada, 3), (&member("bob"), 5), (&Caller::asserted("globex", "ada", [], false), 8)]
    {
        for turn in 0..6 {
            _ = replicas[turn % 2].execute(caller, refund_of(1)).await;
        }
        assert_eq!(state.refunded.load(SeqCst), total);
    }
    assert_eq!(answer(&replicas[0], &ada, "host:desk:triage").await["error"], "quota_exceeded");
}

#[tokio::test]
async fn a_confirmation_holds_once_for_its_person_and_arguments_on_any_replica() {
    let (store, state) = (MemoryStore::new(), Arc::default());
    let page = |org: &OrgId, id: &str| format!("https://desk.test/{org}/confirm/{id}");
    let first = builder(&store, &state).interceptor(ConfirmDestructive::on_page(page)).build();
    let second = builder(&store, &state).interceptor(ConfirmDestructive).build();
    let (ada, bob) = (member("ada"), member("bob"));
    let id = question(&first, &ada, 5).await;
    let action = answer(&first, &ada, refund_of(5)).await["action"].take();
    assert_eq!([&action["type"], &action["url"]], ["confirm", &page(ada.org(), &id)]);

    reply(&second, &bob, &id, true).await.unwrap_err();
    assert!(reply(&second, &ada, &id, true).await.unwrap().question().contains(r#""cents":5"#));
    question(&second, &ada, 6).await;
    question(&second, &bob, 5).await;
    assert_eq!(state.refunded.load(SeqCst), 0);
    first.execute(&ada, refund_of(5)).await.unwrap();

    let again = question(&first, &ada, 5).await;
    reply(&first, &ada, &id, true).await.unwrap_err();
    reply(&first, &ada, &again, false).await.unwrap();
    assert_eq!(reply(&first, &ada, &again, true).await.unwrap().state, ConfirmationState::Declined);
    assert_eq!(answer(&first, &ada, refund_of(5)).await["error"], "policy_blocked");
    assert_eq!(state.refunded.load(SeqCst), 5);
}
