//! An organization in SQLite, and the same text in the peers.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use capability_benches::peers::fts5::Fts5;
use capability_benches::peers::tantivy::{Tantivy, TantivyWriter};
use capability_benches::{Length, Row, Texts, admin, publish, with_typo};
use capability_rail::{
    Error, Library, MarketplaceId, Member, PluginId, Rail, Role, Subject, Transaction,
};
use capability_store_sqlite::SqliteStore;
use fastrand::Rng;
use tempfile::TempDir;

use crate::people::{
    GROUPS, MARKETPLACES, PLUGIN_SIZE, Person, Who, group_bits, groups_of, team_of,
};

const ROWS_PER_COMMIT: usize = 5000;
/// Beyond this size, FTS5, OpenWork's scorer and tantivy's separate fields take too long.
const MAX_FOR_SLOW_PEERS: usize = 100_000;
const CHANGES_PER_COMMIT: usize = 25;
const SEED: u64 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Words {
    Short,
    Long,
    /// Short, with a typo.
    Typo,
}

pub(crate) struct Fixture<'a> {
    pub(crate) size: usize,
    texts: &'a Texts,
    plugins: Vec<PluginId>,
    pub(crate) rail: Rail,
    pub(crate) database: PathBuf,
    _folder: TempDir,
}

pub(crate) struct Peers {
    pub(crate) tantivy: Tantivy,
    /// With the rows, which are all that OpenWork's scorer has.
    pub(crate) fts5: Option<(Fts5, Vec<Row>)>,
}

impl<'a> Fixture<'a> {
    pub(crate) async fn new(texts: &'a Texts, size: usize) -> Result<(Self, Peers)> {
        let folder = tempfile::tempdir()?;
        let database = folder.path().join("speed.db");
        let library = Library::new(SqliteStore::open(&database).await?);
        let marketplaces = library.write(&admin(), add_people).await?;
        let mut tantivy = TantivyWriter::new(size <= MAX_FOR_SLOW_PEERS)?;
        let mut plugins = Vec::new();
        let mut kept_rows = Vec::new();
        for first in (0..size).step_by(ROWS_PER_COMMIT) {
            let numbers = first..size.min(first + ROWS_PER_COMMIT);
            let rows: Vec<_> = numbers.clone().map(|number| texts.row(number, SEED)).collect();
            for (number, row) in numbers.clone().zip(&rows) {
                tantivy.add(row, group_bits(number, size))?;
            }
            let add_plugins = |tx: &mut Transaction| {
                let by_plugin = numbers.clone().step_by(PLUGIN_SIZE).zip(rows.chunks(PLUGIN_SIZE));
                let added = by_plugin.map(|(first, rows)| {
                    add_plugin(tx, first, rows, groups_of(first, size), &marketplaces)
                });
                added.collect::<Result<Vec<_>, _>>()
            };
            plugins.extend(library.write(&admin(), add_plugins).await?);
            if size <= MAX_FOR_SLOW_PEERS {
                kept_rows.extend(rows);
            }
        }
        let tantivy = tantivy.finish()?;
        let fts5 = match kept_rows.is_empty() {
            true => None,
            false => Some((Fts5::build(&kept_rows, |row| row < size / 10)?, kept_rows)),
        };
        let rail = Rail::new(library);
        rail.search(&admin(), "warm").await?;
        let fixture = Self { size, texts, plugins, rail, database, _folder: folder };
        Ok((fixture, Peers { tantivy, fts5 }))
    }

    pub(crate) fn row(&self, number: usize) -> Row {
        self.texts.row(number, SEED)
    }

    /// One query for each of some people, which a row that they see answers.
    pub(crate) fn queries<'p>(
        &self,
        words: Words,
        people: impl Iterator<Item = &'p Person>,
        seed: u64,
    ) -> Vec<String> {
        let mut dice = Rng::with_seed(seed);
        let length = if words == Words::Long { Length::Long } else { Length::Short };
        let query = |person: &Person| {
            let sees =
                |row: &usize| person.groups.is_none_or(|it| it & group_bits(*row, self.size) != 0);
            let mut rows = std::iter::repeat_with(|| dice.usize(..self.size)).take(self.size);
            let row = rows.find(sees).unwrap_or_default();
            let query = Texts::query_for(&self.row(row), length, &mut dice);
            if words == Words::Typo { with_typo(&query, &mut dice) } else { query }
        };
        people.map(query).collect()
    }

    /// Publishes new versions of random skills, and searches after each commit so that the index
    /// follows every step.
    pub(crate) async fn change(&self, changes: usize) -> Result<()> {
        let mut dice = Rng::with_seed(SEED);
        for commit in 0..changes / CHANGES_PER_COMMIT {
            let revised = |number| {
                let mut row = self.row(number);
                row.body += &format!("\nRevision {commit}.");
                (number, row)
            };
            let mut numbers = BTreeSet::new();
            while numbers.len() < CHANGES_PER_COMMIT.min(self.size) {
                numbers.insert(dice.usize(..self.size));
            }
            let rows: Vec<_> = numbers.into_iter().map(revised).collect();
            let publish_all = |tx: &mut Transaction| {
                for (number, row) in &rows {
                    publish(tx, &self.plugins[number / PLUGIN_SIZE], *number, row)?;
                }
                Ok(())
            };
            self.rail.library().write(&admin(), publish_all).await?;
            self.rail.search(&admin(), "revision").await?;
        }
        Ok(())
    }
}

fn add_people(tx: &mut Transaction) -> Result<Vec<MarketplaceId>, Error> {
    for group in 0..GROUPS {
        tx.add_team(team_of(group))?;
    }
    for person in [Who::Members, Who::Scattered].into_iter().flat_map(Who::people) {
        tx.put_member(Member::new(&person.name))?;
        person.teams().try_for_each(|team| tx.join_team(team, &person.name))?;
    }
    let add_marketplace = |group| {
        let marketplace = tx.add_marketplace(&format!("marketplace {group}"))?;
        tx.grant(Subject::team(team_of(group)), &marketplace, Role::Viewer)?;
        Ok(marketplace)
    };
    (0..MARKETPLACES).map(add_marketplace).collect()
}

fn add_plugin(
    tx: &mut Transaction,
    first: usize,
    rows: &[Row],
    [marketplace, scattered]: [usize; 2],
    marketplaces: &[MarketplaceId],
) -> Result<PluginId, Error> {
    let plugin = tx.add_plugin(&format!("p{first}"), "")?;
    tx.put_in_marketplace(&marketplaces[marketplace], &plugin)?;
    tx.grant(Subject::team(team_of(scattered)), &plugin, Role::Viewer)?;
    for (number, row) in (first..).zip(rows) {
        publish(tx, &plugin, number, row)?;
    }
    Ok(plugin)
}
