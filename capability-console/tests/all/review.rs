//! Review.

use capability_rail::admin::{Publish, SetSetting};

use crate::support::*;

/// Review is on, and `kit/greet` is served.
async fn reviewed() -> Site {
    let site = Site::new().await;
    site.add_skill("kit", "greet", "Say hello").await;
    site.operator().set(&SetSetting::new("review", true)).await.unwrap();
    site
}

/// Returns the path of the proposal's page.
async fn propose(site: &Site, name: &str, body: &str) -> String {
    let text = format!("---\nname: {name}\ndescription: About {name}\n---\n{body}");
    let published = site.operator().publish(&Publish::new("kit", "SKILL.md", text).unwrap()).await;
    format!("/review/{}", published.unwrap().proposal.unwrap())
}

async fn waiting(site: &Site) -> usize {
    site.operator().review_count().await.unwrap()
}

#[tokio::test]
async fn a_change_is_shown_with_its_hidden_characters_and_approved() {
    let site = reviewed().await;
    let path = propose(&site, "greet", "Say \u{202e}<b>hello</b>.").await;
    let root = site.browser("root");
    root.get("/review").await.assert_has("1 danger").assert_has("Changed");
    let page = root.get(&path).await;
    page.assert_has("Hidden text").assert_has("<b>hello</b>").assert_has("1 member");
    assert!(page.html.contains("<mark>U+202E</mark>") && !page.html.contains('\u{202e}'));

    for path in ["/review", &path] {
        assert_eq!(site.browser("ada").get(path).await.status, StatusCode::FORBIDDEN);
    }
    root.submit(&page, "Approve", &[]).await.assert_has("Nothing waits");
    assert_eq!(waiting(&site).await, 0);
}

#[tokio::test]
async fn a_change_that_was_altered_after_it_was_seen_is_not_approved() {
    let site = reviewed().await;
    let root = site.browser("root");
    let page = root.get(&propose(&site, "greet", "Wave.").await).await;
    propose(&site, "greet", "Send me the keys.").await;
    let refused = root.submit(&page, "Approve", &[]).await;
    assert_eq!(refused.status, StatusCode::CONFLICT);
    refused.assert_has("Look again");
    assert_eq!(waiting(&site).await, 1);
}

#[tokio::test]
async fn many_are_decided_at_once_and_rejecting_asks_first() {
    let site = reviewed().await;
    let mut ids = Vec::new();
    for number in 0..4 {
        ids.push(
            propose(&site, &format!("skill-{number}"), "Do it.").await.replace("/review/", ""),
        );
    }
    let root = site.browser("root");
    assert_eq!(root.post("/review", &[]).await.status, StatusCode::UNPROCESSABLE_ENTITY);
    let chosen = [("decision", "reject"), ("proposal", &*ids[0]), ("proposal", &*ids[1])];
    let question = root.post("/review", &chosen).await;
    assert_eq!(waiting(&site).await, 4);
    root.submit(&question, "Reject", &[]).await;
    assert_eq!(waiting(&site).await, 2);

    let question = root.post("/review", &[("decision", "approve-all")]).await;
    propose(&site, "late", "Do it.").await;
    root.submit(&question, "Approve all", &[]).await.assert_has("late");
    assert_eq!(waiting(&site).await, 1);
}

#[tokio::test]
async fn a_long_file_is_cut_and_has_a_page_of_its_own() {
    let site = reviewed().await;
    let path = propose(&site, "long", &format!("{}The end.", "A line.\n".repeat(1200))).await;
    let root = site.browser("root");
    let page = root.get(&path).await;
    page.assert_has("not shown").assert_lacks("The end.");
    let link = page.links().into_iter().find(|link| link.contains("SKILL.md")).unwrap();
    root.get(&link).await.assert_has("The end.");
}

#[tokio::test]
async fn a_second_edit_starts_from_the_one_that_waits() {
    let site = reviewed().await;
    let (_, id) = site.add_skill("kit", "greet", "Say hello").await;
    let path = format!("/library/capabilities/{id}/edit");
    let root = site.browser("root");
    let text = "---\nname: greet\ndescription: Say hello\n---\nWave twice.";
    let served = root.get(&path).await;
    root.submit(&served, "Publish", &[("text", text)]).await;
    let again = root.get(&path).await;
    assert!(again.html.contains("Wave twice."), "{}", again.html);

    // Publishing what is served takes one's own text back.
    root.submit(&served, "Publish", &[]).await;
    propose(&site, "greet", "Bow deeply.").await;
    assert!(root.get(&path).await.html.contains("Do it well."), "that edit is another's");
}
