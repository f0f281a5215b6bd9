//! `cargo bench -p capability-benches`: the tokenizer, the grant cascade and payloads.

use std::hint::black_box;

use anyhow::Result;
use capability_benches::quality::LabelledSet;
use capability_benches::{ORG, Row, admin, publish};
use capability_rail::internal::Presentation;
use capability_rail::internal::TermVector;
use capability_rail::{
    Caller, Catalog, Digest, Draft, ExecuteRequest, FileList, Role, Subject, Target, Timestamp,
    Transaction,
};
use criterion::{Criterion, Throughput};

fn main() -> Result<()> {
    let rows = LabelledSet::read_all(&LabelledSet::own_folder())?.remove(0).rows;
    let prose = |ascii: bool| {
        let texts = rows.iter().map(|row| format!("{} {}\n", row.description, row.body));
        texts.filter(|text| !ascii || text.is_ascii()).collect::<String>()
    };
    let mut criterion = Criterion::default().configure_from_args();
    tokenizer(&mut criterion, [("ascii", prose(true)), ("mixed scripts", prose(false))]);
    cascade(&mut criterion, &rows)?;
    payloads(&mut criterion, &prose(true));
    criterion.final_summary();
    Ok(())
}

fn tokenizer(criterion: &mut Criterion, texts: [(&str, String); 2]) {
    let mut group = criterion.benchmark_group("tokenizer");
    for (name, text) in texts {
        group.throughput(Throughput::Bytes(text.len() as u64));
        group.bench_function(name, |it| it.iter(|| TermVector::new("", "", black_box(&text))));
    }
}

/// 10,000 objects in 1,000 plugins, in 10 marketplaces of which the member's team holds one.
fn cascade(criterion: &mut Criterion, rows: &[Row]) -> Result<()> {
    let operator = admin().resolve(&Catalog::default())?;
    let mut tx = Transaction::begin(
        None,
        Catalog::default(),
        operator,
        Timestamp::default(),
        Digest::of("seed"),
    )?;
    let mut firsts = Vec::new();
    for outer in 0..10 {
        let marketplace = tx.add_marketplace(&format!("m{outer}"))?;
        tx.grant(Subject::team(format!("t{outer}")), &marketplace, Role::Viewer)?;
        for inner in 0..100 {
            let plugin = tx.add_plugin(&format!("p{outer}-{inner}"), "")?;
            tx.put_in_marketplace(&marketplace, &plugin)?;
            for (number, row) in rows.iter().take(10).enumerate() {
                let object = publish(&mut tx, &plugin, number, row)?;
                firsts.extend((inner + number == 0).then(|| Target::from(object.id())));
            }
        }
    }
    let catalog = tx.catalog();
    let member = Caller::asserted(ORG, "member", ["t0"], false).resolve(catalog)?;
    let mut group = criterion.benchmark_group("cascade");
    for (name, target) in ["granted object", "hidden object"].into_iter().zip(&firsts) {
        group.bench_function(name, |it| it.iter(|| catalog.access(&member, black_box(target))));
    }
    group.bench_function("all objects of a member", |it| {
        it.iter(|| catalog.visible_objects(black_box(&member)))
    });
    Ok(())
}

fn payloads(criterion: &mut Criterion, body: &str) {
    let text = Row::new("greet", "Say hello", &format!("Greet $ARGUMENTS.\n{body}")).skill_file();
    let (draft, files) = (Draft::skill(&text), FileList::default());
    let content = draft.content();
    let present = || Presentation::of_host_skill(black_box(&draft), &content);
    let mut group = criterion.benchmark_group("payloads");
    group.bench_function("match", |it| {
        it.iter(|| serde_json::to_vec(&present().into_match("skill:greet")))
    });
    let plain = ExecuteRequest::new("skill:greet");
    let with_arguments = plain.clone().arguments("the new team");
    for (name, request) in [("skill", plain), ("skill with arguments", with_arguments)] {
        let payload = || present().execute(&request, &text, &files, Vec::new(), usize::MAX);
        group.bench_function(name, |it| {
            it.iter(|| payload().map(|it| serde_json::to_vec(&it)).is_ok())
        });
    }
}
