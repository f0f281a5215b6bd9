//! Confirmation by elicitation, in both revisions, between replicas and on a stream.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use bytes::Bytes;
use capability_mcp::{McpServer, McpService, TestClient};
use capability_rail::store::MemoryStore;
use capability_rail::{
    Audience, Caller, ConfirmDestructive, Context, Failure, Function, HostPlugin, Library, Member,
    Rail,
};
use http::Response;
use http_body_util::{BodyExt, combinators::BoxBody};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::support::{builder, post_as};

const WIPE: &str = "host:desk:wipe";

type Reply = Response<BoxBody<Bytes, Infallible>>;

/// One organization, for any number of replicas.
struct Desk {
    store: MemoryStore,
    runs: Arc<AtomicU32>,
}

impl Desk {
    async fn new() -> Self {
        let desk = Self { store: MemoryStore::new(), runs: Arc::default() };
        let library = Library::new(desk.store.clone());
        for member in ["ada", "bob"] {
            library.write(&admin(), |tx| tx.put_member(Member::new(member))).await.unwrap();
        }
        desk
    }

    fn server(&self) -> McpServer {
        async fn wipe(cx: Context<Arc<AtomicU32>>, _: Value) -> Result<Value, Failure> {
            Ok(json!({"runs": cx.state().fetch_add(1, SeqCst) + 1}))
        }
        let plugin = HostPlugin::new("desk", self.runs.clone())
            .function(Function::new("wipe", wipe).destructive())
            .audience(Audience::Everyone);
        let rail = Rail::builder(Library::new(self.store.clone())).plugin(plugin);
        let page = ConfirmDestructive::on_page(|_, id| format!("https://desk.test/{id}"));
        rail.interceptor(page).build().into()
    }

    fn replica(&self) -> McpService {
        builder(self.server()).build()
    }

    fn runs(&self) -> u32 {
        self.runs.load(SeqCst)
    }
}

fn admin() -> Caller {
    Caller::operator("acme")
}

fn wipe(disk: u32) -> Value {
    let arguments = json!({"name": WIPE, "body": {"disk": disk}});
    let params = json!({"name": "execute_capability", "arguments": arguments});
    json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params})
}

fn initialize(capabilities: Value) -> Value {
    let client = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": client});
    json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})
}

fn answer(question: &Value, action: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": action}})
}

fn error_of(result: &Value) -> &Value {
    &result["structuredContent"]["error"]
}

/// The next message of a stream, or the only one of a JSON body.
async fn next(reply: &mut Reply) -> Value {
    let data = reply.frame().await.unwrap().unwrap().into_data().unwrap();
    serde_json::from_slice(data.strip_prefix(b"data: ").unwrap_or(&data)).unwrap()
}

/// A call in MCP 2026-07-28. With a state, it is a retry that accepts.
async fn call(service: &McpService, member: &str, mut message: Value, state: &Value) -> Value {
    let params = &mut message["params"];
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
    });
    if !state.is_null() {
        params["requestState"] = state.clone();
        params["inputResponses"] = json!({"confirm": {"action": "accept"}});
    }
    let request = post_as(member)
        .header("mcp-protocol-version", "2026-07-28")
        .header("mcp-method", "tools/call")
        .header("mcp-name", "execute_capability");
    let mut reply = service.handle(request.body(message.to_string()).unwrap()).await;
    next(&mut reply).await["result"].take()
}

/// The session id that a client of MCP 2025-11-25 is given.
async fn session(service: &McpService, capabilities: Value) -> Option<String> {
    let request = post_as("ada").body(initialize(capabilities).to_string()).unwrap();
    let reply = service.handle(request).await;
    assert_eq!(reply.status(), 200);
    Some(reply.headers().get("mcp-session-id")?.to_str().unwrap().to_owned())
}

async fn post_in(session: &str, service: &McpService, member: &str, message: Value) -> Reply {
    let request = post_as(member)
        .header("mcp-protocol-version", "2025-11-25")
        .header("mcp-session-id", session);
    service.handle(request.body(message.to_string()).unwrap()).await
}

#[tokio::test]
async fn the_test_client_confirms_declines_or_has_no_elicitation() {
    let desk = Desk::new().await;
    let router = axum::Router::new().route_service("/mcp", desk.replica());
    let ada = TestClient::new(router).bearer("ada");
    assert_eq!(ada.search("wipe").await.unwrap()["matches"][0]["name"], WIPE);

    let plain = ada.execute(WIPE, json!({})).await.unwrap();
    assert_eq!([&plain["error"], &plain["action"]["type"]], ["confirmation_required", "confirm"]);
    let declined = ada.clone().confirming(false).execute(WIPE, json!({})).await.unwrap();
    assert_eq!(declined["error"], "policy_blocked");
    let described = ada.call("execute_capability", json!({"name": WIPE, "describe": true})).await;
    assert_eq!(described.unwrap()["name"], WIPE);
    assert_eq!(ada.confirming(true).execute(WIPE, json!({})).await.unwrap(), json!({"runs": 1}));
}

#[tokio::test]
async fn a_retry_confirms_one_call_of_one_member_on_any_replica() {
    let desk = Desk::new().await;
    let asked = call(&desk.replica(), "ada", wipe(1), &Value::Null).await;
    let question = &asked["inputRequests"]["confirm"];
    assert_eq!(question["method"], "elicitation/create");
    assert!(question["params"]["message"].as_str().unwrap().contains(r#""disk":1"#));

    let state = &asked["requestState"];
    for (member, disk, state) in
        [("bob", 1, state), ("ada", 1, &json!("made up")), ("ada", 2, state)]
    {
        let result = call(&desk.replica(), member, wipe(disk), state).await;
        assert_eq!((&result["resultType"], desk.runs()), (&json!("input_required"), 0));
    }
    assert_eq!(call(&desk.replica(), "ada", wipe(1), state).await["isError"], false);
    let replayed = call(&desk.replica(), "ada", wipe(1), state).await;
    assert_eq!((&replayed["resultType"], desk.runs()), (&json!("input_required"), 1));
}

#[tokio::test]
async fn nothing_in_the_arguments_confirms() {
    let desk = Desk::new().await;
    let service = desk.replica();
    let id = call(&service, "ada", wipe(1), &Value::Null).await["requestState"].take();
    let retry = json!({"requestState": id, "inputResponses": {"confirm": {"action": "accept"}}});
    let mut claims = retry.as_object().unwrap().clone();
    claims.extend([("confirm".into(), true.into()), ("confirmation".into(), id)]);
    claims.insert("_meta".into(), retry);

    for place in ["/params/arguments", "/params/arguments/body"] {
        let mut message = wipe(1);
        message.pointer_mut(place).unwrap().as_object_mut().unwrap().extend(claims.clone());
        let result = call(&service, "ada", message, &Value::Null).await;
        assert_eq!(result["resultType"], "input_required", "{place}");
    }
    assert_eq!(call(&service, "ada", wipe(1), &Value::Null).await["resultType"], "input_required");
    assert_eq!(desk.runs(), 0);
}

#[tokio::test]
async fn without_elicitation_no_client_can_answer() {
    let desk = Desk::new().await;
    let service = builder(desk.server().elicitation(false)).build();
    assert_eq!(session(&service, json!({"elicitation": {}})).await, None);
    let id = call(&desk.replica(), "ada", wipe(1), &Value::Null).await["requestState"].take();

    let posted = post_in("elicits-1", &service, "ada", answer(&json!({"id": id}), "accept")).await;
    assert_eq!(posted.status(), 400);
    assert_eq!(error_of(&call(&service, "ada", wipe(1), &id).await), "confirmation_required");
}

#[tokio::test]
async fn a_stream_gets_its_answer_from_another_replica() {
    let desk = Desk::new().await;
    let [first, second] = [desk.replica(), desk.replica()];
    assert_eq!(session(&first, json!({})).await, None);
    assert_eq!(session(&first, json!({"elicitation": {"url": {}}})).await, None);
    let session = session(&second, json!({"elicitation": {}})).await.unwrap();

    for (action, error) in
        [("accept", None), ("decline", Some("policy_blocked")), ("cancel", Some("policy_blocked"))]
    {
        let mut stream = post_in(&session, &first, "ada", wipe(1)).await;
        let question = next(&mut stream).await;
        assert_eq!(question["method"], "elicitation/create");
        let by_another = post_in(&session, &second, "bob", answer(&question, "accept")).await;
        assert_eq!(by_another.status(), 400);
        assert_eq!(
            post_in(&session, &second, "ada", answer(&question, action)).await.status(),
            202
        );

        let response = next(&mut stream).await;
        assert_eq!(response["id"], 7);
        assert_eq!((error_of(&response["result"]).as_str(), desk.runs()), (error, 1));
        assert!(stream.frame().await.is_none());
    }
}

#[tokio::test]
async fn a_question_that_nobody_answers_is_withdrawn() {
    let desk = Desk::new().await;
    let service = builder(desk.server()).timeout(Duration::from_secs(1)).build();
    let mut stream = post_in("elicits-1", &service, "ada", wipe(1)).await;
    let question = next(&mut stream).await;
    assert_eq!(next(&mut stream).await["params"]["requestId"], question["id"]);
    assert_eq!(error_of(&next(&mut stream).await["result"]), "confirmation_required");
}

#[tokio::test]
async fn a_member_who_is_removed_while_asked_runs_nothing() {
    let desk = Desk::new().await;
    let mut stream = post_in("elicits-1", &desk.replica(), "ada", wipe(1)).await;
    let id = next(&mut stream).await["id"].take();
    let library = Library::new(desk.store.clone());
    let view = library.view(&Caller::member("acme", "ada")).await.unwrap();
    library.write(&admin(), |tx| tx.remove_member("ada")).await.unwrap();
    capability_rail::Confirmations::of(&view).answer(id.as_str().unwrap(), true).await.unwrap();

    let response = next(&mut stream).await;
    assert_eq!(response["error"]["data"]["error"], "invalid_token");
    assert_eq!((&response["id"], desk.runs()), (&json!(7), 0));
}

#[tokio::test]
async fn a_client_on_a_stream_is_asked_in_a_request() {
    let desk = Desk::new().await;
    let (ours, theirs) = tokio::io::duplex(1 << 16);
    let (input, output) = tokio::io::split(theirs);
    tokio::spawn(desk.server().serve(Caller::member("acme", "ada"), input, output));
    let mut stream = BufReader::new(ours);
    let mut exchange = async |message: Value| {
        stream.write_all(format!("{message}\n").as_bytes()).await.unwrap();
        let mut line = String::new();
        stream.read_line(&mut line).await.unwrap();
        serde_json::from_str::<Value>(&line).unwrap()
    };
    exchange(initialize(json!({"elicitation": {}}))).await;

    for (action, error) in [("accept", None), ("decline", Some("policy_blocked"))] {
        let question = exchange(wipe(1)).await;
        assert_eq!(question["method"], "elicitation/create");
        let response = exchange(answer(&question, action)).await;
        assert_eq!((error_of(&response["result"]).as_str(), desk.runs()), (error, 1));
    }
}
