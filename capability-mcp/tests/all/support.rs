use capability_mcp::{McpServer, McpService, McpServiceBuilder, bearer_token};
use capability_rail::store::MemoryStore;
use capability_rail::{Caller, Draft, Library, Member, Rail, Role, Subject};
use http::request::{Builder, Parts};
use http::{Request, Response};
use http_body_util::BodyExt;
use serde_json::{Value, json};

pub(crate) fn skill(name: &str) -> Draft {
    Draft::skill(&format!("---\nname: {name}\ndescription: Use {name}\n---\nText of {name}."))
}

/// A library with the members ada and bob.
pub(crate) async fn library() -> Library {
    let (library, admin) = (Library::new(MemoryStore::new()), Caller::operator("acme"));
    for member in ["ada", "bob"] {
        library.write(&admin, |tx| tx.put_member(Member::new(member))).await.unwrap();
    }
    library
}

/// Publishes a plugin that one member may see.
pub(crate) async fn publish(library: &Library, plugin: &str, member: &str, drafts: &[Draft]) {
    let admin = Caller::operator("acme");
    let write = library.write(&admin, |tx| {
        let plugin = tx.add_plugin(plugin, "")?;
        drafts.iter().try_for_each(|draft| tx.publish(&plugin, draft).map(drop))?;
        tx.grant(Subject::member(member), &plugin, Role::Viewer)
    });
    write.await.unwrap();
}

pub(crate) async fn switch_off(library: &Library) {
    let admin = Caller::operator("acme");
    let off =
        library.write(&admin, |tx| tx.set_metadata("capabilities.mcpConnections", false.into()));
    off.await.unwrap();
}

/// An endpoint whose tokens are the names of members.
pub(crate) fn builder(server: impl Into<McpServer>) -> McpServiceBuilder {
    McpService::builder(server, |it: &Parts| Some(Caller::member("acme", bearer_token(it)?)))
}

pub(crate) fn with_everything(rail: Rail) -> McpService {
    builder(McpServer::new(rail).skills(true).prompts(true).page_size(2)).build()
}

pub(crate) fn post(url: &str) -> Builder {
    Request::post(url)
        .header("accept", "application/json, text/event-stream")
        .header("content-type", "application/json")
}

pub(crate) fn post_as(member: &str) -> Builder {
    post("http://localhost/mcp").header("authorization", format!("Bearer {member}"))
}

/// Sends a request of MCP 2026-07-28.
pub(crate) async fn send(
    service: &McpService,
    request: Builder,
    method: &str,
    mut params: Value,
) -> Response<String> {
    let mut request =
        request.header("mcp-protocol-version", "2026-07-28").header("mcp-method", method);
    if let Some(name) = params["name"].as_str().or(params["uri"].as_str()) {
        request = request.header("mcp-name", name);
    }
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let (parts, body) = service.handle(request.body(body.to_string()).unwrap()).await.into_parts();
    let body = body.collect().await.unwrap().to_bytes();
    Response::from_parts(parts, String::from_utf8(body.into()).unwrap())
}

/// The result of a method, or its error.
pub(crate) async fn ask(service: &McpService, member: &str, method: &str, params: Value) -> Value {
    let response = send(service, post_as(member), method, params).await;
    let answer: Value = serde_json::from_str(response.body()).unwrap();
    answer.get("result").unwrap_or(&answer["error"]).clone()
}

pub(crate) async fn call(
    service: &McpService,
    member: &str,
    tool: &str,
    arguments: Value,
) -> Value {
    ask(service, member, "tools/call", json!({"name": tool, "arguments": arguments})).await
}

pub(crate) fn each<'a>(list: &'a Value, pointer: &str) -> Vec<&'a str> {
    let items = list.as_array().unwrap().iter();
    items.map(|it| it.pointer(pointer).unwrap().as_str().unwrap()).collect()
}
