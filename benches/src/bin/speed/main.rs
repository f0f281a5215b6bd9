//! `cargo run --release -p capability-benches --bin speed -- [DIR]`

mod changes;
mod chart;
mod fixture;
mod hybrid;
mod over_http;
mod people;
mod ranking;
mod report;
mod start;
mod targets;

use std::io::{Write, stderr, stdout};
use std::path::PathBuf;

use anyhow::Result;
use capability_benches::Texts;
use capability_embed::DEFAULT_MODEL;
use clap::Parser;

use self::fixture::{Fixture, Words};
use self::people::Who;
use self::ranking::Scenario;
use self::report::Report;

/// The size at which HTTP is measured.
const MIDDLE: usize = 10_000;
/// The size at which hybrid search is measured, and from which the stricter targets count.
const LARGE: usize = 100_000;
const CHANGES: usize = 10_000;

/// Measures search beside tantivy, SQLite's FTS5 and OpenWork's scorer. It needs Linux. A million
/// capabilities take about 15 GB in the temporary folder.
#[derive(Parser)]
struct Args {
    /// A folder of skills to take the text from [default: seeded text]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// The catalogs' sizes
    #[arg(long, value_delimiter = ',', default_value = "1000,10000,100000,1000000")]
    sizes: Vec<usize>,
    /// The model for hybrid search, from the Hugging Face hub or a folder
    #[arg(long, value_name = "MODEL", default_value = DEFAULT_MODEL)]
    semantic: String,
    /// Leave out hybrid search
    #[arg(long)]
    no_hybrid: bool,
    /// Draw the times at 100,000 into this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
    /// Measures a first search in this database, as a process of its own.
    #[arg(long, hide = true)]
    start_on: Option<PathBuf>,
}

#[tokio::main]
async fn main() -> Result<()> {
    let mut args = Args::parse();
    if let Some(database) = &args.start_on {
        return start::in_this_process(database).await;
    }
    let texts = Texts::open(args.folder.as_deref())?;
    let mut report = Report::default();
    args.sizes.sort_unstable();
    for size in &args.sizes {
        measure(&texts, *size, &args, &mut report).await?;
    }
    if let Some(file) = args.chart {
        std::fs::write(file, chart::draw(&report.cases))?;
    }
    match args.json {
        true => Ok(writeln!(stdout(), "{:#}", report.to_json())?),
        false => Ok(write!(stdout(), "{report}")?),
    }
}

async fn measure(texts: &Texts, size: usize, args: &Args, report: &mut Report) -> Result<()> {
    writeln!(stderr(), "Loading {size} capabilities")?;
    let (fixture, mut peers) = Fixture::new(texts, size).await?;
    writeln!(stderr(), "Measuring {size} capabilities")?;
    report.starts.push(start::measure(&fixture, &peers.tantivy)?);
    for words in [Words::Short, Words::Long, Words::Typo] {
        for who in [Who::Admin, Who::Members, Who::Scattered] {
            let scenario = Scenario { words, who, is_changed: false };
            report.cases.push(ranking::measure(&fixture, &mut peers, scenario).await?);
        }
    }
    if size == MIDDLE {
        report.http = Some(over_http::measure(&fixture).await?);
    }
    if size == LARGE && !args.no_hybrid {
        match hybrid::measure(&fixture, &args.semantic).await {
            Ok(hybrid) => report.hybrid = Some(hybrid),
            Err(error) => writeln!(stderr(), "Hybrid search was not measured: {error:#}")?,
        }
    }
    // The peers keep the index that they were built with, which is their best.
    fixture.change(CHANGES).await?;
    for words in [Words::Short, Words::Long] {
        for who in [Who::Admin, Who::Scattered] {
            let scenario = Scenario { words, who, is_changed: true };
            report.cases.push(ranking::measure(&fixture, &mut peers, scenario).await?);
        }
    }
    report.changes.push(changes::measure(&fixture).await?);
    Ok(())
}
