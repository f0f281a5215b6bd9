//! What a member may not see does not exist, with all four sources on.

use std::sync::Arc;

use capability_rail::store::MemoryStore;
use capability_rail::{
    Caller, ConnectionSettings, Draft, HostSkills, Library, Paging, Rail, Role, SearchRequest,
    SearchType, Subject,
};
use capability_sources::{OpenApi, RestCatalog};
use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::test_runner::RngSeed;
use serde_json::{Map, Value, json};

use crate::support::{Host, Upstream, admin, member};

const WORDS: [&str; 6] = ["book", "book_room", "bookings", "list_rooms", "room_plan", "translate"];
const QUERIES: [&str; 7] =
    ["*", "book a room", "boo", "trenslate", "list_rooms plan", "rooms", "closed"];

/// The titles in the marketplace, an MCP server, the REST catalog and the host's skills.
type Titles = [Vec<&'static str>; 4];

fn titles(least: usize) -> impl Strategy<Value = Titles> {
    [(); 4].map(|()| subsequence(&WORDS[..], least..=4))
}

fn skill(title: &str, audience: &str) -> Draft {
    Draft::skill(&format!("---\nname: {title}{audience}\ndescription: {title}\n---\n{title}"))
}

fn rail(host: &Host, open: &Titles, closed: &Titles) -> Rail {
    let audiences = |at: usize| {
        open[at].iter().map(|it| (*it, "")).chain(closed[at].iter().map(move |it| (*it, "_closed")))
    };
    let operation = |(title, audience)| {
        (
            format!("/{title}{audience}"),
            json!({"get": {"operationId": format!("{title}{audience}"), "summary": title}}),
        )
    };
    let document =
        json!({"openapi": "3.1.0", "paths": Map::from_iter(audiences(2).map(operation))});
    let api = RestCatalog::in_process(
        OpenApi::parse(&document.to_string()).unwrap(),
        axum::Router::new(),
    );
    let skills = HostSkills::new(audiences(3).map(|(title, audience)| skill(title, audience)));
    Rail::builder(host.library.clone())
        .source(host.source.clone())
        .source(api.filter(|who, it| who.admin || !it.name().ends_with("_closed")))
        .source(skills.filter(|who, name| who.admin || !name.ends_with("_closed")))
        .build()
}

/// Adds a plugin and a connection.
async fn fill(host: &Host, name: &str, titles: &Titles, subject: Subject) -> Upstream {
    let upstream = Upstream::start(&titles[1]).await;
    host.write(|tx| {
        let plugin = tx.add_plugin(name, "")?;
        titles[0].iter().try_for_each(|title| tx.publish(&plugin, &skill(title, "")).map(drop))?;
        let connection = tx.add_connection(name, ConnectionSettings::new(&upstream.url))?;
        tx.grant(subject.clone(), &plugin, Role::Viewer)?;
        tx.grant(subject.clone(), &connection, Role::Viewer)
    })
    .await;
    upstream
}

async fn names(rail: &Rail) -> Vec<String> {
    let view = rail.library().view(&admin()).await.unwrap();
    let all = rail.list(&view, SearchType::All, &Paging::all()).await.unwrap().items;
    all.into_iter().map(|it| it.name).collect()
}

async fn responses(rail: &Rail, caller: &Caller, names: &[String]) -> Vec<Value> {
    let mut all = Vec::new();
    for query in QUERIES.into_iter().chain(names.iter().map(String::as_str)) {
        all.push(json!(rail.search(caller, SearchRequest::new(query).limit(20)).await));
    }
    for name in names {
        all.push(json!(rail.execute(caller, name.as_str()).await));
    }
    all
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn hidden_capabilities_and_the_kill_switch_leave_no_trace(open in titles(1), closed in titles(1)) {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let library = || Library::builder(Arc::new(MemoryStore::new())).id_seed(1).build();
            let [whole, empty] = [(); 2].map(|()| Host::on(library(), |source| source));
            let upstream = fill(&whole, "rooms", &open, Subject::Org).await;
            let part = Host::on(library(), |source| source);
            part.library.restore(&admin(), &whole.library.export(&admin()).await.unwrap()).await.unwrap();
            let _hidden = fill(&whole, "closed rooms", &closed, Subject::team("others")).await;

            let (everything, ada) = (rail(&whole, &open, &closed), member("ada"));
            let names = names(&everything).await;
            assert_eq!(names.len(), open.iter().chain(&closed).map(Vec::len).sum::<usize>());
            let expected = responses(&rail(&part, &open, &Titles::default()), &ada, &names).await;
            assert_eq!(responses(&everything, &ada, &names).await, expected);

            whole.write(|tx| tx.set_metadata("capabilities.mcpConnections", false.into())).await;
            let traffic = upstream.traffic();
            for caller in [ada, admin()] {
                let expected = responses(&rail(&empty, &open, &closed), &caller, &names).await;
                assert_eq!(responses(&everything, &caller, &names).await, expected);
            }
            assert_eq!(upstream.traffic(), traffic);
        });
    }
}
