//! `search_capabilities` over HTTP, beside a bare rmcp tool that returns a result of the same size.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::Router;
use capability_auth::{ApiToken, ApiTokens};
use capability_benches::http::Client;
use capability_benches::{Samples, admin};
use capability_mcp::McpService;
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::Serialize;
use serde_json::json;
use tokio::sync::oneshot;

use crate::fixture::{Fixture, Words};
use crate::people::Who;

const ROUNDS: usize = 5;
const TURN: Duration = Duration::from_secs(2);
const CONNECTIONS: usize = 16;

/// Requests a second, from a server on one thread.
#[derive(Serialize)]
pub(crate) struct Http {
    pub(crate) search: f64,
    pub(crate) canned: f64,
}

/// Our own answers to the queries, in turn.
#[derive(Clone)]
struct Canned(Arc<(Vec<CallToolResult>, AtomicUsize)>);

impl ServerHandler for Canned {
    async fn call_tool(
        &self,
        _: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (results, next) = &*self.0;
        Ok(results[next.fetch_add(1, Relaxed) % results.len()].clone().into())
    }
}

pub(crate) async fn measure(fixture: &Fixture<'_>) -> Result<Http> {
    let member = Who::Members.people().swap_remove(0);
    let [short, long] = [Words::Short, Words::Long]
        .map(|words| fixture.queries(words, std::iter::repeat_n(&member, 1000), 99));
    let queries: Vec<_> = short.into_iter().zip(long).flat_map(<[_; 2]>::from).collect();
    let mut results = Vec::new();
    for query in &queries {
        results.push(CallToolResult::structured(json!(
            fixture.rail.search(&member.caller(), query.as_str()).await?
        )));
    }
    let canned = Canned(Arc::new((results, AtomicUsize::new(0))));
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true);
    let canned = StreamableHttpService::new(
        move || Ok(canned.clone()),
        NeverSessionManager::default().into(),
        config,
    );
    let ours = McpService::builder(fixture.rail.clone(), ApiTokens::new()).requests_per_minute(0);
    let (origin, _running) = serve(
        Router::new().route_service("/search", ours.build()).route_service("/canned", canned),
    )?;

    let token = ApiToken::create(fixture.rail.library(), &admin(), &member.name).await?;
    let mut rates = [(); 2].map(|()| Samples::default());
    for _ in 0..ROUNDS {
        for (path, rates) in ["search", "canned"].into_iter().zip(&mut rates) {
            let (client, started, sent) =
                (Client::new(&format!("{origin}/{path}"))?, Instant::now(), AtomicUsize::new(0));
            let connection = async || {
                while started.elapsed() < TURN {
                    let query = &queries[sent.fetch_add(1, Relaxed) % queries.len()];
                    client
                        .call(token.secret(), "search_capabilities", json!({"query": query}))
                        .await?;
                }
                anyhow::Ok(())
            };
            futures::future::try_join_all((0..CONNECTIONS).map(|_| connection())).await?;
            rates.0.push(sent.into_inner() as f64 / started.elapsed().as_secs_f64());
        }
    }
    Ok(Http { search: rates[0].median(), canned: rates[1].median() })
}

/// Serves on a thread of its own, until the sender is dropped.
fn serve(app: Router) -> Result<(String, oneshot::Sender<()>)> {
    let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    listener.set_nonblocking(true)?;
    let (origin, (running, ended)) =
        (format!("http://{}", listener.local_addr()?), oneshot::channel());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    std::thread::Builder::new().name("server".into()).spawn(move || {
        runtime.block_on(async {
            let serving = axum::serve(tokio::net::TcpListener::from_std(listener)?, app);
            serving.with_graceful_shutdown(async { _ = ended.await }).await
        })
    })?;
    Ok((origin, running))
}
