//! Databases that releases wrote. Each holds every kind of record and of lasting cell, and
//! its JSON file has what the commands answered when it was new.

use capability_rail::internal::{Embedding, stored_kinds};
use capability_rail::store::{ActivityFilter, Cell, CellWrite, Day, Store, UsageBy};
use capability_rail::{OrgId, Timestamp};
use capability_store_postgres::PostgresStore;
use capability_store_sqlite::SqliteStore;
use reqwest::redirect::Policy;
use serde_json::{Value, json};

use crate::backups::history;
use crate::support::*;

const SECRET_KEY: &str = "a-key-for-these-fixtures-and-nothing-else";
const ORG: &str = "default";

/// What makes a record of an older kind need format 2, as parts of its JSON.
const FORMAT_2_RECORDS: &[(&str, &str)] = &[
    ("metadata", "review keepQueries days"),
    ("member", "displayName externalId attributes suspended uid epoch"),
    ("team", "externalId uid"),
    ("token", r#""api" "scim" expiresAt label"#),
    ("connection", "=*** authorizationEndpoint headers CERTIFICATE openapi keyPlace otherServers"),
    ("plugin", "skippedServers"),
    ("object", "formerPaths"),
    ("grant", "host:skills /list"),
    ("source", r#""confined":true"#),
    ("purged", "fingerprint"),
];

/// How the keys of each kind of lasting cell start and end.
const FORMAT_2_CELLS: &[(&str, &str)] = &[
    ("activity/ended/", ""),
    ("cleanup/cells", ""),
    ("cleanup/disk", ""),
    ("credential-url/", ""),
    ("credential/", "/client-secret"),
    ("credential/", "/first-tools"),
    ("credential/", "/scopes"),
    ("credential/", "/secret"),
    ("credential/", "/tools"),
    ("embedding-epoch", ""),
    ("embedding/", ""),
    ("sign-in/grant/", ""),
    ("sign-in/link/", ""),
    ("sign-in/pages-url", ""),
    ("sign-in/session/", ""),
    ("sync/last", ""),
    ("sync/status/", ""),
    ("terms/", ""),
    ("token-use/", ""),
    ("waiting-tools/", ""),
];

/// A time at which nothing in a fixture had expired.
fn long_ago() -> Timestamp {
    Timestamp::from_millis(0)
}

/// A later release may add fields, and nothing else.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(_), Value::Object(then)) => {
            then.iter().all(|(key, it)| holds(&now[key], it))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

/// An installation with a release's database, and what that release answered.
struct Fixture {
    it: Installation,
    store: Box<dyn Store>,
    expected: Value,
}

impl Fixture {
    async fn on_sqlite(file: &[u8], expected: &str) -> Self {
        let it = Installation::sqlite();
        std::fs::write(&it.db, file).unwrap();
        let store = Box::new(SqliteStore::open(&it.db).await.unwrap());
        Self { it, store, expected: serde_json::from_str(expected).unwrap() }
    }

    async fn on_postgres(dump: &str, expected: &str) -> Self {
        let it = Installation::postgres().await;
        run_sql(&it.db, dump).await;
        let store = Box::new(PostgresStore::connect(&it.db).await.unwrap());
        Self { it, store, expected: serde_json::from_str(expected).unwrap() }
    }

    fn text(&self, field: &str) -> &str {
        self.expected[field].as_str().unwrap()
    }

    /// Whether or not they have expired since.
    async fn cells(&self, org: &OrgId, prefix: &str) -> Vec<Cell> {
        self.store.scan_cells(org, prefix, None, 999, long_ago()).await.unwrap()
    }

    async fn embedding_dimensions(&self) -> Vec<usize> {
        let cells = self.cells(&ORG.into(), "embedding/").await;
        cells.iter().map(|cell| Embedding::from_bytes(&cell.value).unwrap().dimensions()).collect()
    }

    async fn opens_whole(&self, secrets: usize) {
        let Self { it, expected, .. } = self;
        for (line, then) in expected["answers"].as_object().unwrap() {
            let mut command = it.command(&words(line));
            let output =
                command.arg("--json").env("CAPABILITY_SECRET_KEY", SECRET_KEY).output().unwrap();
            let now = serde_json::from_slice(&output.stdout).unwrap();
            assert!(holds(&now, then), "{line}\nnow: {now}\nthen: {then}");
        }
        assert_eq!(
            it.run("search sincerement --type marketplace")["matches"][0]["title"],
            "sign-off"
        );
        let listed = Server::start(it).search(self.text("token"), "*").await;
        assert_eq!(listed["plugins"][0]["name"], "office");

        // Moving secrets to a new key decrypts each of them.
        let mut reseal = it.command(&words("connection reseal"));
        reseal
            .env("CAPABILITY_OLD_SECRET_KEY", SECRET_KEY)
            .env("CAPABILITY_SECRET_KEY", "n".repeat(32));
        let resealed = String::from_utf8(reseal.output().unwrap().stdout).unwrap();
        assert_eq!(resealed, format!("Secrets encrypted again: {secrets}.\n"));

        let copy = Installation::sqlite();
        copy.write("backup.json", &it.text("export"));
        copy.run("restore backup.json");
        assert_eq!(history(&copy)[1..], history(it));
    }

    fn serves_an_earlier_version(&self) {
        self.it.run("rollback office/policy 2");
        assert_eq!(self.it.run("execute office/policy")["content"], "Business class.\n");
    }

    async fn opens_as_format_1(mut self) {
        // Its key is shared, so the plugin that is bound to it no longer admits Ada.
        let reached = self.expected["answers"]["connection list --as ada"].as_array_mut().unwrap();
        reached.retain(|connection| connection["name"] != "rooms");
        self.opens_whole(3).await;
        let it = &self.it;
        assert!(it.refusal(&["sync", "--preview"]).1.contains("/srv/plugins"));
        assert_eq!(self.embedding_dimensions().await, [384; 11]);

        self.serves_an_earlier_version();
        assert_eq!(it.run("activity --limit 1")[0]["title"], "policy", "it has gained the log");
        assert!(it.text("usage").contains("office/policy"));
    }

    async fn opens_as_format_2(self) {
        self.has_every_record_of_format_2().await;
        self.has_every_cell_of_format_2().await;
        self.has_its_activity().await;
        let dimensions = self.embedding_dimensions().await;
        assert!(!dimensions.is_empty() && dimensions.iter().all(|count| *count == 8));

        self.stop_expiry().await;
        self.opens_whole(5).await;
        self.keeps_its_sign_ins().await;
        self.it.run("check");
        self.it.run("review approve --all --search phrases");
        self.it.run("org set review false");
        assert_eq!(self.it.run("execute office/phrases")["content"], "Merci.\n");
        self.serves_an_earlier_version();
    }

    async fn has_every_record_of_format_2(&self) {
        let mut records = Vec::new();
        for kind in stored_kinds() {
            let stored = self.store.records(&ORG.into(), kind, "", None, 999).await.unwrap();
            let texts: Vec<_> = stored.into_iter().filter_map(|record| record.json).collect();
            // A kind of a later format belongs in that format's fixtures, with this assertion.
            assert!(!texts.is_empty(), "there is no {kind}");
            records.push((kind, texts.concat()));
        }
        for (kind, parts) in FORMAT_2_RECORDS {
            let (_, json) = records.iter().find(|(stored, _)| stored == kind).unwrap();
            for part in words(parts) {
                assert!(json.contains(part), "no {kind} has {part}");
            }
        }
    }

    async fn has_every_cell_of_format_2(&self) {
        let mut cells = self.cells(&ORG.into(), "").await;
        cells.extend(self.cells(&OrgId::server(), "").await);
        for (start, end) in FORMAT_2_CELLS {
            let fits = |cell: &Cell| cell.key.starts_with(start) && cell.key.ends_with(end);
            assert!(cells.iter().any(fits), "there is no cell {start}…{end}");
        }
    }

    /// It asks the store, since commands leave out what is older than the organization keeps.
    async fn has_its_activity(&self) {
        let org = ORG.into();
        let log = self.store.activity(&org, &ActivityFilter::default(), 999).await.unwrap();
        assert!(log.iter().any(|record| record.search.is_some()));
        let log = log.into_iter().map(|record| {
            let query = record.search.map(|search| search.query);
            json!([
                record.key.0,
                record.member,
                record.operation,
                record.name,
                record.outcome,
                query
            ])
        });
        assert_eq!(Value::from_iter(log), self.expected["activity"]);

        for (by, name) in [
            (UsageBy::Capability, "capability"),
            (UsageBy::Member, "member"),
            (UsageBy::Day, "day"),
        ] {
            let totals = self.store.usage(&org, by, Day::of(long_ago())).await.unwrap();
            let mut executions: Vec<_> = totals.iter().map(|total| total.executions).collect();
            executions.sort_unstable();
            assert!(!executions.is_empty());
            assert_eq!(json!(executions), self.expected["executions"][name], "by {name}");
        }
    }

    /// Keeps sessions, links and grants as they were on the fixture's day.
    async fn stop_expiry(&self) {
        let org = ORG.into();
        let cells = self.cells(&org, "").await.into_iter();
        let writes: Vec<_> = cells.map(|cell| CellWrite::put(cell.key, cell.value)).collect();
        assert!(self.store.write_cells(&org, &writes, long_ago()).await.unwrap());
    }

    async fn keeps_its_sign_ins(&self) {
        let server = Server::start(&self.it);
        let url = |path: &str| server.url.replace("/mcp", path);
        let client =
            reqwest::Client::builder().no_proxy().redirect(Policy::none()).build().unwrap();
        let page = client.get(url("/console/my/agents")).header("cookie", self.text("cookie"));
        assert!(page.send().await.unwrap().text().await.unwrap().contains("Desk agent"));
        assert_eq!(client.get(url(self.text("link"))).send().await.unwrap().status(), 200);

        let refresh = client.post(url("/oauth/token")).form(&self.expected["refresh"]);
        let tokens: Value = refresh.send().await.unwrap().json().await.unwrap();
        assert!(server.finds(tokens["access_token"].as_str().unwrap(), "sign-off").await);
    }
}

#[tokio::test]
async fn format_1_on_sqlite() {
    let file = include_bytes!("../formats/1.sqlite");
    Fixture::on_sqlite(file, include_str!("../formats/1.sqlite.json"))
        .await
        .opens_as_format_1()
        .await;
}

#[tokio::test]
async fn format_1_on_postgres() {
    let _postgres = POSTGRES.read().await;
    let dump = include_str!("../formats/1.postgres.sql");
    Fixture::on_postgres(dump, include_str!("../formats/1.postgres.json"))
        .await
        .opens_as_format_1()
        .await;
}

#[tokio::test]
async fn format_2_on_sqlite() {
    let file = include_bytes!("../formats/2.sqlite");
    Fixture::on_sqlite(file, include_str!("../formats/2.sqlite.json"))
        .await
        .opens_as_format_2()
        .await;
}

#[tokio::test]
async fn format_2_on_postgres() {
    let _postgres = POSTGRES.read().await;
    let dump = include_str!("../formats/2.postgres.sql");
    Fixture::on_postgres(dump, include_str!("../formats/2.postgres.json"))
        .await
        .opens_as_format_2()
        .await;
}

/// Each release wrote its export from its SQLite file, whose answers are `expected`.
async fn restores(export: &str, expected: &str) {
    let _postgres = POSTGRES.read().await;
    let expected: Value = serde_json::from_str(expected).unwrap();
    let original: Value = serde_json::from_str(export).unwrap();
    for it in Installation::both().await {
        it.write("backup.json", export);
        it.run("restore backup.json");
        let again: Value = serde_json::from_str(&it.text("export")).unwrap();
        assert!(holds(&again["records"], &original["records"]));
        assert_eq!(again["blobs"], original["blobs"]);
        for line in ["member list", "grants", "plugin list", "history office/policy"] {
            assert!(holds(&it.run(line), &expected["answers"][line]), "{line}");
        }
    }
}

#[tokio::test]
async fn an_export_in_format_1_restores() {
    restores(include_str!("../formats/1.export.json"), include_str!("../formats/1.sqlite.json"))
        .await;
}

#[tokio::test]
async fn an_export_in_format_2_restores() {
    restores(include_str!("../formats/2.export.json"), include_str!("../formats/2.sqlite.json"))
        .await;
}
