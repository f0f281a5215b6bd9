//! Ranking alone and whole searches, beside the peers.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, ensure};
use capability_benches::peers::openwork;
use capability_benches::peers::tantivy::{Method, Strategy};
use capability_benches::{Samples, timed};
use capability_rail::search::rank;
use capability_rail::{Caller, View};

use crate::fixture::{Fixture, Peers, Words};
use crate::people::{Person, Who};

const LIMIT: usize = 5;
/// Engines take turns, and each round has queries that none has seen.
const ROUNDS: usize = 5;
const QUERIES: usize = 200;
/// An engine's turn ends after this many seconds, so a slow one runs the first few queries only.
const TURN: f64 = 0.8;
const SHORT_TURN: f64 = 0.1;
/// A method of tantivy's is dropped if a trial finds it this many times slower than another, both in
/// the median and in the mean.
const HOPELESS: f64 = 1.5;

#[derive(Clone, Copy, PartialEq)]
enum Engine {
    Ranking,
    WholeSearch,
    Tantivy(Method),
    Fts5,
    OpenWork,
}

/// What is searched for, by whom, and in which state of the index.
#[derive(Clone, Copy)]
pub(crate) struct Scenario {
    pub(crate) words: Words,
    pub(crate) who: Who,
    pub(crate) is_changed: bool,
}

/// Seconds by the number of the query.
#[derive(Default)]
pub(crate) struct Times(BTreeMap<usize, f64>);

pub(crate) struct Case {
    pub(crate) size: usize,
    pub(crate) scenario: Scenario,
    pub(crate) ranking: Times,
    pub(crate) whole_search: Times,
    tantivy: Vec<(Method, Times)>,
    pub(crate) fts5: Times,
    pub(crate) openwork: Times,
}

struct Searcher {
    caller: Caller,
    view: View,
    person: Person,
}

struct Engines<'a> {
    fixture: &'a Fixture<'a>,
    peers: &'a mut Peers,
    words: Words,
    /// They take turns, so that each query is another's.
    searchers: Vec<Searcher>,
}

impl Engine {
    fn is_slow(self) -> bool {
        matches!(self, Self::Fts5 | Self::OpenWork)
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = match self.words {
            Words::Short => "short",
            Words::Long => "long",
            Words::Typo => "typo",
        };
        let state = if self.is_changed { ", changed" } else { "" };
        f.pad(&format!("{words}, {}{state}", self.who))
    }
}

impl Times {
    pub(crate) fn quantile(&self, share: f64) -> f64 {
        Samples(self.0.values().copied().collect()).quantile(share)
    }

    /// How many times slower a peer is, on the queries that both ran.
    pub(crate) fn lead_over(&self, peer: &Self, share: f64) -> f64 {
        let both = peer.0.iter().filter_map(|(query, theirs)| Some((*self.0.get(query)?, *theirs)));
        let (ours, theirs) = both.unzip();
        Samples(theirs).quantile(share) / Samples(ours).quantile(share)
    }
}

impl Case {
    /// That of whichever method is fastest here.
    pub(crate) fn tantivy(&self, share: f64) -> f64 {
        self.tantivy.iter().map(|(_, times)| times.quantile(share)).fold(f64::NAN, f64::min)
    }

    pub(crate) fn fastest_method(&self) -> Option<Method> {
        let fastest =
            self.tantivy.iter().find(|(_, times)| times.quantile(0.5) == self.tantivy(0.5));
        fastest.map(|(method, _)| *method)
    }

    pub(crate) fn lead_over_tantivy(&self, ours: &Times, share: f64) -> f64 {
        self.tantivy.iter().map(|(_, times)| ours.lead_over(times, share)).fold(f64::NAN, f64::min)
    }
}

pub(crate) async fn measure(
    fixture: &Fixture<'_>,
    peers: &mut Peers,
    scenario: Scenario,
) -> Result<Case> {
    let Scenario { words, who, .. } = scenario;
    let mut searchers = Vec::new();
    for person in who.people() {
        let caller = person.caller();
        // Each has searched before. What the first search costs is measured on its own.
        fixture.rail.search(&caller, "warm").await?;
        let view = fixture.rail.library().view(&caller).await?;
        if let Some(groups) = person.groups {
            peers.tantivy.prepare(groups);
        }
        searchers.push(Searcher { caller, view, person });
    }
    // Neither of these corrects typos.
    let has_slow_peers = peers.fts5.is_some() && words != Words::Typo;
    let mut engines = Engines { fixture, peers, words, searchers };
    let methods = engines.promising_methods().await?;
    let mut all = vec![Engine::Ranking, Engine::WholeSearch];
    all.extend(methods.iter().copied().map(Engine::Tantivy));
    all.extend([Engine::Fts5, Engine::OpenWork].into_iter().filter(|_| has_slow_peers));

    let mut times: Vec<_> = all.iter().map(|_| Times::default()).collect();
    for round in 0..ROUNDS {
        let seed = (round + ROUNDS * who as usize) as u64;
        let first = round * QUERIES;
        let queries = engines.queries(first, QUERIES, seed);
        let others = engines.queries(first + QUERIES, QUERIES, !seed);
        for (engine, times) in all.iter().zip(&mut times) {
            if !engine.is_slow() {
                // Other queries, of other members, bring the engine back into the processor's caches.
                engines.run(*engine, first + QUERIES, &others, SHORT_TURN).await?;
            }
            let turn = if engine.is_slow() { SHORT_TURN } else { TURN };
            times.0.extend((first..).zip(engines.run(*engine, first, &queries, turn).await?));
        }
    }
    let mut times = times.into_iter();
    let mut next = || times.next().unwrap_or_default();
    let ranking = next();
    let whole_search = next();
    let tantivy = methods.into_iter().map(|method| (method, next())).collect();
    let fts5 = next();
    let openwork = next();
    Ok(Case { size: fixture.size, scenario, ranking, whole_search, tantivy, fts5, openwork })
}

impl Engines<'_> {
    /// For the searchers in turn, from the one numbered `first`.
    fn queries(&self, first: usize, count: usize, seed: u64) -> Vec<String> {
        let people = self.searchers.iter().map(|searcher| &searcher.person).cycle();
        self.fixture.queries(self.words, people.skip(first).take(count), seed)
    }

    async fn promising_methods(&mut self) -> Result<Vec<Method>> {
        let queries = self.queries(0, 25, u64::MAX / 2);
        let mut trials = Vec::new();
        // Without a filter there is nothing to seek to.
        let has_filter = self.searchers.iter().any(|searcher| searcher.person.groups.is_some());
        for method in
            self.peers.tantivy.methods().filter(|it| has_filter || it.strategy != Strategy::Seeking)
        {
            // The first run warms the caches.
            self.run(Engine::Tantivy(method), 0, &queries, SHORT_TURN).await?;
            let seconds = Samples(self.run(Engine::Tantivy(method), 0, &queries, TURN).await?);
            let mean = seconds.0.iter().sum::<f64>() / seconds.0.len() as f64;
            trials.push((method, seconds.median(), mean));
        }
        let is_hopeless = |median: f64, mean: f64| {
            trials.iter().any(|other| other.1 * HOPELESS < median && other.2 * HOPELESS < mean)
        };
        let promising = trials.iter().filter(|(_, median, mean)| !is_hopeless(*median, *mean));
        Ok(promising.map(|(method, ..)| *method).collect())
    }

    /// The seconds of each query, until the turn is over. The searcher numbered `first` begins.
    async fn run(
        &mut self,
        engine: Engine,
        first: usize,
        queries: &[String],
        turn: f64,
    ) -> Result<Vec<f64>> {
        let mut seconds = Vec::new();
        let mut answered = 0;
        for (number, query) in (first..).zip(queries) {
            let (found, took) = timed(self.search(engine, number, query)).await;
            answered += usize::from(found? > 0);
            seconds.push(took);
            if seconds.iter().sum::<f64>() > turn {
                break;
            }
        }
        // Finding nothing is quick. The slow peers' filter is not the member's, so they may.
        let answers_most = answered >= seconds.len() * 3 / 4;
        ensure!(engine.is_slow() || answers_most, "an engine answers too few queries");
        Ok(seconds)
    }

    /// How many matches it found.
    async fn search(&mut self, engine: Engine, number: usize, query: &str) -> Result<usize> {
        let Searcher { caller, view, person: Person { groups, .. } } =
            &self.searchers[number % self.searchers.len()];
        let Peers { tantivy, fts5 } = self.peers;
        let slow_peers = || fts5.as_ref().context("the catalog is too large for this peer");
        Ok(match engine {
            Engine::Ranking => rank(query, &[view.select_objects(false).await?], LIMIT).len(),
            Engine::WholeSearch => self.fixture.rail.search(caller, query).await?.matches.len(),
            Engine::Tantivy(method) if self.words == Words::Typo => {
                tantivy.search_with_typos(query, *groups, method, LIMIT)?.len()
            }
            Engine::Tantivy(method) => tantivy.search(query, *groups, method, LIMIT)?.len(),
            // These two get the cheapest filter that there is: the first tenth of the rows.
            Engine::Fts5 => slow_peers()?.0.search(query, groups.is_some(), LIMIT)?.len(),
            Engine::OpenWork => {
                let rows = &slow_peers()?.1;
                let seen = if groups.is_some() { &rows[..rows.len() / 10] } else { rows };
                openwork::search(seen, |_| true, query, LIMIT).len()
            }
        })
    }
}
