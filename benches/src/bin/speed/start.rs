//! A process's first search, and its memory.

use std::io::{Write, stdout};
use std::path::Path;
use std::process::{self, Command};

use anyhow::{Result, ensure};
use capability_benches::peers::tantivy::{Fields, Tantivy};
use capability_benches::{Row, Samples, admin, memory_of, publish, timed};
use capability_rail::{Library, Rail};
use capability_store_sqlite::SqliteStore;
use serde::Serialize;

use crate::fixture::Fixture;

const STARTS: usize = 3;

/// Medians. Memory is in bytes for each capability.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Start {
    pub(crate) size: usize,
    /// Seconds from opening the database to the first result.
    pub(crate) first_search: f64,
    pub(crate) resident: f64,
    pub(crate) peak: f64,
    pub(crate) tantivy_separate: f64,
    pub(crate) tantivy_fused: f64,
}

/// Prints the seconds to the first result, the memory that it added, and the most that it had added.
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
    let resident = memory_of(process::id(), "VmRSS")? - before;
    let peak = memory_of(process::id(), "VmHWM")? - before;
    Ok(writeln!(stdout(), "[{seconds}, {resident}, {peak}]")?)
}

pub(crate) fn measure(fixture: &Fixture, tantivy: &Tantivy) -> Result<Start> {
    let mut samples = [(); 3].map(|()| Samples::default());
    for _ in 0..STARTS {
        let mut child = Command::new(std::env::current_exe()?);
        let output = child.arg("--start-on").arg(&fixture.database).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let figures: [f64; 3] = serde_json::from_slice(&output.stdout)?;
        samples.iter_mut().zip(figures).for_each(|(samples, figure)| samples.0.push(figure));
    }
    let [first_search, resident, peak] = samples.map(|samples| samples.median());
    let for_each = |bytes: f64| bytes / fixture.size as f64;
    Ok(Start {
        size: fixture.size,
        first_search,
        resident: for_each(resident),
        peak: for_each(peak),
        tantivy_separate: match tantivy.fields().any(|fields| fields == Fields::Separate) {
            true => for_each(tantivy.bytes(Fields::Separate)? as f64),
            false => f64::NAN,
        },
        tantivy_fused: for_each(tantivy.bytes(Fields::Fused)? as f64),
    })
}
