use capability_mcp::McpService;
use capability_rail::store::MemoryStore;
use capability_rail::{Caller, Library, Member};
use http::{Request, Response};
use http_body_util::BodyExt;
use serde_json::{Value, json};

/// The organizations acme and globex, each with ada (subject `ada-1`) and eve (known by address).
pub(crate) async fn library() -> Library {
    let library = Library::new(MemoryStore::new());
    for admin in ["acme", "globex"].map(Caller::operator) {
        let write = library.write(&admin, |tx| {
            tx.put_member(Member::new("ada").with_subject("ada-1"))?;
            tx.put_member(Member::new("eve").with_email("eve@example.com"))
        });
        write.await.unwrap();
    }
    library
}

pub(crate) async fn search(
    service: &McpService,
    path: &str,
    token: Option<&str>,
) -> Response<Value> {
    let call = json!({"name": "search_capabilities", "arguments": {"query": "anything"}});
    send(service, path, token, call).await
}

pub(crate) async fn send(
    service: &McpService,
    path: &str,
    token: Option<&str>,
    call: Value,
) -> Response<Value> {
    let mut request = Request::post(format!("http://localhost{path}"))
        .header("accept", "application/json, text/event-stream")
        .header("content-type", "application/json")
        .header("mcp-protocol-version", "2025-11-25");
    if let Some(token) = token {
        request = request.header("authorization", format!("Bearer {token}"));
    }
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call});
    let (parts, body) = service.handle(request.body(body.to_string()).unwrap()).await.into_parts();
    let body = body.collect().await.unwrap().to_bytes();
    Response::from_parts(parts, serde_json::from_slice(&body).unwrap())
}
