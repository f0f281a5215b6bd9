//! `cargo run --release -p capability-benches --bin speed -- [DIR]`

mod chart;
mod fixture;
mod hybrid;
mod over_http;
mod ranking;
mod report;
mod start;

use std::io::{Write, stderr, stdout};
use std::path::PathBuf;

use anyhow::Result;
use capability_benches::Texts;
use capability_embed::DEFAULT_MODEL;
use clap::Parser;

use self::fixture::Fixture;
use self::report::Report;

/// The size at which HTTP and hybrid search are measured, and from which memory counts.
const MIDDLE: usize = 10_000;

/// Measures search beside tantivy, SQLite's FTS5 and OpenWork's scorer. It needs Linux and 6 GB.
#[derive(Parser)]
struct Args {
    /// A folder of skills to take the text from [default: seeded text]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// The catalogs' sizes
    #[arg(long, value_delimiter = ',', default_value = "1000,10000,100000")]
    sizes: Vec<usize>,
    /// The model for hybrid search, from the Hugging Face hub or a folder
    #[arg(long, value_name = "MODEL", default_value = DEFAULT_MODEL)]
    semantic: String,
    /// Leave out hybrid search
    #[arg(long)]
    no_hybrid: bool,
    /// Draw the largest catalog's times into this SVG file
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
    let (texts, mut report) = (Texts::open(args.folder.as_deref())?, Report::default());
    args.sizes.sort_unstable();
    for size in args.sizes {
        writeln!(stderr(), "Measuring {size} capabilities")?;
        let fixture = Fixture::new(texts.rows(size, 1)).await?;
        let (cases, tantivy_build) = ranking::measure(&fixture).await?;
        report.cases.extend(cases);
        if size == MIDDLE {
            report.http = Some(over_http::measure(&fixture).await?);
        }
        if size == MIDDLE && !args.no_hybrid {
            match hybrid::measure(&fixture, &args.semantic).await {
                Ok(hybrid) => report.hybrid = Some(hybrid),
                Err(error) => writeln!(stderr(), "Hybrid search was not measured: {error:#}")?,
            }
        }
        report.starts.push(start::measure(&fixture, tantivy_build).await?);
    }
    if let Some(file) = args.chart {
        std::fs::write(file, chart::draw(&report.cases))?;
    }
    match args.json {
        true => Ok(writeln!(stdout(), "{:#}", report.to_json())?),
        false => Ok(write!(stdout(), "{report}")?),
    }
}
