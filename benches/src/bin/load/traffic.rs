//! Clients that each send their next request as soon as the last is answered.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use capability_benches::http::Client;
use capability_benches::{Length, Samples, Texts, timed};
use fastrand::Rng;
use serde_json::json;

use crate::tenants::Tenants;

const CONNECTIONS: u64 = 16;

#[derive(Clone, Copy)]
pub(crate) enum Mix {
    /// 79% searches, 20% executions and 1% writes.
    All,
    /// Calls of this tool only.
    Searches(&'static str),
}

#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) times: BTreeMap<&'static str, Samples>,
    pub(crate) errors: Vec<anyhow::Error>,
    pub(crate) seconds: f64,
}

pub(crate) async fn run(tenants: &Tenants, client: &Client, mix: Mix, duration: Duration) -> Tally {
    let (tally, started) = (RefCell::new(Tally::default()), Instant::now());
    let connection = async |mut dice: Rng| {
        while started.elapsed() < duration {
            let ((operation, outcome), took) =
                timed(request(tenants, client, mix, &mut dice)).await;
            let mut tally = tally.borrow_mut();
            tally.times.entry(operation).or_default().0.push(took);
            tally.errors.extend(outcome.err());
        }
    };
    futures::future::join_all((0..CONNECTIONS).map(Rng::with_seed).map(&connection)).await;
    Tally { seconds: started.elapsed().as_secs_f64(), ..tally.into_inner() }
}

async fn request(
    tenants: &Tenants,
    client: &Client,
    mix: Mix,
    dice: &mut Rng,
) -> (&'static str, anyhow::Result<()>) {
    let tenant = &tenants.all[dice.usize(..tenants.all.len())];
    let token = &tenant.tokens[dice.usize(..tenant.tokens.len())];
    let tool = match (mix, dice.u8(..100)) {
        (Mix::All, 0) => return ("write", tenants.write(tenant, dice).await.map_err(Into::into)),
        (Mix::All, 1..=20) => {
            let name = tenant.objects[dice.usize(..tenant.objects.len())].name();
            return (
                "execute",
                client.call(token, "execute_capability", json!({"name": name})).await.map(drop),
            );
        }
        (Mix::All, _) => "search_capabilities",
        (Mix::Searches(tool), _) => tool,
    };
    let length = if dice.bool() { Length::Short } else { Length::Long };
    let query = Texts::query(&tenants.rows, length, dice);
    ("search", client.call(token, tool, json!({"query": query})).await.map(drop))
}
