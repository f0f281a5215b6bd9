//! `scripts/load`, which builds and installs what this needs.

mod tenants;
mod traffic;

use std::io::{BufRead, BufReader, Write, stdout};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use capability_benches::http::Client;
use capability_benches::{Texts, memory_of};
use capability_rail::Library;
use capability_store_postgres::PostgresStore;
use capability_store_sqlite::SqliteStore;
use clap::Parser;
use serde_json::{Value, json};

use self::tenants::Tenants;
use self::traffic::{Mix, Tally};

const SEARCH_ALONE: Duration = Duration::from_secs(20);
const MEMORY_READINGS: u32 = 10;

/// Runs `capability serve` under searches, executions and writes, beside FastMCP's BM25 search.
#[derive(Parser)]
struct Args {
    /// A folder of skills to take the text from [default: seeded text]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// The capability binary
    #[arg(long, value_name = "FILE")]
    binary: PathBuf,
    /// A Python that has FastMCP
    #[arg(long, value_name = "FILE")]
    python: PathBuf,
    /// An empty PostgreSQL database [default: a new SQLite file]
    #[arg(long, value_name = "URL", env = "DATABASE_URL", hide_env_values = true)]
    postgres: Option<String>,
    /// How long the mixed load runs
    #[arg(long, default_value_t = 300)]
    seconds: u64,
}

/// A process that prints `{"url": ...}` once it listens.
struct Server(Child, Client);

impl Server {
    fn start(command: &mut Command) -> Result<Self> {
        let mut process = command.stdout(Stdio::piped()).spawn()?;
        let line = process.stdout.take().and_then(|it| BufReader::new(it).lines().next());
        let started: Value = serde_json::from_str(&line.context("the server did not start")??)?;
        Ok(Self(process, Client::new(started["url"].as_str().unwrap_or_default())?))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let (args, folder) = (Args::parse(), tempfile::tempdir()?);
    let file = folder.path().join("load.db").to_string_lossy().into_owned();
    let library = match &args.postgres {
        Some(url) => Library::new(PostgresStore::connect(url).await?),
        None => Library::new(SqliteStore::open(&file).await?),
    };
    let tenants = Tenants::create(library, &Texts::open(args.folder.as_deref())?).await?;
    let mut serve = Command::new(&args.binary);
    serve
        .args(["serve", "--json", "--listen=127.0.0.1:0"])
        .env("CAPABILITY_DB", args.postgres.unwrap_or(file));
    let server = Server::start(&mut serve)?;

    let duration = Duration::from_secs(args.seconds);
    let watching = async {
        let mut readings = Vec::new();
        for _ in 0..MEMORY_READINGS {
            tokio::time::sleep(duration / MEMORY_READINGS).await;
            readings.push(format!("{:.0}", memory_of(server.0.id(), "VmRSS")? / 1e6));
        }
        anyhow::Ok(readings.join(" "))
    };
    let (mixed, memory) =
        tokio::join!(traffic::run(&tenants, &server.1, Mix::All, duration), watching);
    let alone =
        traffic::run(&tenants, &server.1, Mix::Searches("search_capabilities"), SEARCH_ALONE).await;
    drop(server);

    let catalog = folder.path().join("catalog.json");
    let tools =
        tenants.rows.iter().map(|it| json!({"name": it.title, "description": it.description}));
    std::fs::write(&catalog, Value::from_iter(tools).to_string())?;
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/fastmcp_peer.py");
    let peer = Server::start(Command::new(&args.python).arg(script).arg(catalog))?;
    let fastmcp =
        traffic::run(&tenants, &peer.1, Mix::Searches("search_tools"), SEARCH_ALONE).await;

    writeln!(stdout(), "{:<22} requests  a second  p50 ms  p99 ms", "")?;
    for (name, tally) in [("mixed", &mixed), ("alone", &alone), ("FastMCP", &fastmcp)] {
        print(name, tally)?;
    }
    writeln!(stdout(), "Resident MB at each tenth of the mixed load: {}", memory?)?;
    let errors: Vec<_> = [mixed, alone, fastmcp].into_iter().flat_map(|it| it.errors).collect();
    writeln!(stdout(), "Errors: {}", errors.len())?;
    ensure!(errors.is_empty(), "the first error: {:#}", errors[0]);
    Ok(())
}

fn print(name: &str, tally: &Tally) -> Result<()> {
    for (operation, samples) in &tally.times {
        let (label, count) = (format!("{name}, {operation}"), samples.0.len());
        let (rate, p50, p99) =
            (count as f64 / tally.seconds, samples.median() * 1e3, samples.quantile(0.99) * 1e3);
        writeln!(stdout(), "{label:<22} {count:>8} {rate:>9.0} {p50:>7.2} {p99:>7.2}")?;
    }
    Ok(())
}
