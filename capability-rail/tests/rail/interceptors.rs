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

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Delete {
    note: String,
    tickets: Vec<Ticket>,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Ticket {
    id: u32,
}

async fn delete(_: Context<()>, args: Delete) -> Result<serde_json::Value, Failure> {
    match args.tickets.first() {
        Some(ticket) => Ok(json!({"id": ticket.id, "mimeType": "text/csv", "data": args.note})),
        None => Err(Failure::new(FailureCode::InvalidCapabilityArguments, "Name a ticket.")),
    }
}

fn tickets() -> RailBuilder {
    let plugin =
        HostPlugin::new("tickets", ()).function(Function::new("delete", delete).destructive());
    Rail::builder(Library::new(MemoryStore::new())).plugin(plugin)
}

fn deletion(body: serde_json::Value) -> ExecuteRequest {
    ExecuteRequest::new("host:tickets:delete").body(body)
}

#[tokio::test]
async fn a_function_gets_only_arguments_that_an_interceptor_finds_by_name() {
    let rail = tickets().build();
    for body in [
        json!(["", [{"id": 1}]]),
        json!({"note": "", "tickets": [[1]]}),
        json!({"note": "", "tickets": [{"id": 1, "keep": true}]}),
    ] {
        let refusal = answer(&rail, &admin(), deletion(body)).await;
        assert_eq!(refusal["error"], "invalid_capability_arguments");
    }
}

#[tokio::test]
async fn a_question_shows_every_argument_and_is_asked_once() {
    let rail = tickets().interceptor(ConfirmDestructive).interceptor(ConfirmDestructive).build();
    let padded = deletion(json!({"note": "é".repeat(100_000), "tickets": [{"id": 4711}]}));
    let failure = rail.execute(&admin(), padded.clone()).await.unwrap_err();
    let id = failure.action.unwrap().confirmation.unwrap();
    let question = reply(&rail, &admin(), &id, true).await.unwrap().question();
    assert!(question.contains("4711") && question.len() < 1000, "{question}");
    assert_eq!(answer(&rail, &admin(), padded).await["id"], 4711);

    let many = deletion(json!({"note": "", "tickets": vec![json!({"id": 1}); 5000]}));
    assert!(rail.execute(&admin(), many).await.unwrap_err().message.contains("split the call"));
}

#[tokio::test]
async fn a_call_that_ran_spends_quota_however_it_fails() {
    let rail = tickets().interceptor(Quota::per_organization(1, Period::Day)).build();
    for code in ["invalid_capability_arguments", "quota_exceeded"] {
        let empty = deletion(json!({"note": "", "tickets": []}));
        assert_eq!(answer(&rail, &admin(), empty).await["error"], code);
    }
}

#[tokio::test]
async fn redaction_spares_only_the_media_of_an_mcp_result() {
    let redact = || Redact::new([r"\d{16}"]).unwrap();
    let card = "4111111111111111";
    let export = || deletion(json!({"note": card, "tickets": [{"id": 1}]}));
    let rail = tickets().interceptor(redact()).build();
    assert_eq!(answer(&rail, &admin(), export()).await["data"], "[redacted]");

    let blocks =
        move |text| json!([{"type": "image", "data": card}, {"type": "text", "text": text}]);
    let upstream =
        async move |_: Call, _: Next| Ok(Execution::Upstream(json!({"content": blocks(card)})));
    let rail = tickets().interceptor(redact()).interceptor(upstream).build();
    assert_eq!(answer(&rail, &admin(), export()).await["content"], blocks("[redacted]"));
}
