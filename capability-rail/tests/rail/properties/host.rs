//! With a host plugin and interceptors on, what a member may not see does not exist.

use std::sync::{Arc, Mutex};

use capability_rail::store::MemoryStore;
use capability_rail::*;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::world::words;
use super::{block_on, seeded};
use crate::host_plugins::answer;
use crate::support::{ORG, admin, skill};

const TITLES: [&str; 6] = ["book", "rooms", "report", "translate", "booking", "room"];

#[derive(Debug, Clone, Copy)]
enum Change {
    Grant,
    Revoke,
    Archive,
    Unarchive,
}

/// A change, a subject, and a title or (past the last) the whole plugin.
fn changes() -> impl Strategy<Value = Vec<(Change, usize, usize)>> {
    let kinds = [
        Change::Grant,
        Change::Grant,
        Change::Revoke,
        Change::Revoke,
        Change::Archive,
        Change::Unarchive,
    ];
    prop::collection::vec(
        (prop::sample::select(kinds.to_vec()), 0..3usize, 0..TITLES.len() + 3),
        0..12,
    )
}

/// Even titles are functions and odd ones skills, each of which links to the next skill's file.
fn rail(
    texts: &[String],
    titles: &[&str],
    audience: Audience,
    seen: &Arc<Mutex<Vec<String>>>,
) -> Rail {
    let mut plugin = HostPlugin::new("desk", ()).audience(audience);
    for (at, title) in TITLES.iter().enumerate().filter(|(_, title)| titles.contains(title)) {
        if at % 2 == 0 {
            let run = async |_: Context, (): ()| Ok::<_, Failure>("done");
            plugin = plugin.function(Function::new(*title, run).description(&texts[at]));
            continue;
        }
        let mut draft = skill(title, &texts[at]).with_file(format!("skills/{title}/a.md"), title);
        if let Some(next) = TITLES.get(at + 2).filter(|next| titles.contains(next)) {
            draft = draft.omitting(format!("skills/{next}/a.md"));
        }
        plugin = plugin.skills([draft]);
    }
    let seen = seen.clone();
    let watch = async move |call: Call, next: Next| {
        seen.lock().unwrap().push(call.name().to_owned());
        next.run(call).await
    };
    let rail = Rail::builder(Library::new(MemoryStore::new())).plugin(plugin).interceptor(watch);
    rail.interceptor(Quota::per_member(8, Period::Day)).build()
}

async fn responses(rail: &Rail, caller: &Caller, queries: &[String]) -> Vec<Value> {
    let mut all = Vec::new();
    for query in queries.iter().map(String::as_str).chain(["*", "desk", "host:desk:book"]) {
        all.push(json!(rail.search(caller, query).await.unwrap()));
    }
    for title in TITLES {
        let request = ExecuteRequest::new(format!("host:desk:{title}"));
        for request in
            [request.clone().describe(), request.clone(), request.file("../translate/a.md")]
        {
            all.push(answer(rail, caller, request).await);
        }
    }
    all
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn responses_are_those_of_a_host_that_ships_only_what_the_member_sees(
        changes in changes(),
        texts in prop::collection::vec(words(), TITLES.len()),
        queries in prop::collection::vec(words(), 3),
        is_open in any::<bool>(),
    ) {
        block_on(async {
            let seen = Arc::default();
            let whole = rail(&texts, &TITLES, if is_open { Audience::Everyone } else { Audience::Admins }, &seen);
            for (change, subject, title) in changes {
                let subject = [Subject::Org, Subject::team("docs"), Subject::member("bob")][subject].clone();
                let target = TITLES.get(title).map_or(Target::host("desk"), |title| Target::host_capability("desk", title));
                _ = whole.library().write(&admin(), |tx| match change {
                    Change::Grant => tx.grant(subject, target, Role::Viewer),
                    Change::Revoke => tx.revoke(&subject, target),
                    Change::Archive => tx.archive(target),
                    Change::Unarchive => tx.unarchive(target),
                }).await;
            }
            let ada = Caller::asserted(ORG, "ada", ["docs"], false);
            let view = whole.library().view(&admin()).await.unwrap();
            let is_allowed = |title: &&str| view.read().explain(&ada, &Target::host_capability("desk", title)).unwrap().allowed;
            let visible: Vec<_> = TITLES.into_iter().filter(is_allowed).collect();

            let only_visible = rail(&texts, &visible, Audience::Everyone, &Arc::default());
            assert_eq!(responses(&whole, &ada, &queries).await, responses(&only_visible, &ada, &queries).await);
            let seen = seen.lock().unwrap();
            assert_eq!(seen.len(), 3 * visible.len());
            assert!(seen.iter().all(|name| visible.contains(&&name["host:desk:".len()..])));
        });
    }
}
