//! Libraries that share a store which lags, fails or is restored.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};
use std::time::Duration;

use capability_rail::import::{Package, PackagedPlugin};
use capability_rail::internal;
use capability_rail::store::*;
use capability_rail::{
    Caller, ConnectionSettings, Digest, FailureCode, Library, Member, OrgId, Purge, Rail, Role,
    Subject, Timestamp, async_trait,
};
use futures::FutureExt;
use tokio::time::timeout;

use crate::support::{ORG, admin, member, skill, write};

type Result<T> = std::result::Result<T, StoreError>;

#[derive(Default)]
pub(crate) struct Watched {
    inner: MemoryStore,
    is_away: AtomicBool,
    loses_next_acknowledgement: AtomicBool,
    /// Commits land, and nothing that follows them does.
    pub(crate) refuses_cells: AtomicBool,
    /// Whether each of the next reads of cells succeeds, the last first.
    cell_reads: Mutex<Vec<bool>>,
    /// How many records each catch-up carried.
    fetched: Mutex<Vec<usize>>,
    /// The threads on which a head was read or a commit made.
    threads: Mutex<Vec<ThreadId>>,
    /// Reads of the head of `busy` wait for it, and so does every page of records but the first.
    gate: tokio::sync::RwLock<()>,
    between_pages: tokio::sync::Notify,
}

#[async_trait]
impl Store for Watched {
    async fn head(&self, org: &OrgId) -> Result<Option<Head>> {
        self.threads.lock().unwrap().push(thread::current().id());
        if org.as_str() == "busy" {
            drop(self.gate.read().await);
        }
        if self.is_away.load(SeqCst) {
            return Err(StoreError::unavailable("internal detail"));
        }
        self.inner.head(org).await
    }
    async fn changes(
        &self,
        org: &OrgId,
        since: Option<&Head>,
        kinds: &[&str],
    ) -> Result<Option<Changes>> {
        tokio::task::yield_now().await;
        let changes = self.inner.changes(org, since, kinds).await?;
        let count = changes.as_ref().map(|it| it.records.len());
        self.fetched.lock().unwrap().extend(count.filter(|count| *count > 0));
        Ok(changes)
    }
    async fn commit(&self, org: &OrgId, commit: &Commit) -> Result<()> {
        self.threads.lock().unwrap().push(thread::current().id());
        self.inner.commit(org, commit).await?;
        match self.loses_next_acknowledgement.swap(false, SeqCst) {
            true => Err(StoreError::unavailable("the connection broke")),
            false => Ok(()),
        }
    }
    async fn records(
        &self,
        org: &OrgId,
        kind: &str,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Record>> {
        if after.is_some() {
            self.between_pages.notify_one();
            drop(self.gate.read().await);
        }
        let records = self.inner.records(org, kind, prefix, after, limit).await?;
        if let Some(count) = self.fetched.lock().unwrap().last_mut().filter(|_| kind == "object") {
            *count += records.len();
        }
        Ok(records)
    }
    async fn log(&self, org: &OrgId, before: Option<u64>, limit: usize) -> Result<Vec<LogEntry>> {
        self.inner.log(org, before, limit).await
    }
    async fn stage_blobs(&self, org: &OrgId, blobs: &[Blob], now: Timestamp) -> Result<()> {
        self.inner.stage_blobs(org, blobs, now).await
    }
    async fn blobs(&self, org: &OrgId, digests: &[Digest]) -> Result<Vec<Option<Vec<u8>>>> {
        self.inner.blobs(org, digests).await
    }
    async fn collect_blobs(&self, org: &OrgId, before: Timestamp) -> Result<u64> {
        self.inner.collect_blobs(org, before).await
    }
    async fn cells(
        &self,
        org: &OrgId,
        keys: &[String],
        now: Timestamp,
    ) -> Result<Vec<Option<Vec<u8>>>> {
        if self.cell_reads.lock().unwrap().pop() == Some(false) {
            return Err(StoreError::unavailable("internal detail"));
        }
        self.inner.cells(org, keys, now).await
    }
    async fn scan_cells(
        &self,
        org: &OrgId,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
        now: Timestamp,
    ) -> Result<Vec<Cell>> {
        self.inner.scan_cells(org, prefix, after, limit, now).await
    }
    async fn write_cells(&self, org: &OrgId, writes: &[CellWrite], now: Timestamp) -> Result<bool> {
        if self.refuses_cells.load(SeqCst) {
            return Err(StoreError::unavailable("the disk is full"));
        }
        self.inner.write_cells(org, writes, now).await
    }
    async fn organizations(&self, after: Option<&OrgId>, limit: usize) -> Result<Vec<OrgId>> {
        self.inner.organizations(after, limit).await
    }
    async fn erase(&self, org: &OrgId) -> Result<()> {
        self.inner.erase(org).await
    }
}

/// A store, a library that writes past the watch, and a rail that reads through it.
fn replicas() -> (Arc<Watched>, Library, Rail) {
    let store = Arc::new(Watched::default());
    (store.clone(), Library::new(store.inner.clone()), Rail::new(Library::builder(store).build()))
}

async fn share(library: &Library, caller: &Caller, title: &str) {
    let sharing = library.write(caller, |tx| {
        let plugin = tx.add_plugin(title, "")?;
        tx.publish(&plugin, &skill(title, ""))?;
        tx.grant(Subject::Org, &plugin, Role::Viewer)
    });
    sharing.await.unwrap();
}

async fn finds(rail: &Rail, title: &str) -> bool {
    !rail.search(&member("ada"), title).await.unwrap().matches.is_empty()
}

#[tokio::test]
async fn waiting_requests_share_one_catch_up_by_the_difference() {
    let (store, writer, rail) = replicas();
    share(&writer, &admin(), "first").await;
    assert!(finds(&rail, "first").await);
    write(&writer, |tx| tx.add_team("late")).await;
    futures::future::join_all((0..50).map(|_| finds(&rail, "first"))).await;
    assert_eq!(*store.fetched.lock().unwrap(), [3, 1]);
}

#[tokio::test]
async fn a_load_in_pages_ends_at_one_head_whatever_is_written_meanwhile() {
    let (store, writer, rail) = replicas();
    share_many(&writer, ORG, 2100).await;
    let gate = store.gate.write().await;
    let meanwhile = async {
        store.between_pages.notified().await;
        let before = writer.view(&admin()).await.unwrap();
        // One that was read already, and one that is still to come.
        let objects: Vec<_> = before.catalog().objects().collect();
        let ends = [objects[0].id(), objects[objects.len() - 1].id()];
        write(&writer, |tx| ends.into_iter().try_for_each(|id| tx.archive(id))).await;
        share(&writer, &admin(), "late").await;
        drop(gate);
    };
    let caller = admin();
    let (loaded, ()) = tokio::join!(rail.library().view(&caller), meanwhile);

    let loaded = loaded.unwrap();
    let written = writer.view(&caller).await.unwrap();
    assert_eq!(loaded.revision(), written.revision());
    assert!(loaded.catalog().objects().eq(written.catalog().objects()));
    assert!(loaded.catalog().plugins().eq(written.catalog().plugins()));
    assert_eq!(loaded.catalog().objects().filter(|object| object.is_archived()).count(), 2);
}

#[tokio::test]
async fn an_index_whose_building_fails_halfway_is_built_whole_by_the_next_search() {
    let (store, writer, rail) = replicas();
    share_many(&writer, ORG, 600).await;
    let view = rail.library().view(&admin()).await.unwrap();
    *store.cell_reads.lock().unwrap() = vec![false, true];

    view.select_objects(false).await.unwrap_err();
    assert_eq!(view.select_objects(false).await.unwrap().len(), 600);
}

#[tokio::test]
async fn an_abandoned_history_is_not_served_whatever_the_new_one_has_reached() {
    for commits in 1..=3 {
        let (store, writer, rail) = replicas();
        share(&writer, &admin(), "abandoned").await;
        write(&writer, |tx| tx.add_team("second")).await;
        assert!(finds(&rail, "abandoned").await);

        store.inner.erase(&ORG.into()).await.unwrap();
        for n in 0..commits {
            share(&writer, &admin(), &format!("restored-{n}")).await;
        }
        assert!(!finds(&rail, "abandoned").await && finds(&rail, "restored").await);
    }
}

#[tokio::test]
async fn nothing_is_served_while_the_store_is_away() {
    let (store, writer, rail) = replicas();
    share(&writer, &admin(), "first").await;
    assert!(finds(&rail, "first").await);
    store.is_away.store(true, SeqCst);
    let failure = rail.search(&admin(), "first").await.unwrap_err();
    assert_eq!(failure.code, FailureCode::StoreUnavailable);
    assert!(!failure.to_json().to_string().contains("internal"));
    store.is_away.store(false, SeqCst);
    assert!(finds(&rail, "first").await);
}

#[tokio::test]
async fn a_commit_whose_acknowledgement_was_lost_counts_once() {
    let (store, writer, rail) = replicas();
    store.loses_next_acknowledgement.store(true, SeqCst);
    share(rail.library(), &admin(), "first").await;
    assert_eq!(writer.view(&admin()).await.unwrap().revision(), 1);
}

#[tokio::test]
async fn snapshots_stay_within_the_budget_and_load_again() {
    const BUDGET: usize = 20_000;
    let rail =
        Rail::new(Library::builder(Arc::new(MemoryStore::new())).memory_budget(BUDGET).build());
    let admins: Vec<_> = (0..30).map(|n| Caller::operator(format!("org-{n}"))).collect();
    for admin in &admins {
        share(rail.library(), admin, "first").await;
    }
    for admin in admins.iter().chain(&admins) {
        assert_eq!(rail.search(admin, "first").await.unwrap().matches.len(), 1);
        assert!((1..=BUDGET).contains(&rail.library().snapshot_bytes()));
    }
}

async fn share_many(library: &Library, org: &str, count: usize) {
    let admin = Caller::operator(org);
    let sharing = library.write(&admin, |tx| {
        let plugin = tx.add_plugin("many", "")?;
        (0..count).try_for_each(|at| tx.publish(&plugin, &skill(&format!("s{at}"), "")).map(drop))
    });
    sharing.await.unwrap();
}

#[tokio::test]
async fn a_tiny_organization_stays_beside_those_that_are_over_the_budget() {
    let (store, writer, _) = replicas();
    for (org, skills) in [("tiny", 1), ("large", 200), ("larger", 300)] {
        share_many(&writer, org, skills).await;
    }
    let rail = Rail::new(Library::builder(store.clone()).memory_budget(100_000).build());
    let loads_in = async |orgs: &[&str]| {
        for org in orgs {
            rail.search(&Caller::operator(*org), "s0").await.unwrap();
        }
        std::mem::take(&mut *store.fetched.lock().unwrap())
    };
    assert_eq!(loads_in(&["tiny", "large"].repeat(5)).await, [2, 201]);
    let in_turn = loads_in(&["larger", "large", "larger", "large", "tiny"]).await;
    assert_eq!(in_turn, [301, 201, 301, 201]);
}

#[tokio::test]
async fn a_crowd_from_one_organization_waits_outside_the_store() {
    let (store, _, rail) = replicas();
    let closed = store.gate.write().await;
    let busy = Caller::operator("busy");
    let mut crowd: Vec<_> = (0..1000).map(|_| Box::pin(rail.library().view(&busy))).collect();
    assert!(crowd.iter_mut().all(|view| view.now_or_never().is_none()));
    assert!(store.threads.lock().unwrap().len() < 100);
    let other = admin();
    timeout(Duration::from_secs(60), rail.library().view(&other)).await.unwrap().unwrap();
    drop(closed);
    futures::future::try_join_all(crowd).await.unwrap();
}

#[tokio::test]
async fn strangers_load_no_catalog() {
    let (store, writer, rail) = replicas();
    share_many(&writer, ORG, 100).await;
    let secret = Digest::of("secret");
    write(&writer, |tx| tx.put_member(Member::new("ada"))).await;
    let strangers = [
        Caller::token(ORG, secret),
        Caller::member(ORG, "nobody"),
        Caller::signed_in(ORG, "https://id.example", "nobody", Some("no@example.com".into())),
    ];
    for stranger in strangers.iter().chain(&strangers) {
        let refusal = rail.library().view(stranger).await.unwrap_err();
        assert!(matches!(refusal, capability_rail::Error::Unauthenticated), "{refusal}");
    }
    assert_eq!(*store.fetched.lock().unwrap(), [1]);
    assert_eq!(rail.library().snapshot_bytes(), 0);

    write(&writer, |tx| tx.add_token("ada", secret)).await;
    rail.library().view(&strangers[0]).await.unwrap();
    assert_eq!(*store.fetched.lock().unwrap(), [1, 1, 103]);
}

#[tokio::test]
async fn imports_previews_exports_and_restores_leave_the_async_thread() {
    let (store, _, rail) = replicas();
    let library = rail.library();
    let mut plugin = PackagedPlugin::default();
    plugin.origin.name = "notes".into();
    plugin.origin.path = "notes".into();
    plugin.drafts.push(skill("first", ""));
    let mut package = Package::default();
    package.source = "upload".into();
    package.name = "uploads".into();
    package.plugins.push(plugin);

    library.preview_import(&admin(), &package).await.unwrap();
    library.import(&admin(), &package, None).await.unwrap();
    let export = library.export(&admin()).await.unwrap();
    library.restore(&Caller::operator("copy"), &export).await.unwrap();
    let threads = store.threads.lock().unwrap().clone();
    assert!(threads.len() >= 4 && !threads.contains(&thread::current().id()));
    assert_eq!(rail.search(&Caller::operator("copy"), "first").await.unwrap().matches.len(), 1);
}

async fn holds_cell(store: &MemoryStore, prefix: &str) -> bool {
    !store.scan_cells(&ORG.into(), prefix, None, 1, Library::now()).await.unwrap().is_empty()
}

#[tokio::test]
async fn a_purge_that_fails_after_its_commit_says_so_and_the_next_run_finishes() {
    let (store, writer, rail) = replicas();
    share(&writer, &admin(), "leak").await;
    let id = writer.view(&admin()).await.unwrap().read().find_object("leak").unwrap().id().clone();
    store.refuses_cells.store(true, SeqCst);
    let report = rail.library().purge(&admin(), &Purge::new(&id, None)).await.unwrap();
    assert!(report.purged.len() == 1 && !report.finished);
    assert!(holds_cell(&store.inner, "terms/").await);

    assert!(writer.purge(&admin(), &Purge::new(&id, None)).await.unwrap().finished);
    assert!(!holds_cell(&store.inner, "terms/").await);
}

#[tokio::test]
async fn whoever_comes_next_deletes_a_removed_members_credential_and_no_later_one() {
    let (store, other, rail) = replicas();
    let connection = write(&other, |tx| {
        tx.put_member(Member::new("ada"))?;
        tx.add_connection("wiki", ConnectionSettings::new("https://wiki.example/mcp"))
    });
    let key = internal::holder_prefix(
        &connection.await,
        Some(capability_rail::Uid::of_first_member(&"ada".into())),
    ) + "secret";
    let (org, credential) = (ORG.into(), [CellWrite::put(&key, "sealed")]);
    store.inner.write_cells(&org, &credential, Library::now()).await.unwrap();
    store.refuses_cells.store(true, SeqCst);
    write(rail.library(), |tx| tx.remove_member("ada")).await;
    assert!(holds_cell(&store.inner, &key).await);

    other.view(&member("ada")).await.unwrap();
    assert!(!holds_cell(&store.inner, &key).await);

    store.refuses_cells.store(false, SeqCst);
    store.inner.write_cells(&org, &credential, Library::now()).await.unwrap();
    write(rail.library(), |tx| tx.add_team("later")).await;
    assert!(holds_cell(&store.inner, &key).await);
    assert_eq!(internal::cleanups(other.view(&admin()).await.unwrap().catalog()).count(), 0);
}

#[tokio::test]
async fn an_execution_that_races_a_purge_finds_no_capability() {
    let (_, writer, rail) = replicas();
    share(&writer, &admin(), "leak").await;
    let view = rail.library().view(&admin()).await.unwrap();
    let object = view.read().find_object("leak").unwrap();
    writer.purge(&admin(), &Purge::new(object.id(), None)).await.unwrap();
    let failure = rail.execute_in(&view, object.name().to_string().as_str()).await.unwrap_err();
    assert_eq!(failure.code, FailureCode::UnknownCapability);
}

#[tokio::test]
async fn an_organization_stays_in_format_1_until_it_stores_something_new() {
    let (store, writer, _) = replicas();
    let format = async || store.head(&ORG.into()).await.unwrap().unwrap().format;
    share(&writer, &admin(), "leak").await;
    assert_eq!(format().await, 1);
    let id = writer.view(&admin()).await.unwrap().read().find_object("leak").unwrap().id().clone();
    writer.purge(&admin(), &Purge::new(&id, None)).await.unwrap();
    write(&writer, |tx| tx.add_team("later")).await;
    assert_eq!(format().await, 2);
}

#[tokio::test]
async fn a_store_with_only_the_required_methods_passes_the_conformance_suite() {
    capability_rail::store::conformance::run(&Watched::default()).await;
}
