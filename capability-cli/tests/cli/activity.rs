//! The activity log as other processes read it, and after a crash.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use axum::extract::Path;
use capability_rail::store::{ActivityRecord, KeptSearch, Store};
use capability_rail::{Library, Uid};
use capability_store_sqlite::SqliteStore;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::sync::watch;

use crate::support::*;

const SERVE: &str = "serve --json --listen=127.0.0.1:0 --max-requests-per-minute=0";

fn fields(entries: &Value, keys: &[&str]) -> Vec<String> {
    let line = |entry: &Value| {
        let values = keys.iter().map(|key| entry[*key].as_str().unwrap_or("-"));
        values.collect::<Vec<_>>().join(" ")
    };
    entries.as_array().unwrap().iter().map(line).collect()
}

/// False once the server is gone.
async fn execute(client: &reqwest::Client, url: &str, token: &str, id: &str, call: Value) -> bool {
    let params = json!({"name": "execute_capability", "arguments": call});
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let request = client.post(url).bearer_auth(token).header("x-request-id", id).json(&message);
    request.header("accept", "application/json, text/event-stream").send().await.is_ok()
}

fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

/// The one text that a query on the views gives. `@` stands before a view's name.
async fn report(installation: &Installation, sql: &str) -> String {
    if installation.db.starts_with("postgres") {
        let mut connection = PgConnection::connect(&installation.db).await.unwrap();
        let query = sqlx::query_scalar(AssertSqlSafe(sql.replace('@', "capability.")));
        return query.fetch_one(&mut connection).await.unwrap();
    }
    let connection = rusqlite::Connection::open(&installation.db).unwrap();
    connection.query_row(&sql.replace('@', "capability_"), [], |row| row.get(0)).unwrap()
}

#[cfg(unix)]
#[tokio::test]
async fn what_a_server_saw_is_in_the_commands_the_views_and_the_audit_log() {
    let _postgres = POSTGRES.read().await;
    for installation in Installation::both().await {
        installation.write_skill("kit", "notes", "$ARGUMENTS");
        for line in ["import kit", "member add =ada", "grant org plugin:kit"] {
            installation.run(line);
        }
        let name = installation.run("list")[0]["name"].clone();
        let token = installation.token("=ada");
        let serve = format!("{SERVE} --audit-log audit.log");
        let server = Server::spawn(installation.command(&words(&serve)));
        server.search(&token, "notes hunter2").await;
        let call = json!({"name": name, "body": {"arguments": "hunter2"}});
        assert!(execute(&client(), &server.url, &token, "one", call).await);
        installation.run("member remove =ada");
        assert_eq!(server.search(&token, "notes").await["status"], 401);
        assert_eq!(server.search(&format!("{token}x"), "notes").await["status"], 401);
        server.stop().await;

        let keys = ["member", "operation", "title", "outcome"];
        let mut logged = fields(&installation.run("activity --member =ada"), &keys);
        logged.reverse();
        let expected =
            ["=ada search - ok", "=ada execute notes ok", "=ada authenticate - member_removed"];
        assert_eq!(logged, expected);
        let audit = std::fs::read_to_string(installation.path("audit.log")).unwrap();
        let lines = audit.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        assert_eq!(fields(&lines.collect(), &keys), expected);

        let csv = installation.text("activity --csv");
        assert!(csv.starts_with("at,member,operation,name,title,outcome,"), "{csv}");
        assert_eq!(csv.matches(r#","'=ada","#).count(), 3, "{csv}");
        assert!(
            ![&csv, &audit].iter().any(|text| text.contains("hunter2") || text.contains(&token))
        );
        assert_eq!(installation.run("usage")[0]["members"], 1);

        let views = [
            ("SELECT member || title FROM @activity WHERE request_id = 'one'", "=adanotes"),
            ("SELECT title || executions FROM @usage_by_capability", "notes1"),
            ("SELECT member || searches FROM @usage_by_member", "=ada1"),
        ];
        for (sql, expected) in views {
            assert_eq!(report(&installation, sql).await, expected);
        }
    }
}

#[tokio::test]
async fn a_log_of_several_pages_is_printed_whole() {
    let installation = Installation::sqlite();
    installation.run("member add ada");
    let now = Library::now();
    let records: Vec<_> =
        (0..2000).map(|id| ActivityRecord::new((now, id), "search", "ok")).collect();
    let store = SqliteStore::open(&installation.db).await.unwrap();
    store.append_activity(&"default".into(), &records).await.unwrap();

    assert_eq!(installation.count("activity"), 2000);
    assert_eq!(installation.count("activity --limit 1500"), 1500);
    assert_eq!(installation.count("activity --refused"), 0);
    assert_eq!(installation.text("activity --csv").lines().count(), 2001);
    assert_eq!(installation.text("activity").lines().count(), 101);
}

/// An API that reports the id of each order that reaches it.
async fn upstream() -> (String, watch::Receiver<BTreeSet<String>>) {
    let (arrivals, arrived) = watch::channel(BTreeSet::new());
    let order = move |Path(id): Path<String>| async move {
        arrivals.send_modify(|ids| _ = ids.insert(id));
        "done"
    };
    let app = axum::Router::new().route("/orders/{id}", axum::routing::post(order));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, app).await });
    (url, arrived)
}

async fn kill_under_load(installation: Installation) {
    let parameter =
        json!({"name": "id", "in": "path", "required": true, "schema": {"type": "string"}});
    let order = json!({"post": {"operationId": "order", "parameters": [parameter]}});
    let info = json!({"title": "Orders", "version": "1"});
    let api = json!({"openapi": "3.1.0", "info": info, "paths": {"/orders/{id}": order}});
    installation.write("api.json", &api.to_string());
    installation.run("member add root --admin");
    let token = installation.token("root");
    let (api_url, mut arrived) = upstream().await;
    let serve = format!("{SERVE} --openapi api.json --api-url {api_url}");

    let mut points = fastrand::Rng::with_seed(1);
    let serial = AtomicUsize::new(0);
    let client = client();
    for _ in 0..6 {
        let server = Server::spawn(installation.command(&words(&serve)));
        let url = server.url.clone();
        let caller = async || loop {
            let id = format!("order-{}", serial.fetch_add(1, SeqCst));
            let call = json!({"name": "order", "path": {"id": id}});
            if !execute(&client, &url, &token, &id, call).await {
                break;
            }
        };
        let point = arrived.borrow().len() + points.usize(1..60);
        let killer = async {
            let reaching = arrived.wait_for(|ids| ids.len() >= point);
            drop(tokio::time::timeout(Duration::from_secs(120), reaching).await.unwrap());
            // Dropping it sends SIGKILL.
            drop(server);
        };
        tokio::join!(caller(), caller(), caller(), caller(), caller(), caller(), killer);
    }

    let logged = BTreeSet::from_iter(fields(&installation.run("activity order"), &["requestId"]));
    let arrived = arrived.borrow();
    let lost: Vec<_> = arrived.difference(&logged).collect();
    assert!(lost.is_empty(), "of {} calls, these are not in the log: {lost:?}", arrived.len());
}

#[tokio::test]
async fn after_kill_9_every_writing_call_that_reached_the_upstream_is_logged_on_sqlite() {
    kill_under_load(Installation::sqlite()).await;
}

#[tokio::test]
async fn after_kill_9_every_writing_call_that_reached_the_upstream_is_logged_on_postgres() {
    let _postgres = POSTGRES.read().await;
    kill_under_load(Installation::postgres().await).await;
}

#[tokio::test]
async fn one_members_flood_leaves_the_searches_of_others_to_be_read() {
    let it = Installation::sqlite().with_sample();
    it.run("org set usage.keepQueries true");
    let now = Library::now();
    let search = |number: u64, member: &str, query: &str| {
        let mut record = ActivityRecord::new((now, number), "search", "ok");
        record.member_id = Some(Uid::of_first_member(&member.into()).to_string());
        record.member = Some(member.into());
        record.search = Some(KeptSearch::new(query.into(), Vec::new(), true));
        record
    };
    let mut records = vec![search(0, "ada", "zeppelin")];
    records.extend((1..=100_000).map(|number| search(number, "bob", "xylophone")));
    let store = SqliteStore::open(&it.db).await.unwrap();
    store.append_activity(&"default".into(), &records).await.unwrap();

    let demand = it.run("demand");
    assert_eq!(fields(&demand, &["query"]), ["xylophone", "zeppelin"]);
    assert_eq!(demand[0]["count"], 4000);
}
