//! What holds of a search whatever the averages say.

use capability_rail::{Draft, Kind};

use crate::support::{Org, admin, write};

async fn with(skills: &[(&str, &str)]) -> Org {
    let org = Org::new().await;
    write(org.library(), |tx| {
        skills.iter().enumerate().try_for_each(|(n, (title, description))| {
            let draft = Draft::new(Kind::Skill, format!("{n}.md"), "");
            tx.publish(&org.plugin, &draft.titled(title).described(description)).map(drop)
        })
    })
    .await;
    org
}

#[tokio::test]
async fn each_query_finds_its_own_first() {
    let org = with(&[
        ("translate-text", "Turn prose into another language"),
        ("translate-text-files", "Translate text, text and more text; translate it all"),
        ("proofread", "Correct spelling"),
        ("To be or not to be", "A speech"),
        ("expenses", "整理差旅报销单据"),
        ("minutes", "Résumé des réunions"),
        ("rooms", "会議室を予約します"),
        ("getHTTPStatus", "Probe a site"),
        ("datastore_query", "Read rows"),
    ])
    .await;
    for (query, title) in [
        ("Translate-Text", "translate-text"),
        ("translate text", "translate-text"),
        ("Language Tools/translate-text", "translate-text"),
        ("proofr", "proofread"),
        ("prooferad", "proofread"),
        ("speling", "proofread"),
        ("corrections", "proofread"),
        ("not to be", "To be or not to be"),
        ("报销", "expenses"),
        ("reunions", "minutes"),
        ("RÉSUMÉ", "minutes"),
        ("re\u{301}sume\u{301}", "minutes"),
        ("予約", "rooms"),
        ("my data stores", "datastore_query"),
        ("http status", "getHTTPStatus"),
    ] {
        assert_eq!(
            org.titles(&admin(), query).await.first().map(|it| &**it),
            Some(title),
            "{query}"
        );
    }
    assert_eq!(org.titles(&admin(), "transl").await.len(), 2);
}

#[tokio::test]
async fn identifiers_inside_a_query_come_before_texts_that_repeat_their_words() {
    let others: Vec<_> = (0..30).map(|n| format!("other-{n}")).collect();
    let mut skills = vec![("list_rooms", "Show them"), ("book_room", "Reserve one")];
    skills.extend(
        others.iter().map(|it| (&**it, "List rooms, book rooms and list facilities to book")),
    );
    let mut first = with(&skills).await.titles(&admin(), "list_rooms book_room facilities").await;
    first[..2].sort();
    assert_eq!(first[..2], ["book_room", "list_rooms"]);
}

#[tokio::test]
async fn copies_appear_once_and_ties_break_by_title() {
    let org =
        with(&[("beta", "Same words"), ("alpha", "Same words"), ("beta", "Same words")]).await;
    assert_eq!(org.titles(&admin(), "words").await, ["alpha", "beta"]);
}

#[tokio::test]
async fn what_cannot_be_used_yet_is_weighted_down() {
    let org = Org::new().await;
    org.publish(Draft::new(Kind::Tool, "alpha.ts", "").described("Convert money")).await;
    org.publish(Draft::new(Kind::Command, "beta.md", "").described("Convert money")).await;
    assert_eq!(org.titles(&admin(), "money").await, ["beta", "alpha"]);
}

#[tokio::test]
async fn a_long_summary_is_cut_between_characters() {
    let org = with(&[("long", &"é".repeat(1024))]).await;
    let summary = org.rail.search(&admin(), "long").await.unwrap().matches.remove(0).summary;
    assert!((250..=301).contains(&summary.chars().count()), "{summary}");
}
