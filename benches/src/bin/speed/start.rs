//! A process's first search and its memory, and what it costs to see one change.

use std::io::{Write, stdout};
use std::path::Path;
use std::process::{self, Command};

use anyhow::{Result, ensure};
use capability_benches::{Row, Samples, admin, memory_of, publish, timed};
use capability_rail::{Library, Rail, Role, Subject};
use capability_store_sqlite::SqliteStore;
use serde::Serialize;

use crate::fixture::{Fixture, MEMBER, member};

const STARTS: usize = 3;
const CHANGES: usize = 25;

/// Medians, in seconds.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Start {
    pub(crate) size: usize,
    pub(crate) first_search: f64,
    pub(crate) tantivy_build: f64,
    pub(crate) bytes_per_capability: f64,
    pub(crate) seeing_a_publish: f64,
    pub(crate) seeing_a_revoke: f64,
}

/// Prints the seconds from opening the database to the first result, and the memory that it added.
pub(crate) async fn in_this_process(database: &Path) -> Result<()> {
    // A search in a small library first, so that the program's own code and threads do not count.
    let folder = tempfile::tempdir()?;
    let small = Rail::new(Library::new(SqliteStore::open(folder.path().join("small.db")).await?));
    let row = Row::new("first", "The only one", "");
    small
        .library()
        .write(&admin(), |tx| tx.add_plugin("p0", "").and_then(|it| publish(tx, &it, 0, &row)))
        .await?;
    small.search(&admin(), "p0").await?;

    let before = memory_of(process::id(), "VmRSS")?;
    let (rail, seconds) = timed(async {
        let rail = Rail::new(Library::new(SqliteStore::open(database).await?));
        ensure!(!rail.search(&admin(), "p0").await?.matches.is_empty(), "nothing was found");
        Ok(rail)
    })
    .await;
    let _still_loaded = rail?;
    Ok(writeln!(stdout(), "[{seconds}, {}]", memory_of(process::id(), "VmRSS")? - before)?)
}

pub(crate) async fn measure(fixture: &Fixture, tantivy_build: f64) -> Result<Start> {
    let [mut seconds, mut bytes] = [(); 2].map(|()| Samples::default());
    for _ in 0..STARTS {
        let mut child = Command::new(std::env::current_exe()?);
        let output = child.arg("--start-on").arg(&fixture.database).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let (took, grew) = serde_json::from_slice(&output.stdout)?;
        seconds.0.push(took);
        bytes.0.push(grew);
    }
    let (size, [seeing_a_publish, seeing_a_revoke]) = (fixture.rows.len(), changes(fixture).await?);
    let (first_search, bytes_per_capability) = (seconds.median(), bytes.median() / size as f64);
    Ok(Start {
        size,
        first_search,
        tantivy_build,
        bytes_per_capability,
        seeing_a_publish,
        seeing_a_revoke,
    })
}

/// The member's whole next search, after another library has written.
async fn changes(fixture: &Fixture) -> Result<[f64; 2]> {
    let writer = Library::new(SqliteStore::open(&fixture.database).await?);
    let (admin, who) = (admin(), Subject::member(MEMBER));
    let plugin = writer.write(&admin, |tx| tx.add_plugin("changing", "")).await?;
    let [mut publishes, mut revokes] = [(); 2].map(|()| Samples::default());
    for (number, row) in fixture.rows.iter().take(CHANGES).enumerate() {
        let row = Row { title: format!("changed{number}"), ..row.clone() };
        let finds = async || {
            let found = fixture.rail.search(&member(), row.title.as_str()).await?.matches;
            anyhow::Ok(found.first().is_some_and(|it| it.title.as_ref() == Some(&row.title)))
        };
        writer.write(&admin, |tx| tx.grant(who.clone(), &plugin, Role::Viewer)).await?;
        finds().await?;
        writer.write(&admin, |tx| publish(tx, &plugin, number, &row)).await?;
        let (found, took) = timed(finds()).await;
        ensure!(found?, "the publish was not seen");
        publishes.0.push(took);
        writer.write(&admin, |tx| tx.revoke(&who, &plugin)).await?;
        let (found, took) = timed(finds()).await;
        ensure!(!found?, "the revoke was not seen");
        revokes.0.push(took);
    }
    Ok([publishes.median(), revokes.median()])
}
