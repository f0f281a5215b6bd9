//! A catalog in SQLite, of which one member sees a tenth.

use std::path::PathBuf;

use anyhow::Result;
use capability_benches::{Length, ORG, Row, Texts, admin, publish};
use capability_rail::{Caller, Library, Member, Object, Rail, Role, Subject};
use capability_store_sqlite::SqliteStore;
use tempfile::TempDir;

const PLUGIN_SIZE: usize = 10;
const ROWS_PER_COMMIT: usize = 5000;
pub(crate) const MEMBER: &str = "ada";
pub(crate) const LIMIT: usize = 5;

pub(crate) struct Fixture {
    pub(crate) rows: Vec<Row>,
    /// In the order of the rows.
    pub(crate) objects: Vec<Object>,
    pub(crate) rail: Rail,
    pub(crate) database: PathBuf,
    _folder: TempDir,
}

pub(crate) fn member() -> Caller {
    Caller::member(ORG, MEMBER)
}

pub(crate) fn is_granted(row: usize) -> bool {
    (row / PLUGIN_SIZE).is_multiple_of(10)
}

impl Fixture {
    pub(crate) async fn new(rows: Vec<Row>) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let (database, admin) = (folder.path().join("speed.db"), admin());
        let library = Library::new(SqliteStore::open(&database).await?);
        let marketplace = library.write(&admin, |tx| {
            tx.put_member(Member::new(MEMBER))?;
            tx.add_team("team")?;
            tx.join_team("team", MEMBER)?;
            let marketplace = tx.add_marketplace("granted")?;
            tx.grant(Subject::team("team"), &marketplace, Role::Viewer).map(|()| marketplace)
        });
        let (marketplace, mut objects) = (marketplace.await?, Vec::new());
        for batch in rows.chunks(ROWS_PER_COMMIT) {
            let published = library.write(&admin, |tx| {
                let mut published = Vec::new();
                for rows in batch.chunks(PLUGIN_SIZE) {
                    let first = objects.len() + published.len();
                    let plugin = tx.add_plugin(&format!("p{first}"), "")?;
                    if is_granted(first) {
                        tx.put_in_marketplace(&marketplace, &plugin)?;
                    }
                    for (number, row) in (first..).zip(rows) {
                        published.push(publish(tx, &plugin, number, row)?);
                    }
                }
                Ok(published)
            });
            let published = published.await?;
            objects.extend(published);
        }
        let rail = Rail::new(library);
        rail.search(&admin, "warm").await?;
        Ok(Self { rows, objects, rail, database, _folder: folder })
    }

    pub(crate) fn queries(&self, length: Length, count: usize, seed: u64) -> Vec<String> {
        let mut dice = fastrand::Rng::with_seed(seed);
        (0..count).map(|_| Texts::query(&self.rows, length, &mut dice)).collect()
    }

    /// Short and long in turn.
    pub(crate) fn mixed_queries(&self, count: usize) -> Vec<String> {
        let [short, long] = [Length::Short, Length::Long].map(|it| self.queries(it, count / 2, 99));
        short.into_iter().zip(long).flat_map(<[_; 2]>::from).collect()
    }
}
