//! A catalog that is large enough for every form of postings, and for spans with gaps between them.

use super::model::{assert_ranks_as_the_model, build};
use crate::search::{CatalogIndex, TermVector};
use crate::*;

const PLUGINS: usize = 220;
const PLUGIN_SIZE: usize = 16;
const MARKETPLACES: usize = 10;

/// The same words for the same seed. A few are in most texts, and most are in a few.
fn words(seed: &str, count: usize) -> String {
    let word = |at: usize| {
        let [high, low, ..] = *Digest::of(format!("{seed} {at}")).as_bytes();
        let rank = 3000_f64.powf(f64::from(u16::from_be_bytes([high, low])) / 65536.0) as usize;
        let syllable =
            |digit: char| ["ba", "cor", "di", "fu", "gan", "ho", "jim", "ko"][digit as usize % 8];
        format!("{rank:o}").chars().map(syllable).collect::<String>() + "x"
    };
    (0..count).map(word).collect::<Vec<_>>().join(" ")
}

fn vector(object: &Object) -> TermVector {
    TermVector::new(object.title(), object.description(), &words(object.description(), 20))
}

/// Of one to four words, some misspelled or cut short, and of a dozen.
fn queries() -> Vec<(String, usize)> {
    let query = |number: usize| {
        let mut text = words(&format!("query {number}"), [1, 2, 2, 3, 4, 12][number % 6]);
        match number % 5 {
            0 => text.insert(1, 'z'),
            1 => _ = text.pop(),
            _ => {}
        }
        (text, if number == 2 { usize::MAX } else { [5, 1, 20, 5, 5, 0, 5][number % 7] })
    };
    (0..36).map(query).collect()
}

#[test]
fn a_large_index_ranks_as_the_model() {
    let resolve = |caller: Caller| caller.resolve(&Catalog::default()).unwrap();
    let admin = resolve(Caller::operator("acme"));
    let (now, seed) = (Timestamp::default(), Digest::of(""));
    let mut tx = Transaction::begin(None, Catalog::default(), admin.clone(), now, seed).unwrap();
    let add_marketplace = |number| tx.add_marketplace(&format!("shop {number}")).unwrap();
    let mut marketplaces: Vec<_> = (0..MARKETPLACES).map(add_marketplace).collect();
    // The first and the last in the index, with a gap between them.
    marketplaces.sort();
    for marketplace in [&marketplaces[0], &marketplaces[MARKETPLACES - 1]] {
        tx.grant(Subject::member("ada"), marketplace, Role::Viewer).unwrap();
    }
    let mut index = CatalogIndex::default();
    for number in 0..PLUGINS {
        let plugin = tx.add_plugin(&format!("plugin {number}"), "").unwrap();
        tx.put_in_marketplace(&marketplaces[number % MARKETPLACES], &plugin).unwrap();
        if number % 7 == 0 {
            tx.grant(Subject::member("bob"), &plugin, Role::Viewer).unwrap();
        }
        for slot in 0..PLUGIN_SIZE {
            let draft = Draft::new(Kind::Skill, format!("{slot}.md"), "")
                .titled(words(&format!("title {number} {slot}"), 2))
                .described(words(&format!("description {number} {slot}"), 5));
            tx.publish(&plugin, &draft).unwrap();
        }
        // One large shard, and a small one.
        if [PLUGINS - 10, PLUGINS - 1].contains(&number) {
            let (next, batches) = index.follow(tx.catalog());
            index = next.with(build(batches, vector));
        }
    }

    let member = |name| resolve(Caller::asserted("acme", name, [], false));
    for who in [admin, member("ada"), member("bob")] {
        assert_ranks_as_the_model(&index, tx.catalog(), &who, vector, &queries());
    }
}
