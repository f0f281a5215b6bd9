//! An ordinary request skips rmcp's HTTP transport. It logs nothing, and gets the same answer.

use std::sync::mpsc;

use capability_mcp::McpService;
use capability_rail::{HostSkills, Rail};
use http::request::Builder;
use http_body_util::BodyExt;
use serde_json::{Value, json};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::support::{builder, library, post_as, skill, with_everything};

const MODERN: &str = "2026-07-28";
const LEGACY: &str = "2025-11-25";

/// Each ordinary request, in each revision that has it.
fn requests() -> Vec<(Builder, Value)> {
    let client = json!({"name": "test", "version": "1"});
    let mut requests = Vec::new();
    for version in [LEGACY, "2025-06-18", "2020-01-01"] {
        let params = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client});
        requests.push((post_as("ada"), message("initialize", params)));
    }
    for (method, params) in [
        ("server/discover", json!({})),
        ("ping", json!({})),
        ("tools/list", json!({})),
        ("tools/call", json!({"name": "search_capabilities", "arguments": {"query": "a"}})),
        ("tools/call", json!({"name": "execute_capability", "arguments": {"name": "skill:a"}})),
        ("tools/call", json!({"name": "other"})),
        ("prompts/list", json!({})),
        ("prompts/get", json!({"name": "absent"})),
        ("skills/list", json!({})),
        ("skills/get", json!({"uri": "skill://a/SKILL.md"})),
        ("resources/list", json!({})),
        ("resources/templates/list", json!({})),
        ("resources/read", json!({"uri": "skill://a/SKILL.md"})),
        ("resources/read", json!({"uri": "skill://absent/SKILL.md"})),
    ] {
        let legacy = post_as("ada").header("mcp-protocol-version", LEGACY);
        requests.push((legacy, message(method, params.clone())));
        let mut modern =
            post_as("ada").header("mcp-protocol-version", MODERN).header("mcp-method", method);
        if let Some(name) = params["name"].as_str().or(params["uri"].as_str()) {
            modern = modern.header("mcp-name", name);
        }
        let mut message = message(method, params);
        message["params"]["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": MODERN,
            "io.modelcontextprotocol/clientInfo": client,
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        requests.push((modern, message));
    }
    requests
}

fn message(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

/// Means the same, but is unusual enough to go through rmcp's transport.
fn unusual(mut request: Builder) -> Builder {
    let accept = "application/json;q=1, text/event-stream".parse().unwrap();
    request.headers_mut().unwrap().insert("accept", accept);
    request
}

async fn answer(service: &McpService, request: Builder, message: &Value) -> String {
    let response = service.handle(request.body(message.to_string()).unwrap()).await;
    let (parts, body) = response.into_parts();
    format!("{parts:?} {:?}", body.collect().await.unwrap().to_bytes())
}

async fn rail() -> Rail {
    Rail::builder(library().await).source(HostSkills::new([skill("a")])).build()
}

#[tokio::test]
async fn the_answer_is_that_of_the_transport_whichever_header_is_wrong() {
    let names = ["x-none", "mcp-protocol-version", "mcp-method", "mcp-name", "content-type"];
    let values = [None, Some("other"), Some(LEGACY), Some(MODERN)];
    for service in [with_everything(rail().await), builder(rail().await).build()] {
        for (name, value) in names.into_iter().flat_map(|name| values.map(|value| (name, value))) {
            let changed = |mut request: Builder| {
                request.headers_mut().unwrap().remove(name);
                match value {
                    Some(value) => request.header(name, value),
                    None => request,
                }
            };
            for ((request, message), (twin, _)) in requests().into_iter().zip(requests()) {
                let expected = answer(&service, unusual(changed(twin)), &message).await;
                let got = answer(&service, changed(request), &message).await;
                assert_eq!(got, expected, "{name}: {value:?} {message}");
            }
        }
    }
}

#[tokio::test]
async fn nothing_is_logged_at_info() {
    struct Lines(mpsc::Sender<&'static str>);
    impl<S: Subscriber> Layer<S> for Lines {
        fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
            if *event.metadata().level() <= Level::INFO {
                _ = self.0.send(event.metadata().name());
            }
        }
    }
    let service = with_everything(rail().await);
    let (sender, lines) = mpsc::channel();
    // The test's runtime has one thread, so this hears the tasks that are spawned too.
    let _guard =
        tracing::subscriber::set_default(tracing_subscriber::registry().with(Lines(sender)));
    for (request, message) in requests() {
        answer(&service, request, &message).await;
        tokio::task::yield_now().await;
        assert_eq!(lines.try_recv().ok(), None, "{message}");
    }
}
