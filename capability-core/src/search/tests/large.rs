//! A catalog that is large enough for every form of postings, and for spans with gaps between them.

use super::model::{assert_ranks_as_the_model, assert_sweeps_as_it_looks_up, build};
use crate::search::segment::MAX_DOCUMENTS;
use crate::search::term::Word;
use crate::search::{CatalogIndex, Collection, Document, TermVector, rank};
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
            // A tool cannot be used as it is, so it is demoted.
            let kind = if slot % 5 == 0 { Kind::Tool } else { Kind::Skill };
            let draft = Draft::new(kind, format!("{slot}.md"), "")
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
        assert_sweeps_as_it_looks_up(index.select(&who, false), &words("a task", 12));
    }
}

#[test]
fn a_typo_finds_a_word_of_any_segment_but_no_spelling_that_is_hidden() {
    let mut documents = vec![Document::new("first", "translate")];
    documents.extend((0..MAX_DOCUMENTS).map(|number| Document::new(number.to_string(), "")));
    documents.extend([Document::new("last", "translating"), Document::new("other", "proofread")]);
    let collection: Collection = documents.into_iter().collect();
    assert_eq!(collection.all().parts.len(), 2);

    let found = |query: &str, hidden: &str| -> Vec<String> {
        let hits = rank(query, &[collection.select(|name| name != hidden)], 5);
        hits.into_iter().map(|hit| hit.name).collect()
    };
    assert_eq!(found("proofraed", ""), ["other"]);
    assert_eq!(found("translatimg", ""), ["first", "last"]);
    assert_eq!(found("translatimg", "first"), ["last"]);
    assert_eq!(found("translatimg", "last"), [""; 0]);
}

#[test]
fn a_hidden_word_changes_no_correction_even_if_a_visible_one_has_its_hash() {
    let (hidden, shown) = ("dubafabopak", "kakopofofuk");
    assert_eq!(Word::of(hidden).term, Word::of(shown).term);
    let documents = [Document::new("hidden", hidden), Document::new("shown", shown)];
    let both: Collection = documents.iter().cloned().collect();
    let alone: Collection = documents[1..].iter().cloned().collect();
    for (word, hits) in [(hidden, 0), (shown, 1)] {
        let typo = format!("{word}q");
        let expected = rank(&typo, &[alone.all()], 5);
        assert_eq!(rank(&typo, &[both.select(|name| name == "shown")], 5), expected);
        assert_eq!(expected.len(), hits);
    }
}
