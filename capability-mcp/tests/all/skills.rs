use capability_rail::{Audience, Call, Digest, Draft, Failure, HostPlugin, HostSkills, Next, Rail};
use serde_json::json;

use crate::support::{ask, each, library, publish, skill, switch_off, with_everything};

#[tokio::test]
async fn pages_hold_the_callers_valid_skills_once() {
    let library = library().await;
    let malformed = Draft::skill("---\nname: Not Valid\ndescription: x\n---\n");
    let blank = Draft::skill("---\nname: blank\ndescription: ''\n---\n");
    let late = Draft::skill("\n---\nname: late\ndescription: x\n---\n");
    publish(&library, "mine", "ada", &[skill("a"), skill("b"), skill("c"), malformed, blank, late])
        .await;
    publish(&library, "theirs", "bob", &[skill("d")]).await;
    let rail = Rail::builder(library).source(HostSkills::new([skill("shipped")]));
    let service = with_everything(rail.build());

    let (mut names, mut params) = (Vec::new(), Some(json!({})));
    while let Some(next) = params {
        let page = ask(&service, "ada", "skills/list", next).await;
        assert_eq!((&page["cacheScope"], &page["ttlMs"]), (&json!("private"), &json!(0)));
        names.extend(each(&page["skills"], "/frontmatter/name").into_iter().map(str::to_owned));
        params = page.get("nextCursor").map(|cursor| json!({"cursor": cursor}));
    }
    names.sort();
    assert_eq!(names, ["a", "b", "c", "shipped"]);
    let shipped =
        ask(&service, "ada", "resources/read", json!({"uri": "skill://shipped/SKILL.md"}));
    assert_eq!(shipped.await["contents"][0]["text"], skill("shipped").text());
}

#[tokio::test]
async fn every_file_of_a_manifest_reads_with_its_digest() {
    let library = library().await;
    let draft = skill("a").with_file("skills/a/ré f#1.md", "é").with_file("shared.md", "outside");
    publish(&library, "mine", "ada", &[draft]).await;
    let service = with_everything(Rail::new(library));

    let entry = &ask(&service, "ada", "skills/list", json!({})).await["skills"][0];
    let got = ask(&service, "ada", "skills/get", json!({"uri": entry["uri"]})).await;
    assert_eq!(got["skill"], *entry);
    let files = entry["resources"].as_array().unwrap();
    assert_eq!(files.len(), 2);
    for file in files {
        let read = ask(&service, "ada", "resources/read", json!({"uri": file["uri"]})).await;
        let text = each(&read["contents"], "/text")[0];
        assert_eq!(
            *file,
            json!({"uri": file["uri"], "digest": Digest::of(text), "size": text.len()})
        );
    }
    let outside = entry["uri"].as_str().unwrap().replace("SKILL.md", "../../shared.md");
    assert_eq!(
        ask(&service, "ada", "resources/read", json!({"uri": outside})).await["code"],
        -32602
    );
}

#[tokio::test]
async fn a_hidden_or_switched_off_skill_is_one_that_never_was() {
    let (library, empty) = (library().await, with_everything(Rail::new(library().await)));
    publish(&library, "mine", "ada", &[skill("a")]).await;
    let service = with_everything(Rail::new(library.clone()));
    let uri =
        json!({"uri": ask(&service, "ada", "skills/list", json!({})).await["skills"][0]["uri"]});

    for member in ["bob", "ada"] {
        for (method, params) in [
            ("skills/list", json!({})),
            ("resources/list", json!({})),
            ("skills/get", uri.clone()),
            ("resources/read", uri.clone()),
        ] {
            let expected = ask(&empty, member, method, params.clone()).await;
            assert_eq!(ask(&service, member, method, params).await, expected, "{member} {method}");
        }
        switch_off(&library).await;
    }
}

#[tokio::test]
async fn a_host_plugins_skills_are_listed_unless_an_interceptor_refuses() {
    let skills = [skill("a").with_file("skills/a/steps.md", "Steps"), skill("paid")];
    let plugin = HostPlugin::new("Help desk", ()).skills(skills).audience(Audience::Everyone);
    let paywall = async |call: Call, next: Next| match call.name() {
        "host:Help desk:paid" => Err(Failure::domain("unpaid", "This needs a subscription.")),
        _ => next.run(call).await,
    };
    let rail = Rail::builder(library().await).plugin(plugin).interceptor(paywall);
    let service = with_everything(rail.build());
    let read = async |file: &str| {
        let uri = format!("skill://host_Help%20desk/{file}");
        ask(&service, "ada", "resources/read", json!({"uri": uri})).await
    };

    let listed = ask(&service, "ada", "skills/list", json!({})).await;
    assert_eq!(each(&listed["skills"], "/uri"), ["skill://host_Help%20desk/a/SKILL.md"]);
    assert_eq!(read("a/steps.md").await["contents"][0]["text"], "Steps");
    assert_eq!(read("paid/SKILL.md").await["data"]["error"], "unpaid");
}
