//! Reading, caching and reporting tool lists.

use capability_rail::{ConnectionSettings, Digest, FailureCode, SearchRequest, SearchType, Status};
use futures::FutureExt;
use serde_json::json;

use crate::support::*;

const FIVE: [&str; 5] = ["add_room", "book_room", "clean_room", "drop_room", "edit_room"];

#[tokio::test]
async fn a_match_has_the_fields_of_the_contract_and_no_url() {
    let (host, upstream) = (Host::new(), Upstream::start(&["book:room"]).await);
    let id = host.add_open("rooms", &upstream).await;
    let found = json!(host.search(&member("ada"), "book").await.matches[0]);
    let schema = &tool("")["inputSchema"];
    let wanted = json!({
        "name": format!("mcp:{id}:book:room"), "method": "MCP", "path": "mcp://rooms/book:room",
        "summary": "[rooms] Manages meeting rooms", "title": "book:room", "score": found["score"],
        "pathParams": [], "queryParams": [], "hasBody": true,
        "argumentsSchema": schema, "schemaDigest": Digest::of_json(schema), "readOnly": false,
    });
    assert_eq!(found, wanted);
    assert!(host.call(&member("ada"), &id, "book:room", json!({})).await.is_ok());
}

#[tokio::test]
async fn five_tools_outlast_a_failed_page_and_a_repeated_cursor() {
    let (host, upstream, ada) = (Host::limited(eager), Upstream::start(&FIVE).await, member("ada"));
    host.add_open("facilities", &upstream).await;
    let whole = host.search(&ada, "rooms").await;
    assert_eq!((tools(&whole), hint(&whole)), (FIVE.into(), ""));

    upstream.script().second_page_fails = true;
    let failed = host.search_until(&ada, "rooms", |it| hint(it).contains("page 2 failed")).await;
    assert_eq!(tools(&failed), FIVE);
    assert!(hint(&failed).contains("facilities"));
    assert_eq!(tools(&host.replica().search(&ada, "rooms").await), FIVE);

    upstream.script().second_page_fails = false;
    upstream.script().cursor_repeats = true;
    let looped =
        host.search_until(&ada, "rooms", |it| hint(it).contains("repeats its cursor")).await;
    assert_eq!(tools(&looped), FIVE);

    upstream.script().cursor_repeats = false;
    upstream.script().tools.truncate(1);
    host.search_until(&ada, "rooms", |it| tools(it) == ["add_room"] && it.hint.is_none()).await;
}

#[tokio::test]
async fn hung_dead_and_looping_servers_cost_only_their_own_matches() {
    let (host, ada) = (Host::new(), member("ada"));
    let healthy = Upstream::start(&["book_room"]).await;
    let (hung, looping) = (Upstream::start(&FIVE).await, Upstream::start(&["tidy_room"]).await);
    hung.script().hang = Some("initialize");
    looping.script().cursor_repeats = true;
    // Bound and never listening, so that nothing else can take the port.
    let dead = tokio::net::TcpSocket::new_v4().unwrap();
    dead.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let dead_url = format!("http://{}/mcp", dead.local_addr().unwrap());
    host.add("dead", ConnectionSettings::new(dead_url)).await;
    for (name, upstream) in [("healthy", &healthy), ("hung", &hung), ("looping", &looping)] {
        host.add_open(name, upstream).await;
    }

    let found = host.search(&ada, "rooms").await;
    assert_eq!(tools(&found), ["book_room", "tidy_room"]);
    let named = ["healthy", "hung", "dead", "looping"].map(|name| hint(&found).contains(name));
    assert_eq!(named, [false, true, true, true], "{}", hint(&found));
    assert!(!hint(&found).contains("127.0.0.1"));

    let again =
        host.search(&ada, "hung").now_or_never().expect("a second search waits for nothing");
    assert_eq!(again.matches[0].status, Some(Status::ConnectionFailed));
}

#[tokio::test]
async fn concurrent_and_later_searches_share_one_reading() {
    let (host, upstream) = (Host::new(), Upstream::start(&["book_room"]).await);
    host.add_open("rooms", &upstream).await;
    let members = ["ada", "bob", "cy"].map(member);
    futures::future::join_all(members.iter().map(|it| host.search(it, "book"))).await;
    assert_eq!(tools(&host.search(&admin(), "book").await), ["book_room"]);
    assert_eq!((upstream.count("initialize"), upstream.count("tools/list")), (1, 1));
}

#[tokio::test]
async fn other_types_of_search_contact_nothing() {
    let (host, upstream) = (Host::new(), Upstream::start(&["book_room"]).await);
    host.add_open("rooms", &upstream).await;
    let request = SearchRequest::new("book").of_type(SearchType::Skills);
    assert!(host.rail.search(&admin(), request).await.unwrap().matches.is_empty());
    assert_eq!(upstream.traffic(), 0);
}

#[tokio::test]
async fn a_server_that_is_down_is_found_by_the_tools_last_seen() {
    let (host, upstream, ada) = (Host::new(), Upstream::start(&["book_desk"]).await, member("ada"));
    let id = host.add_open("facilities", &upstream).await;
    host.search(&ada, "desk").await;
    upstream.script().fail = Some(("tools/list", 503));

    let restarted = host.replica();
    let row = json!(restarted.search(&ada, "desk").await.matches[0]);
    assert_eq!(row["name"], format!("mcp:{id}:*"));
    assert_eq!(
        (&row["kind"], &row["status"]),
        (&json!("connection_status"), &json!("connection_failed"))
    );
    let status = restarted.call(&ada, &id, "*", json!({})).await.unwrap();
    assert!(["name", "kind", "status", "hint", "action"].iter().all(|key| status[key] == row[key]));
    let failure = restarted.call(&ada, &id, "book_desk", json!({})).await.unwrap_err();
    assert_eq!(failure.code, FailureCode::ConnectionFailed);
    assert!(failure.message.contains("HTTP 503"), "{failure}");

    upstream.script().fail = None;
    assert!(restarted.call(&ada, &id, "book_desk", json!({})).await.is_ok());
}

#[tokio::test]
async fn a_list_stops_at_each_limit_and_names_it() {
    let upstream = Upstream::start(&FIVE).await;
    for (host, limit, count) in [
        (Host::limited(|it| it.max_tools = 3), "limit of 3 tools", 3),
        (Host::limited(|it| it.max_pages = 2), "limit of 2 pages", 4),
        (Host::limited(|it| it.max_response_bytes = 600), "limit of 600 bytes", 3),
    ] {
        host.add_open("facilities", &upstream).await;
        let found = host.search(&admin(), "rooms").await;
        assert!(hint(&found).contains(limit), "{found:?}");
        assert_eq!(found.matches.len(), count);
    }
}

#[tokio::test]
async fn a_full_cache_drops_one_list_to_keep_another() {
    let (host, upstream) =
        (Host::limited(|it| it.max_cached_lists = 2), Upstream::start(&["book"]).await);
    let mut ids = Vec::new();
    for name in ["a", "b", "c"] {
        ids.push(host.add_open(name, &upstream).await);
    }
    for (index, readings) in [(0, 1), (1, 2), (0, 2), (1, 2), (2, 3), (2, 3)] {
        host.call(&admin(), &ids[index], "book", json!({})).await.unwrap();
        assert_eq!(upstream.count("tools/list"), readings);
    }
    for id in &ids[..2] {
        host.call(&admin(), id, "book", json!({})).await.unwrap();
    }
    assert!(upstream.count("tools/list") > 3, "three lists were kept");
}
