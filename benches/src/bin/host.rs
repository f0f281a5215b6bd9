//! What a host plugin costs each tenant, and what an interceptor costs each execution.
//!
//!     cargo run --release -p capability-benches --bin host

use std::io::{Write, stdout};
use std::process;

use anyhow::{Result, ensure};
use capability_benches::{Samples, memory_of, timed};
use capability_rail::{
    Audience, Call, Caller, Draft, HostPlugin, Library, Next, Rail, Role, Subject, Target,
};
use capability_store_sqlite::SqliteStore;

const TENANTS: usize = 10_000;
const SKILLS: usize = 1_000;
const ROUNDS: usize = 400;
const CALLS_PER_ROUND: usize = 250;

fn plugin() -> HostPlugin {
    let skill = |n| {
        let steps: String =
            (0..200).map(|step| format!("word{} ", (n * 31 + step * 7) % 5000)).collect();
        Draft::skill(&format!(
            "---\nname: skill-{n}\ndescription: Handle case {n} of the queue\n---\n{steps}"
        ))
    };
    HostPlugin::new("desk", ()).skills((0..SKILLS).map(skill)).audience(Audience::Everyone)
}

fn member(tenant: &str) -> Caller {
    Caller::asserted(tenant, "ada", ["support"], false)
}

/// The growth of resident memory for each of many tenants that search and execute once.
async fn bytes_per_tenant(rail: &Rail, is_narrowed: bool) -> Result<f64> {
    let before = memory_of(process::id(), "VmRSS")?;
    for number in 0..TENANTS {
        let tenant = format!("{is_narrowed}-{number}");
        if is_narrowed {
            let operator = Caller::operator(&tenant);
            let narrowing = rail.library().write(&operator, |tx| {
                tx.revoke(&Subject::Org, Target::host("desk"))?;
                tx.grant(Subject::team("support"), Target::host("desk"), Role::Viewer)
            });
            narrowing.await?;
        }
        let found = rail.search(&member(&tenant), format!("case {}", number % SKILLS)).await?;
        ensure!(!found.matches.is_empty(), "tenant {tenant} found nothing");
        rail.execute(&member(&tenant), &found.matches[0].name).await?;
    }
    Ok((memory_of(process::id(), "VmRSS")? - before) / TENANTS as f64)
}

/// The median seconds of one execution on each rail. They take turns, so both meet the same noise.
async fn seconds_per_execution(rails: [&Rail; 2], caller: &Caller) -> Result<[f64; 2]> {
    let mut samples = [Samples::default(), Samples::default()];
    for round in 0..2 * ROUNDS {
        let which = (round + round / 2) % 2;
        let calls = async {
            for _ in 0..CALLS_PER_ROUND {
                rails[which].execute(caller, "host:desk:skill-7").await?;
            }
            anyhow::Ok(())
        };
        let (outcome, seconds) = timed(calls).await;
        outcome?;
        samples[which].0.push(seconds / CALLS_PER_ROUND as f64);
    }
    Ok(samples.map(|rounds| rounds.median()))
}

#[tokio::main]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let library = Library::new(SqliteStore::open(folder.path().join("host.db")).await?);
    let plain = Rail::builder(library.clone()).plugin(plugin()).build();
    let empty = async |call: Call, next: Next| next.run(call).await;
    let intercepted = Rail::builder(library).plugin(plugin()).interceptor(empty).build();
    plain.search(&member("first"), "case").await?;

    for (is_narrowed, tenants) in
        [(false, "that store nothing"), (true, "that narrow it to a team")]
    {
        let kilobytes = bytes_per_tenant(&plain, is_narrowed).await? / 1e3;
        writeln!(stdout(), "{TENANTS} tenants {tenants}, {SKILLS} skills: {kilobytes:.2} KB each")?;
    }
    let [without, with] = seconds_per_execution([&plain, &intercepted], &member("true-0")).await?;
    let (micros, percent) = ([without * 1e6, with * 1e6], (with / without - 1.0) * 100.0);
    Ok(writeln!(
        stdout(),
        "an execution: {:.2} µs, and {:.2} µs with an empty interceptor: {percent:+.1}%",
        micros[0],
        micros[1]
    )?)
}
