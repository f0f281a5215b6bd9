//! Random operations, on which a store must agree with the in-memory one.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use super::support::*;
use crate::OrgId;
use crate::store::{Blob, CellWrite, Expect, Head, MemoryStore, RecordWrite, Store};

const STEPS: usize = 400;
const KINDS: [&str; 2] = ["note", "other"];

pub(super) async fn check(store: &dyn Store, seed: u64) {
    let model = MemoryStore::new();
    let mut dice = Dice(seed);
    let orgs = ["one", "two"].map(OrgId::from);
    let keys = awkward_keys();
    let blobs: Vec<_> = (0..6).map(|n| Blob::new(noise(n * 900))).collect();
    let digests: Vec<_> = blobs.iter().map(Blob::digest).collect();
    let mut heads: Vec<Head> = Vec::new();

    for step in 0..STEPS {
        macro_rules! agree {
            ($method:ident $arguments:tt $(, $normalize:expr)?) => {
                assert_eq!(
                    store.$method $arguments .await$(.map($normalize))?.map_err(|error| discriminant(&error)),
                    model.$method $arguments .await$(.map($normalize))?.map_err(|error| discriminant(&error)),
                    "{} at step {step} of seed {seed}", stringify!($method)
                )
            };
        }
        let (org, now, limit) = (dice.pick(&orgs), at(step), dice.below(8));
        let prefix = dice.maybe(&keys).map_or("", String::as_str);
        let after = dice.maybe(&keys).map(String::as_str);
        match dice.below(100) {
            0..25 => {
                let head = model.head(org).await.unwrap();
                let parent = if dice.below(6) == 0 { dice.maybe(&heads) } else { head.as_ref() };
                let commit =
                    commit_on(parent, step as u64, record_writes(&mut dice, &keys, &blobs));
                agree!(commit(org, &commit));
                agree!(head(org));
                heads.push(commit.entry.head);
            }
            25..40 => {
                let staged = &blobs[dice.below(blobs.len())..];
                agree!(stage_blobs(org, staged, now));
            }
            40..55 => {
                let writes = cell_writes(&mut dice, &keys, step);
                agree!(write_cells(org, &writes, now));
            }
            55..68 => {
                let (since, kinds) = (dice.maybe(&heads), &KINDS[dice.below(3)..]);
                agree!(changes(org, since, kinds), |changes| {
                    changes.map(|changes| (changes.head, changes.whole, sorted(changes.records)))
                });
            }
            68..75 => agree!(records(org, "note", prefix, after, limit)),
            75..82 => agree!(scan_cells(org, prefix, after, limit, now)),
            82..87 => agree!(cells(org, &keys[limit * 2..], now)),
            87..92 => agree!(blobs(org, &digests)),
            92..95 => agree!(collect_blobs(org, at(step.saturating_sub(limit * 4)))),
            95..99 => {
                let before = dice.maybe(&heads).map(|head| head.sequence);
                agree!(log(org, before, limit));
            }
            _ => {
                agree!(erase(org));
                agree!(organizations(None, limit));
            }
        }
    }
    for org in &orgs {
        store.erase(org).await.unwrap();
    }
}

fn record_writes(dice: &mut Dice, keys: &[String], blobs: &[Blob]) -> Vec<RecordWrite> {
    let mut writes = BTreeMap::new();
    for _ in 0..dice.below(5) {
        let (kind, key) = (*dice.pick(&KINDS), dice.pick(keys));
        let write = match dice.below(3) {
            0 => RecordWrite::delete(kind, key),
            _ => RecordWrite::put(kind, key, dice.roll().to_string())
                .referring_to(dice.maybe(blobs).map(Blob::digest)),
        };
        writes.insert((kind, key), write);
    }
    writes.into_values().collect()
}

fn cell_writes(dice: &mut Dice, keys: &[String], now: usize) -> Vec<CellWrite> {
    let chosen: BTreeSet<_> = (0..dice.below(5)).map(|_| dice.pick(keys)).collect();
    let write = |key| {
        let value = noise(dice.below(2));
        let expect = dice.maybe(&[Expect::Absent, Expect::Value(value.clone())]).cloned();
        let write = match dice.below(4) {
            0 => CellWrite::delete(key),
            1 => CellWrite::put(key, value).expiring(at(now + dice.below(60))),
            _ => CellWrite::put(key, value),
        };
        write.expecting(expect.unwrap_or(Expect::Any))
    };
    chosen.into_iter().map(write).collect()
}
