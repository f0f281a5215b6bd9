//! What it costs to see a change that another process has made.

use anyhow::{Result, ensure};
use capability_benches::{Row, Samples, admin, publish, timed};
use capability_rail::{Library, Role, Subject};
use capability_store_sqlite::SqliteStore;
use serde::Serialize;

use crate::fixture::{Fixture, Words};
use crate::people::Who;

const CHANGES: usize = 25;

/// The medians of whole searches, in seconds, by members whose grants are scattered.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Changes {
    pub(crate) size: usize,
    pub(crate) seeing_a_publish: f64,
    pub(crate) seeing_a_revoke: f64,
    /// Each other member's first search after those, which selects their capabilities again.
    pub(crate) next_search: f64,
}

pub(crate) async fn measure(fixture: &Fixture<'_>) -> Result<Changes> {
    let writer = Library::new(SqliteStore::open(&fixture.database).await?);
    let admin = admin();
    let people = Who::Scattered.people();
    let member = people[0].caller();
    let subject = Subject::member(&people[0].name);
    let plugin = writer.write(&admin, |tx| tx.add_plugin("changing", "")).await?;
    let [mut publishes, mut revokes, mut next_searches] = [(); 3].map(|()| Samples::default());
    for number in 0..CHANGES {
        let row = Row { title: format!("changed{number}"), ..fixture.row(number) };
        let finds = async || {
            let found = fixture.rail.search(&member, row.title.as_str()).await?.matches;
            anyhow::Ok(found.first().is_some_and(|it| it.title.as_ref() == Some(&row.title)))
        };
        writer.write(&admin, |tx| tx.grant(subject.clone(), &plugin, Role::Viewer)).await?;
        finds().await?;
        writer.write(&admin, |tx| publish(tx, &plugin, number, &row)).await?;
        let (found, took) = timed(finds()).await;
        ensure!(found?, "the publish was not seen");
        publishes.0.push(took);
        writer.write(&admin, |tx| tx.revoke(&subject, &plugin)).await?;
        let (found, took) = timed(finds()).await;
        ensure!(!found?, "the revoke was not seen");
        revokes.0.push(took);
    }
    for (person, query) in
        people[1..].iter().zip(fixture.queries(Words::Short, people[1..].iter(), 5))
    {
        let caller = person.caller();
        let (found, took) = timed(fixture.rail.search(&caller, query)).await;
        next_searches.0.push(found.map(|_| took)?);
    }
    Ok(Changes {
        size: fixture.size,
        seeing_a_publish: publishes.median(),
        seeing_a_revoke: revokes.median(),
        next_search: next_searches.median(),
    })
}
