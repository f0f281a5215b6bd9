//! `cargo run --release -p capability-benches --bin quality -- [DIR...]`

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use capability_benches::quality::{self, LabelledSet, Measures};
use capability_benches::{admin, open_model};
use capability_embed::{DEFAULT_MODEL, LocalModel};
use capability_rail::store::MemoryStore;
use capability_rail::{Library, Rail};
use clap::Parser;
use serde::Serialize;

/// Measures ranking quality beside OpenWork's scorer and tantivy.
#[derive(Parser)]
struct Args {
    /// Folders that hold corpus.jsonl, queries.jsonl and qrels.tsv, or folders of such folders
    /// [default: the project's own set]
    #[arg(value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Also measure hybrid ranking, with a model from the Hugging Face hub or a folder
    #[arg(long, value_name = "MODEL", num_args = 0..=1, default_missing_value = DEFAULT_MODEL)]
    semantic: Option<String>,
    /// Leave out the peers
    #[arg(long)]
    no_peers: bool,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    sets: Vec<SetReport>,
    mean: Vec<Scored>,
}

#[derive(Serialize)]
struct SetReport {
    name: String,
    documents: usize,
    queries: usize,
    engines: Vec<Scored>,
}

#[derive(Serialize)]
struct Scored {
    engine: &'static str,
    #[serde(flatten)]
    measures: Measures,
}

#[tokio::main]
async fn main() -> Result<()> {
    let mut args = Args::parse();
    if args.folders.is_empty() {
        args.folders.push(LabelledSet::own_folder());
    }
    let model = match &args.semantic {
        Some(model) => Some(open_model(model).await?),
        None => None,
    };
    let mut sets = Vec::new();
    for folder in &args.folders {
        for set in LabelledSet::read_all(folder)? {
            sets.push(measure(&set, model.as_ref(), &args).await?);
        }
    }
    let report = Report { mean: means(&sets), sets };
    match args.json {
        true => Ok(writeln!(stdout(), "{}", serde_json::to_string_pretty(&report)?)?),
        false => print(&report),
    }
}

async fn measure(set: &LabelledSet, model: Option<&LocalModel>, args: &Args) -> Result<SetReport> {
    let rail = Rail::builder(Library::new(MemoryStore::new())).build();
    let row_of = quality::load(&rail, set).await?;
    let mut engines = vec![("capability", quality::of_rail(&rail, set, &row_of).await?)];
    if let Some(model) = model {
        let hybrid = Rail::builder(rail.library().clone()).embedder(model.clone());
        let hybrid = hybrid.embedder_deadline(Duration::from_secs(60)).build();
        hybrid.embed(&admin(), |_| ()).await?;
        engines.push(("capability-hybrid", quality::of_rail(&hybrid, set, &row_of).await?));
    }
    if !args.no_peers {
        engines.push(("openwork", quality::of_openwork(set)));
        engines.push(("tantivy", quality::of_tantivy(set)?));
    }
    Ok(SetReport {
        name: set.name.clone(),
        documents: set.rows.len(),
        queries: set.queries.len(),
        engines: engines
            .into_iter()
            .map(|(engine, measures)| Scored { engine, measures })
            .collect(),
    })
}

/// Each set counts once, whatever its size.
fn means(sets: &[SetReport]) -> Vec<Scored> {
    let engines = sets.iter().take(1).flat_map(|set| set.engines.iter().enumerate());
    let mean = |(at, scored): (usize, &Scored)| {
        let all: Vec<_> = sets.iter().map(|set| set.engines[at].measures).collect();
        Scored { engine: scored.engine, measures: Measures::mean(&all) }
    };
    engines.map(mean).collect()
}

fn print(report: &Report) -> Result<()> {
    let mut out = stdout().lock();
    writeln!(out, "{:<20} {:<18} nDCG@10  Recall@5  MRR@10", "set", "engine")?;
    let sets = report.sets.iter().map(|set| (set.name.as_str(), &set.engines));
    for (name, engines) in sets.chain((report.sets.len() > 1).then_some(("mean", &report.mean))) {
        for Scored { engine, measures: Measures { ndcg, recall, mrr } } in engines {
            writeln!(out, "{name:<20} {engine:<18} {ndcg:>7.4}  {recall:>8.4}  {mrr:>6.4}")?;
        }
    }
    Ok(())
}
