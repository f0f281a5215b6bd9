//! An authorization server beside an [`Upstream`]. Each refresh token works once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use serde_json::{Value, json};
use url::Url;

use super::Upstream;

type Fields = HashMap<String, String>;

#[derive(Default)]
pub(crate) struct Ledger {
    /// Whose each unspent code or refresh token is.
    pub(crate) unspent: Fields,
    pub(crate) requests: Vec<(Fields, HeaderMap)>,
    pub(crate) expires_in: Option<u64>,
    pub(crate) withholds_refresh_token: bool,
}

pub(crate) struct Authorization {
    pub(crate) upstream: Upstream,
    ledger: Arc<Mutex<Ledger>>,
}

impl Authorization {
    pub(crate) async fn start(tools: &[&str]) -> Self {
        let ledger = Arc::new(Mutex::new(Ledger::default()));
        let upstream = Upstream::beside(tools, |origin, script| {
            let resource =
                json!({"resource": format!("{origin}/mcp"), "authorization_servers": [origin]});
            let metadata = json!({
                "issuer": origin,
                "authorization_endpoint": format!("{origin}/authorize"),
                "token_endpoint": format!("{origin}/token"),
                "registration_endpoint": format!("{origin}/register"),
                "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
                "authorization_response_iss_parameter_supported": true,
            });
            let register = |Json(asked): Json<Value>| async move {
                Json(json!({"client_id": "dynamic", "redirect_uris": asked["redirect_uris"]}))
            };
            let ledger = ledger.clone();
            let token = |headers: HeaderMap, Form(fields): Form<Fields>| async move {
                // Long enough for racing refreshes to overlap.
                tokio::time::sleep(Duration::from_millis(30)).await;
                let mut ledger = ledger.lock().unwrap();
                ledger.requests.push((fields.clone(), headers));
                let spent = fields.get("code").or(fields.get("refresh_token")).unwrap();
                let Some(user) = ledger.unspent.remove(spent) else {
                    return (StatusCode::BAD_REQUEST, Json(json!({"error": "invalid_grant"})));
                };
                let access = format!("{user}-{}", ledger.requests.len());
                let refresh = format!("refresh-{access}");
                ledger.unspent.insert(refresh.clone(), user.clone());
                let mut script = script.lock().unwrap();
                script
                    .secrets
                    .get_or_insert_default()
                    .insert(access.clone(), format!("{user}_diary"));
                let refresh = Some(refresh).filter(|_| !ledger.withholds_refresh_token);
                let grant = json!({"access_token": access, "refresh_token": refresh, "expires_in": ledger.expires_in});
                (StatusCode::OK, Json(grant))
            };
            Router::new()
                .route("/.well-known/oauth-protected-resource/mcp", get(Json(resource)))
                .route("/.well-known/oauth-authorization-server", get(Json(metadata)))
                .route("/register", post(register))
                .route("/token", post(token))
        });
        let server = Self { upstream: upstream.await, ledger };
        server.expire_access_tokens();
        server
    }

    pub(crate) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap()
    }

    pub(crate) fn expire_access_tokens(&self) {
        self.upstream.script().secrets = Some(HashMap::new());
    }

    /// The callback's query once a user has approved the request at this URL.
    pub(crate) fn approve(&self, url: &str, user: &str) -> String {
        let url: Url = url.parse().unwrap();
        let asked: Fields = url.query_pairs().into_owned().collect();
        assert_eq!(asked["code_challenge_method"], "S256");
        assert_eq!(asked["resource"], self.upstream.url);
        self.ledger().unspent.insert(format!("code-{user}"), user.into());
        format!(
            "code=code-{user}&state={}&iss={}",
            asked["state"],
            url.origin().ascii_serialization()
        )
    }
}
