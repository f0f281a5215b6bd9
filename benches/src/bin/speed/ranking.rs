//! Ranking alone and whole searches, beside the peers.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use capability_benches::peers::fts5::Fts5;
use capability_benches::peers::openwork;
use capability_benches::peers::tantivy::{Strategy, Tantivy};
use capability_benches::{Length, Samples, admin, timed};
use capability_rail::Caller;
use capability_rail::internal::{CatalogIndex, TermVector};
use capability_rail::search::rank;

use crate::fixture::{Fixture, LIMIT, is_granted, member};

/// Engines take turns, and each round has queries that none has seen.
const ROUNDS: u64 = 5;
const QUERIES: usize = 200;
/// An engine's turn ends after this many seconds, so the slow ones run the first few queries only.
const TURN: f64 = 1.5;

#[derive(Clone, Copy)]
enum Engine {
    Ranking,
    WholeSearch,
    Tantivy(Strategy),
    Fts5,
    OpenWork,
}

/// Seconds by round and query.
#[derive(Default)]
pub(crate) struct Times(BTreeMap<(u64, usize), f64>);

pub(crate) struct Case {
    pub(crate) size: usize,
    pub(crate) label: String,
    pub(crate) ranking: Times,
    pub(crate) whole_search: Times,
    /// One for each strategy.
    tantivy: Vec<Times>,
    pub(crate) fts5: Times,
    pub(crate) openwork: Times,
}

impl Times {
    pub(crate) fn quantile(&self, share: f64) -> f64 {
        Samples(self.0.values().copied().collect()).quantile(share)
    }

    /// How many times slower a peer is, on the queries that it ran.
    fn lead_over(&self, peer: &Self, share: f64) -> f64 {
        let same = peer.0.keys().filter_map(|key| self.0.get(key).copied());
        peer.quantile(share) / Samples(same.collect()).quantile(share)
    }
}

impl Case {
    /// That of whichever strategy is fastest here.
    pub(crate) fn tantivy(&self, share: f64) -> f64 {
        self.tantivy.iter().map(|it| it.quantile(share)).fold(f64::NAN, f64::min)
    }

    pub(crate) fn lead_over_tantivy(&self, ours: &Times, share: f64) -> f64 {
        self.tantivy.iter().map(|it| ours.lead_over(it, share)).fold(f64::NAN, f64::min)
    }

    pub(crate) fn lead_over(&self, peer: &Times) -> f64 {
        self.ranking.lead_over(peer, 0.5)
    }
}

struct Engines<'a> {
    fixture: &'a Fixture,
    index: CatalogIndex,
    tantivy: Tantivy,
    fts5: Fts5,
}

/// Also returns the seconds that tantivy took to build its index.
pub(crate) async fn measure(fixture: &Fixture) -> Result<(Vec<Case>, f64)> {
    let (tantivy, build) = timed(async { Tantivy::build(&fixture.rows, is_granted) }).await;
    let (index, fts5) = (index_of(fixture).await?, Fts5::build(&fixture.rows, is_granted)?);
    let (mut engines, mut cases) =
        (Engines { fixture, index, tantivy: tantivy?, fts5 }, Vec::new());
    for (length, words) in [(Length::Short, "short"), (Length::Long, "long")] {
        for (caller, who) in [(admin(), "admin"), (member(), "member")] {
            let all = [Engine::Ranking, Engine::WholeSearch, Engine::Fts5, Engine::OpenWork];
            let all = all.into_iter().chain(Strategy::ALL.map(Engine::Tantivy));
            let mut times: Vec<_> = all.clone().map(|_| Times::default()).collect();
            for round in 0..ROUNDS {
                for (engine, times) in all.clone().zip(&mut times) {
                    // Other queries bring the engine back into the processor's caches.
                    if !matches!(engine, Engine::Fts5 | Engine::OpenWork) {
                        engines
                            .run(engine, &caller, &fixture.queries(length, 20, 1000 + round))
                            .await?;
                    }
                    let seed = round + ROUNDS * cases.len() as u64;
                    let seconds = engines
                        .run(engine, &caller, &fixture.queries(length, QUERIES, seed))
                        .await?;
                    times.0.extend((0..).map(|query| (round, query)).zip(seconds));
                }
            }
            let tantivy = times.split_off(4);
            let [ranking, whole_search, fts5, openwork] =
                [0, 1, 2, 3].map(|at| std::mem::take(&mut times[at]));
            let (size, label) = (fixture.rows.len(), format!("{words}, {who}"));
            cases.push(Case { size, label, ranking, whole_search, tantivy, fts5, openwork });
        }
    }
    Ok((cases, build))
}

impl Engines<'_> {
    async fn run(
        &mut self,
        engine: Engine,
        caller: &Caller,
        queries: &[String],
    ) -> Result<Vec<f64>> {
        let Self { fixture, index, tantivy, fts5 } = self;
        let view = fixture.rail.library().view(caller).await?;
        let (filtered, mut seconds) = (!view.principal().admin, Vec::new());
        let sees = |row| !filtered || is_granted(row);
        for query in queries {
            let (found, took) = timed(async {
                anyhow::Ok(match engine {
                    Engine::Ranking => {
                        rank(query, &[index.select(view.principal(), false)], LIMIT).len()
                    }
                    Engine::WholeSearch => {
                        fixture.rail.search(caller, query.as_str()).await?.matches.len()
                    }
                    Engine::Tantivy(strategy) => {
                        tantivy.search(query, filtered, strategy, LIMIT)?.len()
                    }
                    Engine::Fts5 => fts5.search(query, filtered, LIMIT)?.len(),
                    Engine::OpenWork => openwork::search(&fixture.rows, sees, query, LIMIT).len(),
                })
            })
            .await;
            seconds.push(found.map(|_| took)?);
            if seconds.iter().sum::<f64>() > TURN {
                break;
            }
        }
        Ok(seconds)
    }
}

/// The index that the rail keeps, built here so that ranking can be timed without the rest.
async fn index_of(fixture: &Fixture) -> Result<CatalogIndex> {
    let view = fixture.rail.library().view(&admin()).await?;
    let rows: HashMap<_, _> = fixture.objects.iter().map(|it| it.id()).zip(&fixture.rows).collect();
    let (index, batches) = CatalogIndex::default().follow(view.catalog());
    Ok(index.with(batches.into_iter().flat_map(|mut batch| {
        let objects = batch.objects().to_vec();
        batch.fill(
            objects
                .iter()
                .map(|it| TermVector::new(it.title(), it.description(), &rows[it.id()].body)),
        );
        batch.finish()
    })))
}
