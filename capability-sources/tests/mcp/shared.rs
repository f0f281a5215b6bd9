//! Credentials that the organization shares, in a header or in the URL.

use std::collections::BTreeSet;
use std::sync::Arc;

use capability_rail::{
    Auth, ConnectionId, ConnectionSettings, Draft, Error, Kind, Library, PluginId, Role, Status,
    Subject, Target, Transaction, url_secrets,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::support::*;

const MEMBERS: [&str; 2] = ["ada", "bob"];
const SHARED: &str = "the-shared-key";

fn with_key(upstream: &Upstream, key: &str) -> String {
    format!("{}?api_key={key}", upstream.url)
}

fn declaration(url: &str) -> Draft {
    Draft::new(Kind::Mcp, "mcp.json", &json!({"name": "db", "url": url}).to_string())
}

async fn exported(host: &Host) -> String {
    serde_json::to_string(&host.library.export(&admin()).await.unwrap()).unwrap()
}

async fn key_sent(host: &Host, id: &ConnectionId) -> serde_json::Value {
    host.call(&member("ada"), id, "book", json!({})).await.unwrap()["structuredContent"]["secret"]
        .take()
}

#[tokio::test]
async fn a_secret_in_a_url_is_sealed_and_sent() {
    let (host, upstream) = (Host::new(), Upstream::start(&["book"]).await);
    let url = with_key(&upstream, "hunter2");
    let caller = admin();
    let in_clear =
        host.library.write(&caller, |tx| tx.add_connection("db", ConnectionSettings::new(&url)));
    assert!(matches!(in_clear.await, Err(Error::Invalid { .. })));

    let id = host.add("db", ConnectionSettings::new(url_secrets::mask(&url))).await;
    assert_eq!(
        host.search(&member("ada"), "db").await.matches[0].status,
        Some(Status::NeedsAdminSetup)
    );
    assert_eq!(upstream.traffic(), 0);
    assert!(host.source.store_url(&member("ada"), &id, &url).await.is_err());
    assert!(
        host.source.store_url(&admin(), &id, "https://other.example/?api_key=a").await.is_err()
    );
    host.source.store_url(&admin(), &id, &url).await.unwrap();
    assert_eq!(key_sent(&host, &id).await, "hunter2");
    assert!(!exported(&host).await.contains("hunter2"));
    assert_eq!(host.library.store().head(&ORG.into()).await.unwrap().unwrap().format, 2);

    host.replica().source.store_url(&admin(), &id, &with_key(&upstream, "second")).await.unwrap();
    assert_eq!(key_sent(&host, &id).await, "second");
    upstream.script().answer =
        Some(json!({"error": {"code": -32603, "message": "second is spent"}}));
    let failure = host.call(&admin(), &id, "book", json!({})).await.unwrap_err();
    assert!(failure.message.contains("[secret] is spent"), "{failure}");

    host.write(|tx| tx.remove_connection(&id)).await;
    let org = ORG.into();
    let cells = host.library.store().scan_cells(&org, "credential", None, 9, Library::now());
    assert_eq!(cells.await.unwrap(), []);
}

#[tokio::test]
async fn a_url_that_format_1_kept_in_clear_works_is_not_shown_and_can_be_sealed() {
    let (host, upstream) = (Host::new(), Upstream::start(&["book"]).await);
    let id = host.add_open("db", &upstream).await;
    let (store, org) = (host.library.store(), ORG.into());
    let record = async || {
        store.records(&org, "connection", "", None, 1).await.unwrap().remove(0).json.unwrap()
    };
    let in_clear = record().await.replace(&upstream.url, &with_key(&upstream, "hunter2"));
    host.store_unchecked(&id, in_clear).await;

    host.write(|tx| {
        let mut settings = tx.read().connections(&Default::default()).items.remove(0).settings;
        assert_eq!(settings.url, with_key(&upstream, "***"));
        settings.description = "Edited".into();
        tx.configure_connection(&id, settings)
    })
    .await;
    assert_eq!(key_sent(&host, &id).await, "hunter2");
    assert!(!exported(&host).await.contains("hunter2"));
    assert_eq!(host.source.reseal(&admin()).await.unwrap(), 1);
    assert!(!record().await.contains("hunter2"));
    assert_eq!(key_sent(&host.replica(), &id).await, "hunter2");
}

#[tokio::test]
async fn a_plugin_shows_a_shared_connection_only_to_those_granted_it() {
    let (host, upstream, ada) = (Host::new(), Upstream::start(&["book"]).await, member("ada"));
    let server = host
        .write(|tx| {
            let plugin = tx.add_plugin("handbook", "")?;
            tx.grant(Subject::Org, &plugin, Role::Viewer)?;
            tx.publish(&plugin, &declaration(&upstream.url))
        })
        .await;
    let payload = async || {
        host.rail.execute(&ada, server.name().to_string().as_str()).await.unwrap().to_json()
    };
    // Scores are left out: the index ranks a bound object higher, whoever asks.
    let matches = async || {
        let found = host.search(&ada, "db book").await.matches;
        found.into_iter().map(|found| found.scored(0.0)).collect::<Vec<_>>()
    };
    let without_connection = (payload().await, matches().await);

    let mut settings = ConnectionSettings::new(&upstream.url);
    settings.auth = Auth::ApiKey;
    let id = host.write(|tx| tx.add_connection("db", settings.clone())).await;
    host.write(|tx| tx.enable_connection(&id)).await;
    host.source.store_key(&admin(), &id, SHARED).await.unwrap();
    assert_eq!((payload().await, matches().await), without_connection);
    let view = host.library.view(&admin()).await.unwrap();
    let target = Target::from(&id);
    assert_eq!(view.read().grants_admitting(&Subject::Org, &target), []);
    assert_eq!(view.read().explain(&ada, &target).unwrap().targets, [target]);

    host.write(|tx| tx.grant(Subject::member("ada"), &id, Role::Viewer)).await;
    assert_eq!(payload().await["status"], "connection_available");
}

#[derive(Debug, Clone)]
enum Step {
    Configure { auth: Auth, per_member: bool, key_in_url: bool },
    Declare { key_in_url: bool },
    Enable,
    Disable,
    StoreCredentials,
    GrantPlugin { member: usize, role: Role },
    GrantConnection { member: usize, held: bool },
}

fn step() -> impl Strategy<Value = Step> {
    let auth = prop::sample::select(&[Auth::None, Auth::ApiKey][..]);
    let role = prop::sample::select(&[Role::Viewer, Role::Editor, Role::Manager][..]);
    let key_in_url = || prop::bool::weighted(0.3);
    prop_oneof![
        3 => (auth, any::<bool>(), key_in_url()).prop_map(|(auth, per_member, key_in_url)| Step::Configure { auth, per_member, key_in_url }),
        2 => key_in_url().prop_map(|key_in_url| Step::Declare { key_in_url }),
        4 => Just(Step::Enable),
        1 => Just(Step::Disable),
        4 => Just(Step::StoreCredentials),
        2 => (0..2usize, role).prop_map(|(member, role)| Step::GrantPlugin { member, role }),
        2 => (0..2usize, prop::bool::weighted(0.3)).prop_map(|(member, held)| Step::GrantConnection { member, held }),
    ]
}

struct World {
    host: Host,
    upstream: Arc<Upstream>,
    plugin: PluginId,
    connection: ConnectionId,
}

impl World {
    fn url(&self, key_in_url: bool) -> String {
        if key_in_url { with_key(&self.upstream, SHARED) } else { self.upstream.url.clone() }
    }

    fn apply(&self, tx: &mut Transaction, step: &Step) -> Result<(), Error> {
        let id = &self.connection;
        match *step {
            Step::Configure { auth, per_member, key_in_url } => {
                let mut settings =
                    ConnectionSettings::new(url_secrets::mask(&self.url(key_in_url)));
                settings.auth = auth;
                settings.per_member = per_member && auth != Auth::None;
                tx.configure_connection(id, settings)
            }
            Step::Declare { key_in_url } => {
                tx.publish(&self.plugin, &declaration(&self.url(key_in_url))).map(drop)
            }
            Step::Enable => tx.enable_connection(id).map(drop),
            Step::Disable => tx.disable_connection(id),
            Step::StoreCredentials => Ok(()),
            Step::GrantPlugin { member, role } => {
                tx.grant(Subject::member(MEMBERS[member]), &self.plugin, role)
            }
            Step::GrantConnection { member, held: true } => {
                tx.grant(Subject::member(MEMBERS[member]), id, Role::Viewer)
            }
            Step::GrantConnection { member, held: false } => {
                tx.revoke(&Subject::member(MEMBERS[member]), id)
            }
        }
    }

    /// Each member tries the step before the admin does. Many attempts are rightly refused.
    async fn take(&self, step: &Step) {
        let source = &self.host.source;
        for (caller, key) in [(member("ada"), "own"), (member("bob"), "own"), (admin(), SHARED)] {
            _ = self.host.library.write(&caller, |tx| self.apply(tx, step)).await;
            if matches!(step, Step::StoreCredentials) {
                _ = source.store_key(&caller, &self.connection, key).await;
                _ = source.store_url(&caller, &self.connection, &self.url(true)).await;
            }
        }
    }
}

/// Judged by the key that the server is sent, against grants that the test counts for itself.
#[test]
fn no_member_reaches_a_shared_credential_without_a_grant_on_its_connection() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let upstream = Arc::new(runtime.block_on(Upstream::start(&["book"])));
    let outcomes = std::sync::Mutex::new(BTreeSet::new());
    let config = Config {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    proptest!(config, |(steps in prop::collection::vec(step(), 10..30))| {
        runtime.block_on(async {
            let host = Host::new();
            let plugin = host.write(|tx| tx.add_plugin("handbook", "")).await;
            let connection = host.write(|tx| tx.add_connection("db", ConnectionSettings::new(&upstream.url))).await;
            let world = World { host, upstream: upstream.clone(), plugin, connection };
            let mut granted = [false; 2];
            for step in &steps {
                world.take(step).await;
                if let Step::GrantConnection { member, held } = *step {
                    granted[member] = held;
                }
                for (name, is_granted) in MEMBERS.into_iter().zip(granted) {
                    let call = world.host.call(&member(name), &world.connection, "book", json!({})).await;
                    let Ok(result) = call else { continue };
                    let is_shared = result["structuredContent"]["secret"] == SHARED;
                    assert!(is_granted || !is_shared, "{name} after {step:?}");
                    outcomes.lock().unwrap().insert((is_granted, is_shared));
                }
            }
        });
    });
    // Every lawful way in was taken, a plugin's binding included.
    assert_eq!(*outcomes.lock().unwrap(), [(false, false), (true, false), (true, true)].into());
}
