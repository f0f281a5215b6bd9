//! After any changes and merges, the index ranks as a scorer that has no index.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::model::{assert_ranks_as_the_model, build};
use crate::search::{CatalogIndex, TermVector};
use crate::*;

const WORDS: &[&str] = &[
    "book",
    "booking",
    "room",
    "rooms",
    "bookroom",
    "plan",
    "plant",
    "trip",
    "the",
    "help",
    "报销",
    "translate",
    "book_room",
    "kit",
];
const TYPED: &[&str] = &["boo", "transl", "trap", "rooom", "nothing", "kit/plan"];

fn text(words: &'static [&str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(words), 1..=most).prop_map(|words| words.join(" "))
}

/// A query with enough distinct words to be weighted as a task, in part or in full.
fn task() -> impl Strategy<Value = String> {
    (text(WORDS, 8), 5..80usize).prop_map(|(words, others)| {
        (0..others).fold(words, |task, number| format!("{task} {number}"))
    })
}

#[derive(Debug, Clone)]
enum Edit {
    /// Into a plugin, from a slot on: a title and a description each.
    Publish(usize, usize, Vec<(String, String)>),
    Archive(Index),
    ArchivePlugin(usize, bool),
    GrantPlugin(usize, bool),
    GrantObject(Index),
    /// To the team, on every third object from one on. So many grants are cached.
    GrantObjects(usize, bool),
    /// Puts a plugin into a marketplace, or takes it out.
    House(usize, usize, bool),
    ArchiveMarketplace(usize, bool),
    GrantMarketplace(usize, bool),
    AddWords(Index, String),
    BeginMerge,
    EndMerge,
}

fn edit() -> impl Strategy<Value = Edit> {
    let texts = |count| prop::collection::vec((text(WORDS, 2), text(WORDS, 6)), count);
    prop_oneof![
        5 => (0..3usize, 0..90usize, texts(1..3)).prop_map(|(a, b, c)| Edit::Publish(a, b, c)),
        1 => (0..3usize, 0..20usize, texts(60..90)).prop_map(|(a, b, c)| Edit::Publish(a, b, c)),
        1 => any::<Index>().prop_map(Edit::Archive),
        1 => (0..3usize, any::<bool>()).prop_map(|(a, b)| Edit::ArchivePlugin(a, b)),
        2 => (0..3usize, any::<bool>()).prop_map(|(a, b)| Edit::GrantPlugin(a, b)),
        2 => any::<Index>().prop_map(Edit::GrantObject),
        2 => (any::<Index>(), text(TYPED, 3)).prop_map(|(a, b)| Edit::AddWords(a, b)),
        2 => (0..3usize, any::<bool>()).prop_map(|(a, b)| Edit::GrantObjects(a, b)),
        4 => (0..2usize, 0..3usize, prop::bool::weighted(0.7)).prop_map(|(a, b, c)| Edit::House(a, b, c)),
        1 => (0..2usize, any::<bool>()).prop_map(|(a, b)| Edit::ArchiveMarketplace(a, b)),
        3 => (0..2usize, prop::bool::weighted(0.7)).prop_map(|(a, b)| Edit::GrantMarketplace(a, b)),
        2 => Just(Edit::BeginMerge),
        2 => Just(Edit::EndMerge),
    ]
}

fn vector(object: &Object) -> TermVector {
    let body = WORDS[object.description().len() % WORDS.len()..].join(" ");
    TermVector::new(object.title(), object.description(), &body)
}

fn change(
    tx: &mut Transaction,
    plugins: &[PluginId],
    marketplaces: &[MarketplaceId],
    edit: &Edit,
) -> Result<(), Error> {
    let objects = tx.read().objects(None, &Paging::all()).items;
    let team = Subject::team("team");
    match edit {
        Edit::Publish(plugin, first, texts) => {
            (*first..).zip(texts).try_for_each(|(slot, (title, about))| {
                let draft = Draft::new(Kind::Skill, format!("{slot}.md"), "")
                    .titled(title)
                    .described(about);
                tx.publish(&plugins[*plugin], &draft).map(drop)
            })
        }
        Edit::Archive(at) if !objects.is_empty() => tx.archive(&at.get(&objects).id),
        Edit::GrantObject(at) if !objects.is_empty() => {
            tx.grant(Subject::Org, &at.get(&objects).id, Role::Viewer)
        }
        Edit::AddWords(at, words) if !objects.is_empty() => {
            tx.add_words(&at.get(&objects).name().to_string(), &format!("{words} trip"))
        }
        Edit::GrantObjects(first, is_granted) => {
            for object in objects.iter().skip(*first).step_by(3) {
                _ = match is_granted {
                    true => tx.grant(team.clone(), &object.id, Role::Viewer),
                    false => tx.revoke(&team, &object.id),
                };
            }
            Ok(())
        }
        Edit::House(at, plugin, true) => {
            tx.put_in_marketplace(&marketplaces[*at], &plugins[*plugin])
        }
        Edit::House(at, plugin, false) => {
            tx.take_from_marketplace(&marketplaces[*at], &plugins[*plugin])
        }
        Edit::ArchiveMarketplace(at, true) => tx.archive(&marketplaces[*at]),
        Edit::ArchiveMarketplace(at, false) => tx.unarchive(&marketplaces[*at]),
        Edit::GrantMarketplace(at, true) => tx.grant(team, &marketplaces[*at], Role::Viewer),
        Edit::GrantMarketplace(at, false) => tx.revoke(&team, &marketplaces[*at]),
        Edit::ArchivePlugin(at, true) => tx.archive(&plugins[*at]),
        Edit::ArchivePlugin(at, false) => tx.unarchive(&plugins[*at]),
        Edit::GrantPlugin(at, true) => tx.grant(Subject::Org, &plugins[*at], Role::Viewer),
        Edit::GrantPlugin(at, false) => tx.revoke(&Subject::Org, &plugins[*at]),
        _ => Ok(()),
    }
}

proptest! {
    #![proptest_config(super::seeded(32))]

    #[test]
    fn the_index_agrees_after_any_changes(
        edits in prop::collection::vec(edit(), 1..30),
        queries in prop::collection::vec((prop_oneof![text(WORDS, 12), text(TYPED, 2), task()], 1..20usize), 4),
    ) {
        let resolve = |caller: Caller| caller.resolve(&Catalog::default()).unwrap();
        let callers = [Caller::operator("acme"), Caller::asserted("acme", "ada", ["team"], false)].map(resolve);
        let (now, seed) = (Timestamp::default(), Digest::of(""));
        let mut tx = Transaction::begin(None, Catalog::default(), callers[0].clone(), now, seed).unwrap();
        let plugins = ["kit", "trip tools", "misc"].map(|name| tx.add_plugin(name, "").unwrap());
        let marketplaces = ["shop", "outlet"].map(|name| tx.add_marketplace(name).unwrap());
        tx.add_team("team").unwrap();
        let (mut index, mut merging) = (CatalogIndex::default(), None);
        for edit in &edits {
            // Some steps are refused, such as a revocation of what was never granted.
            _ = change(&mut tx, &plugins, &marketplaces, edit);
            let catalog = tx.catalog();
            let (next, batches) = index.follow(catalog);
            let earlier = std::mem::replace(&mut index, next.with(build(batches, vector)));
            if matches!(edit, Edit::BeginMerge) {
                merging = Some((build(earlier.merge_batches(), vector), earlier));
            } else if let Some((shards, earlier)) = merging.take_if(|_| matches!(edit, Edit::EndMerge)) {
                index = index.merged(&earlier, shards);
            }
            for who in &callers {
                assert_ranks_as_the_model(&index, catalog, who, vector, &queries);
            }
        }
    }
}
