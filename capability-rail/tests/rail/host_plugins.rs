//! A host's functions and skills, as each organization grants, narrows and archives them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use capability_rail::store::MemoryStore;
use capability_rail::*;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::support::{admin, member, skill, write};

#[derive(Default)]
pub(crate) struct Desk {
    pub(crate) refunded: AtomicU32,
    started: Notify,
}

struct Session(&'static str);

/// Refund an order.
#[derive(Deserialize, JsonSchema)]
struct Refund {
    /// What the customer gets back.
    cents: u32,
}

async fn refund(cx: Context<Arc<Desk>>, args: Refund) -> Result<Value, Failure> {
    if args.cents > 1000 {
        return Err(Failure::domain("declined", "That is over the limit."));
    }
    cx.state().refunded.fetch_add(args.cents, SeqCst);
    Ok(json!({"card": "4111111111111111"}))
}

async fn whoami(cx: Context<Arc<Desk>>, (): ()) -> Result<&'static str, Failure> {
    Ok(cx.extension::<Session>()?.0)
}

pub(crate) fn desk(state: &Arc<Desk>) -> HostPlugin<Arc<Desk>> {
    HostPlugin::new("desk", state.clone())
        .function(Function::new("refund", refund).destructive())
        .function(Function::new("whoami", whoami).read_only())
        .skills([skill("triage", "Sort the queue.").with_file("skills/triage/steps.md", "Steps")])
        .audience(Audience::Everyone)
}

pub(crate) fn refund_of(cents: u32) -> ExecuteRequest {
    ExecuteRequest::new("host:desk:refund").body(json!({"cents": cents}))
}

fn rail_with<S: Send + Sync + 'static>(plugin: HostPlugin<S>) -> Rail {
    Rail::builder(Library::new(MemoryStore::new())).plugin(plugin).build()
}

pub(crate) async fn answer(
    rail: &Rail,
    caller: &Caller,
    request: impl Into<ExecuteRequest>,
) -> Value {
    rail.execute(caller, request)
        .await
        .map_or_else(|failure| failure.to_json(), |result| result.to_json())
}

async fn names(rail: &Rail, caller: &Caller) -> Vec<String> {
    let view = rail.library().view(caller).await.unwrap();
    let listed = rail.list(&view, SearchType::All, &Paging::all()).await.unwrap().items;
    listed.into_iter().map(|found| found.name.replace("host:desk:", "")).collect()
}

#[tokio::test]
async fn a_new_tenant_finds_and_runs_a_function_without_a_write() {
    let state = Arc::default();
    let (rail, ada) = (rail_with(desk(&state)), member("ada"));
    let found = rail.search(&ada, "give a customer money back").await.unwrap().matches.remove(0);
    assert_eq!(
        (&*found.name, &*found.summary),
        ("host:desk:refund", "[desk] refund: Refund an order.")
    );
    assert_eq!(found.arguments_schema.unwrap()["required"], json!(["cents"]));
    let overview = rail.search(&ada, "*").await.unwrap().plugins.unwrap();
    assert_eq!((&*overview[0].name, overview[0].count), ("desk", 3));

    rail.execute(&ada, refund_of(5)).await.unwrap();
    assert_eq!(state.refunded.load(SeqCst), 5);
    assert_eq!(
        answer(&rail, &ada, ExecuteRequest::new("host:desk:triage").file("steps.md")).await["content"],
        "Steps"
    );
    assert!(rail.library().organizations(&Paging::all()).await.unwrap().items.is_empty());
}

#[tokio::test]
async fn wrong_arguments_a_description_and_a_read_only_caller_run_nothing() {
    let state = Arc::default();
    let (rail, ada) = (rail_with(desk(&state)), member("ada"));
    for body in [json!({"cents": "five"}), json!({"cents": 5, "order": 1}), json!({})] {
        let refusal = answer(&rail, &ada, refund_of(0).body(body)).await;
        assert_eq!(refusal["error"], "invalid_capability_arguments");
        assert!(refusal["argumentsSchema"].is_object());
    }
    let reader = ada.read_only();
    assert_eq!(answer(&rail, &reader, refund_of(5)).await["error"], "insufficient_mcp_scope");
    let described = answer(&rail, &reader, refund_of(5).describe()).await;
    assert_eq!(
        described["argumentsSchema"]["properties"]["cents"]["description"],
        "What the customer gets back."
    );
    let view = rail.library().view(&admin()).await.unwrap();
    rail.inspect(&view, &"host:desk:whoami".parse().unwrap()).await.unwrap_err();
    assert_eq!(state.refunded.load(SeqCst), 0);
}

#[tokio::test]
async fn a_function_reads_the_hosts_session_and_its_errors_stay_its_own() {
    let missing =
        async |_: Context<_>, (): ()| Err::<(), _>(Error::not_found(Entity::File, "ticket 7"));
    let busy = async |_: Context<_>, (): ()| Err::<(), _>(Error::from(Conflict::Busy));
    let plugin = desk(&Arc::default())
        .function(Function::new("missing", missing))
        .function(Function::new("busy", busy));
    let (rail, ada) = (rail_with(plugin), member("ada"));
    assert_eq!(answer(&rail, &ada, "host:desk:whoami").await["error"], "policy_blocked");
    let signed_in = ada.clone().with_extension(Session("s-1"));
    assert_eq!(answer(&rail, &signed_in, "host:desk:whoami").await, json!({"result": "s-1"}));

    let declined = answer(&rail, &ada, refund_of(5000)).await;
    assert_eq!([&declined["error"], &declined["message"]], ["declined", "That is over the limit."]);
    let missing = answer(&rail, &ada, "host:desk:missing").await;
    assert!(missing["error"] == "not_found" && missing["message"].to_string().contains("ticket 7"));
    assert_eq!(answer(&rail, &ada, "host:desk:busy").await["error"], "conflict");
}

#[tokio::test]
async fn a_tenant_narrows_grants_archives_and_explains_and_no_other_is_affected() {
    let rail = rail_with(desk(&Arc::default()));
    let (library, whole, one) =
        (rail.library(), Target::host("desk"), Target::host_capability("desk", "triage"));
    let (agent, bob) = (Caller::asserted("acme", "ada", ["support"], false), member("bob"));
    write(library, |tx| {
        tx.revoke(&Subject::Org, &whole)?;
        tx.grant(Subject::team("support"), &whole, Role::Viewer)?;
        tx.grant(Subject::member("bob"), &one, Role::Viewer)?;
        tx.archive(tx.read().find("host:desk/whoami")?)
    })
    .await;
    assert_eq!(names(&rail, &agent).await, ["refund", "triage"]);
    assert_eq!(names(&rail, &bob).await, ["triage"]);
    assert_eq!(names(&rail, &member("cy")).await, [""; 0]);
    assert_eq!(
        answer(&rail, &bob, refund_of(1)).await,
        answer(&rail, &bob, "host:desk:none").await
    );
    assert_eq!(names(&rail, &Caller::asserted("globex", "cy", [], false)).await.len(), 3);

    let view = library.view(&admin()).await.unwrap();
    let explain = |who: &Caller, what: &str| {
        view.read().explain(who, &view.read().find(what).unwrap()).unwrap()
    };
    assert_eq!(explain(&agent, "host:desk:refund").access.unwrap().grant.unwrap().target, whole);
    assert_eq!(explain(&bob, "host:desk/refund").refusal, Some(Refusal::NoGrant));
    assert_eq!(explain(&agent, "host:desk/whoami").refusal, Some(Refusal::Archived));
    for unknown in ["host:dsek", "host:desk/none"] {
        assert!(matches!(view.read().find(unknown), Err(Error::NotFound { .. })));
    }
    library.write(&admin(), |tx| tx.revoke(&Subject::Org, &whole)).await.unwrap_err();

    // Its choices are all that the tenant stores, and they move with it.
    let export = library.export(&admin()).await.unwrap();
    let moved = rail_with(desk(&Arc::default()));
    moved.library().restore(&admin(), &export).await.unwrap();
    assert_eq!(names(&moved, &bob).await, ["triage"]);
}

#[tokio::test]
async fn a_plugin_is_for_admins_by_default_and_can_be_replaced_while_the_rail_runs() {
    let notes = |titles: &[&str]| {
        HostPlugin::new("desk", ()).skills(titles.iter().map(|title| skill(title, "")))
    };
    let rail = rail_with(notes(&["old", "with space"]));
    assert_eq!(
        (names(&rail, &member("ada")).await.len(), names(&rail, &admin()).await.len()),
        (0, 2)
    );
    let spaced = Target::host_capability("desk", "with space");
    write(rail.library(), |tx| tx.grant(Subject::member("ada"), &spaced, Role::Viewer)).await;
    write(rail.library(), |tx| {
        tx.grant(Subject::member("bob"), Target::host("desk"), Role::Viewer)
    })
    .await;

    rail.put_plugin(notes(&["new"]));
    assert_eq!(names(&rail, &member("bob")).await, ["new"]);
    write(rail.library(), |tx| tx.revoke(&Subject::member("ada"), &spaced)).await;
    rail.put_plugin(notes(&["with space"]));
    assert_eq!(names(&rail, &member("ada")).await, [""; 0]);
}

#[tokio::test]
async fn a_writing_function_runs_to_its_end_when_its_client_leaves_and_shutdown_waits_for_it() {
    async fn slow(cx: Context<Arc<Desk>>, (): ()) -> Result<(), Failure> {
        cx.state().started.notify_one();
        cx.cancelled().await;
        tokio::time::sleep(Duration::from_millis(20)).await;
        cx.state().refunded.store(u32::from(cx.is_cancelled()), SeqCst);
        Ok(())
    }
    let state = Arc::<Desk>::default();
    let (rail, ada) =
        (rail_with(desk(&state).function(Function::new("slow", slow))), member("ada"));
    tokio::select! {
        _ = rail.execute(&ada, "host:desk:slow") => unreachable!("it waits to be cancelled"),
        () = state.started.notified() => {}
    }
    assert!(rail.shutdown(Duration::from_secs(60)).await);
    assert_eq!(state.refunded.load(SeqCst), 1);
    rail.execute(&ada, refund_of(5)).await.unwrap_err();
}

#[tokio::test]
async fn a_panic_fails_that_call_alone() {
    async fn broken(_: Context<Arc<Desk>>, (): ()) -> Result<(), Failure> {
        panic!("the password is hunter2")
    }
    let plugin = desk(&Arc::default())
        .function(Function::new("writes", broken))
        .function(Function::new("reads", broken).read_only());
    let (rail, ada) = (rail_with(plugin), member("ada"));
    for name in ["host:desk:writes", "host:desk:reads"] {
        let failure = answer(&rail, &ada, name).await;
        assert!(failure["error"] == "provider_error" && !failure.to_string().contains("hunter2"));
    }
    rail.execute(&ada, refund_of(5)).await.unwrap();
}

/// Host skills under a manifest of the test's choice.
struct Declared(HostSkills, Option<HostManifest>);

#[async_trait]
impl Source for Declared {
    fn prefix(&self) -> Option<&str> {
        self.0.prefix()
    }

    fn manifest(&self) -> Option<HostManifest> {
        self.1.clone()
    }

    async fn offer(&self, view: &View, search_type: SearchType) -> Result<Offer, Failure> {
        self.0.offer(view, search_type).await
    }

    async fn execute(&self, view: &View, request: &ExecuteRequest) -> Result<Execution, Failure> {
        self.0.execute(view, request).await
    }
}

#[tokio::test]
async fn a_part_keeps_its_audience_and_obeys_the_kill_switch_beside_one_that_lists_nothing() {
    let part = |title, manifest| Declared(HostSkills::new([skill(title, "Text.")]), manifest);
    let mut manifest = HostManifest::new("remote", Audience::Admins)
        .with_capabilities([("wipe".to_owned(), CapabilityAudience::OnlyAdmins)]);
    manifest.calls_out = true;
    let plugin = HostPlugin::new("desk", ()).source(part("wipe", Some(manifest)));
    let rail = rail_with(plugin.source(part("greet", None)).audience(Audience::Everyone));
    assert_eq!(names(&rail, &member("ada")).await, ["skill:greet"]);
    assert_eq!(names(&rail, &admin()).await, ["skill:greet", "skill:wipe"]);

    let off = admin::SetSetting::new("capabilities.mcpConnections", json!(false));
    rail.library().admin(&admin()).set(&off).await.unwrap();
    assert_eq!(names(&rail, &admin()).await, ["skill:greet"]);
    assert_eq!(answer(&rail, &admin(), "skill:wipe").await["error"], "unknown_capability");
    let view = rail.library().view(&admin()).await.unwrap();
    for (title, allowed) in [("wipe", false), ("greet", true)] {
        let target = Target::host_capability("desk", title);
        assert_eq!(view.read().explain(&admin(), &target).unwrap().allowed, allowed);
    }
}
