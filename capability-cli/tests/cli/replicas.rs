//! Several processes on one database.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use capability_rail::{Caller, Library, Role, Subject};
use capability_store_postgres::PostgresStore;
use tokio::task::JoinSet;

use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn no_read_is_stale_in_a_thousand_rounds_under_load() {
    let _postgres = POSTGRES.read().await;
    let it = Installation::postgres().await.with_sample();
    let (ada, bob) = (it.token("ada"), it.token("bob"));
    let servers = [Server::start(&it), Server::start(&it)].map(Arc::new);

    let (done, mut load) = (Arc::new(AtomicBool::new(false)), JoinSet::new());
    for server in &servers {
        let (server, done, ada) = (server.clone(), done.clone(), ada.clone());
        load.spawn(async move {
            while !done.load(SeqCst) {
                assert!(server.finds(&ada, "proofread").await);
            }
        });
    }
    let (library, admin) =
        (Library::new(PostgresStore::connect(&it.db).await.unwrap()), Caller::operator("default"));
    let plugin = library.view(&admin).await.unwrap().read().find_plugin("language-tools").unwrap();
    let who = Subject::member("bob");
    for round in 0..1000 {
        library.write(&admin, |tx| tx.grant(who.clone(), &plugin, Role::Viewer)).await.unwrap();
        let read = async || {
            tokio::join!(servers[0].finds(&bob, "proofread"), servers[1].finds(&bob, "proofread"))
        };
        assert_eq!(read().await, (true, true), "round {round}");
        library.write(&admin, |tx| tx.revoke(&who, &plugin)).await.unwrap();
        assert_eq!(read().await, (false, false), "round {round}");
    }
    done.store(true, SeqCst);
    load.join_all().await;
}

#[tokio::test]
async fn every_way_of_ending_access_holds_from_the_next_request() {
    let _postgres = POSTGRES.read().await;
    for it in Installation::both().await {
        let it = it.with_sample();
        let (ada, second, server) =
            (it.token("ada"), it.run("token create ada"), Server::start(&it));
        for (end, undo) in [
            ("team remove writers ada", "team add writers ada"),
            ("archive plugin:language-tools", "unarchive plugin:language-tools"),
            (
                "org set capabilities.mcpConnections false",
                "org set capabilities.mcpConnections true",
            ),
        ] {
            assert!(server.finds(&ada, "proofread").await, "before {end}");
            it.run(end);
            assert!(!server.finds(&ada, "proofread").await, "{end}");
            it.run(undo);
        }
        it.json(&["token", "revoke", second["id"].as_str().unwrap()]);
        assert_eq!(server.search(second["token"].as_str().unwrap(), "x").await["status"], 401);
        assert!(server.finds(&ada, "proofread").await);
        it.run("member remove ada");
        assert_eq!(server.search(&ada, "x").await["status"], 401);
    }
}

#[tokio::test]
async fn eight_writers_lose_no_write() {
    let _postgres = POSTGRES.read().await;
    for it in &Installation::both().await {
        std::thread::scope(|scope| {
            for writer in 0..8 {
                scope.spawn(move || {
                    (0..10).for_each(|n| drop(it.run(&format!("member add m{writer}-{n}"))))
                });
            }
        });
        assert_eq!((it.count("member list"), it.count("history")), (80, 80));
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs scripts/with-postgres"]
async fn own_postgres_restart_gives_clean_errors_and_then_recovery() {
    let control = std::env::var("POSTGRES_CTL").expect("scripts/with-postgres sets POSTGRES_CTL");
    let _postgres = POSTGRES.write().await;
    let it = Installation::postgres().await.with_sample();
    let (ada, server) = (it.token("ada"), Arc::new(Server::start(&it)));
    assert!(server.finds(&ada, "proofread").await);

    let (failed, mut load) = (Arc::new(AtomicBool::new(false)), JoinSet::new());
    for _ in 0..4 {
        let (server, failed, ada) = (server.clone(), failed.clone(), ada.clone());
        load.spawn(async move {
            let mut has_failed = false;
            loop {
                let result = server.search(&ada, "proofread").await;
                match result["matches"][0]["title"] == "proofread" {
                    true if has_failed => break,
                    true => {}
                    false => {
                        assert_eq!(result["error"], "store_unavailable", "{result}");
                        has_failed = true;
                        failed.store(true, SeqCst);
                    }
                }
                if !has_failed && failed.load(SeqCst) {
                    break;
                }
            }
        });
    }
    let control =
        |args: &[&str]| assert!(Command::new(&control).args(args).status().unwrap().success());
    control(&["stop", "-m", "fast"]);
    assert_eq!(server.search(&ada, "proofread").await["error"], "store_unavailable");
    failed.store(true, SeqCst);
    control(&["start"]);
    load.join_all().await;
    it.run("revoke team:writers marketplace:sample");
    assert!(!server.finds(&ada, "proofread").await);
}
