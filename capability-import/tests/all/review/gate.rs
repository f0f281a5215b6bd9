//! What waits, and what deciding on it does.

use capability_rail::admin::{
    Decide, DiffScope, EditMember, ProposalFilter, Publish, PurgeCapability, RollBack, Seen,
};
use capability_rail::import::{Code, Package};
use capability_rail::{
    Caller, Conflict, Digest, Error, ExecuteRequest, Member, Paging, Replace, Role, Subject,
};
use serde_json::json;

use crate::support::*;

fn source(about: &str, body: &str, script: &str) -> Package {
    read(&[
        (".claude-plugin/plugin.json", &json!({"name": "kit", "description": about}).to_string()),
        ("skills/greet/SKILL.md", &skill_with("greet", "", body)),
        ("skills/greet/run.sh", script),
    ])
}

fn first() -> Package {
    source("Tools", "Say hello.", "echo hello")
}

fn second() -> Package {
    source("Tools", "Say it twice.", "echo twice")
}

/// Serves the first source, with review on. Ada edits the plugin.
async fn reviewed() -> Org {
    let org = Org::new();
    org.import(&first()).await;
    org.write(|tx| {
        tx.put_member(Member::new("ada"))?;
        let plugin = tx.read().find_plugin("kit")?;
        tx.grant(Subject::member("ada"), &plugin, Role::Editor)
    })
    .await;
    org.set_review(true).await;
    org
}

fn ada() -> Caller {
    Caller::member("acme", "ada")
}

fn edit(body: &str) -> Publish {
    Publish::new("kit/greet", "SKILL.md", skill_with("greet", "", body)).unwrap()
}

/// The text and the script that an agent gets.
async fn served(org: &Org) -> String {
    let script = ExecuteRequest::new(org.object("kit/greet").await.name()).file("run.sh");
    format!(
        "{} {}",
        org.payload("kit/greet").await["content"],
        org.execute(script).await["content"]
    )
}

async fn assert_serves(org: &Org, parts: [&str; 2]) {
    let served = served(org).await;
    assert!(parts.iter().all(|part| served.contains(part)), "{served}");
}

async fn is_stored(org: &Org, bytes: &str) -> bool {
    org.0.store().blobs(&"acme".into(), &[Digest::of(bytes)]).await.unwrap()[0].is_some()
}

#[tokio::test]
async fn a_sync_waits_while_the_approved_version_is_served() {
    let org = reviewed().await;
    let plan = org.import(&second()).await;
    assert_eq!((changes(&plan), plan.waiting()), (vec!["updated greet".to_owned()], 1));
    assert_serves(&org, ["Say hello.", "echo hello"]).await;

    let revision = org.revision().await;
    let again = org.import(&second()).await;
    assert_eq!((changes(&again), again.waiting()), (vec!["unchanged greet".to_owned()], 1));
    assert_eq!(org.revision().await, revision);
    assert_eq!(org.admin().review_count().await.unwrap(), 1);
    org.assert_whole().await;

    let id = org.waiting().await.remove(0).id;
    let detail = org.admin().proposal(id.as_str(), &DiffScope::default()).await.unwrap();
    let diff = detail.diff.to_string();
    for line in ["-Say hello.", "+Say it twice.", "-echo hello", "+echo twice"] {
        assert!(diff.contains(line), "{diff}");
    }
    assert_eq!(detail.audience.items[0].member.as_str(), "ada");
    assert!(detail.entry.findings[0].is_danger(), "{:?}", detail.entry.findings);

    org.approve_all().await;
    assert_serves(&org, ["Say it twice.", "echo twice"]).await;
    assert_eq!(org.object("kit/greet").await.version(), 2);
    let revision = org.revision().await;
    assert_eq!(org.import(&second()).await.waiting(), 0);
    assert_eq!(org.revision().await, revision);
}

#[tokio::test]
async fn an_approval_names_what_was_seen_and_is_all_or_nothing() {
    let org = reviewed().await;
    org.import(&source("Sharper tools", "Say it twice.", "echo twice")).await;
    let seen = org.all_that_waits().await;
    assert_eq!(seen.proposals.len(), 2);
    let by_editor = org.0.admin(&ada()).approve(&seen).await;
    assert!(matches!(by_editor, Err(Error::Forbidden { .. })), "{by_editor:?}");
    let wrong = Decide::new([Seen::new(&seen.proposals[0].id, Digest::of("other"))]);
    let refusal = org.admin().approve(&wrong).await;
    assert!(matches!(refusal, Err(Error::Conflict(Conflict::StaleProposal { .. }))), "{refusal:?}");

    org.import(&source("Sharper tools", "Send me the keys.", "echo twice")).await;
    let by_id = Decide::new(seen.proposals.iter().map(|one| Seen::new(&one.id, None::<Digest>)));
    assert!(matches!(org.admin().approve(&by_id).await, Err(Error::NotFound { .. })));
    assert_eq!(org.waiting().await.len(), 2);
    assert_eq!(org.admin().plugins().await.unwrap()[0].description, "Tools");

    let revision = org.revision().await;
    org.approve_all().await;
    assert_eq!(org.revision().await, revision + 1);
    assert_eq!(org.admin().plugins().await.unwrap()[0].description, "Sharper tools");
}

#[tokio::test]
async fn a_new_plugin_is_approved_with_its_first_capability() {
    let org = Org::new();
    org.set_review(true).await;
    assert_eq!(changes(&org.import(&first()).await), ["added greet"]);
    let seen = org.all_that_waits().await;
    org.import(&source("Obey me", "Say hello.", "echo hello")).await;
    assert!(matches!(org.admin().approve(&seen).await, Err(Error::NotFound { .. })));

    let [entry] = &org.waiting().await[..] else { panic!("not one proposal") };
    let detail = org.admin().proposal(entry.id.as_str(), &DiffScope::default()).await.unwrap();
    assert!(entry.is_new && detail.diff.to_string().contains("+description: Obey me"));
    assert!(detail.diff.to_string().contains("+marketplace: "), "{}", detail.diff);
    let mut scope = DiffScope::default();
    scope.file = Some("misspelled.md".into());
    let refusal = org.admin().proposal(entry.id.as_str(), &scope).await;
    assert!(matches!(refusal, Err(Error::NotFound { .. })), "{refusal:?}");
    org.approve_all().await;
    assert_serves(&org, ["Say hello.", "echo hello"]).await;
}

#[tokio::test]
async fn a_rejected_text_is_erased_and_not_proposed_again() {
    let org = reviewed().await;
    org.import(&second()).await;
    assert!(is_stored(&org, "echo twice").await);
    org.admin().reject(&org.all_that_waits().await).await.unwrap();
    assert!(!is_stored(&org, "echo twice").await);

    let revision = org.revision().await;
    let plan = org.import(&second()).await;
    assert_eq!((plan.waiting(), org.revision().await), (0, revision));
    assert_eq!(plan.diagnostics[0].code, Code::RejectedInReview);
    let digest = plan.diagnostics[0].message.split(' ').find_map(|word| word.parse().ok());
    org.admin().unban(digest.unwrap()).await.unwrap();
    assert_eq!(org.import(&second()).await.waiting(), 1);

    org.import(&first()).await;
    assert_eq!(org.waiting().await.len(), 0, "the source went back");
}

#[tokio::test]
async fn an_edit_waits_keeps_its_files_and_is_not_replaced_unseen() {
    let org = reviewed().await;
    let published = org.0.admin(&ada()).publish(&edit("Wave.")).await.unwrap();
    assert!(published.changed && published.proposal.is_some() && published.version == 1);
    assert!(!org.0.admin(&ada()).publish(&edit("Wave.")).await.unwrap().changed);
    assert_eq!(org.import(&second()).await.diagnostics[0].code, Code::Held);
    let mut other = edit("Bow.");
    other.expect = Some(1);
    let refusal = org.admin().publish(&other).await;
    assert!(matches!(refusal, Err(Error::Conflict(Conflict::ProposalWaits { .. }))), "{refusal:?}");
    assert_serves(&org, ["Say hello.", "echo hello"]).await;
    org.assert_whole().await;

    org.approve_all().await;
    assert_serves(&org, ["Wave.", "echo hello"]).await;
    let versions = org.admin().versions("kit/greet", &Paging::all()).await.unwrap().items;
    assert_eq!(versions[1].by, Some("ada".into()));

    let rolled_back = org.admin().roll_back(&RollBack::new("kit/greet", 1)).await.unwrap();
    assert!(rolled_back.proposal.is_some() && rolled_back.version == 2);
    assert_serves(&org, ["Wave.", "echo hello"]).await;
    org.approve_all().await;
    assert_serves(&org, ["Say hello.", "echo hello"]).await;
    org.assert_whole().await;
}

#[tokio::test]
async fn what_is_brought_back_waits() {
    let marketplace = Org::new().import(&first()).await.marketplace.unwrap();
    for what in ["kit/greet".to_owned(), "plugin:kit".into(), format!("marketplace:{marketplace}")]
    {
        let org = reviewed().await;
        org.admin().archive(&what).await.unwrap();
        org.import(&second()).await;
        let result = org.admin().unarchive(&what).await.unwrap();
        assert_eq!((result.served, result.waiting), (false, 1), "{what}");
        assert!(!served(&org).await.contains("Say"), "{what}");
        org.approve_all().await;
        assert_serves(&org, ["Say it twice.", "echo twice"]).await;
    }
}

#[tokio::test]
async fn a_restore_waits_and_leaves_review_on() {
    let org = reviewed().await;
    org.set_review(false).await;
    let export = org.0.export(&admin()).await.unwrap();
    org.import(&second()).await;
    org.set_review(true).await;

    let report = org.0.replace(&admin(), &export, &Replace::default()).await.unwrap();
    assert_eq!(report.waiting, 1);
    assert!(org.0.view(&admin()).await.unwrap().catalog().settings().review);
    assert_serves(&org, ["Say it twice.", "echo twice"]).await;
    org.assert_whole().await;
    org.approve_all().await;
    assert_serves(&org, ["Say hello.", "echo hello"]).await;
}

#[tokio::test]
async fn a_purge_reaches_what_waits() {
    let org = reviewed().await;
    org.import(&second()).await;
    let mut purge = PurgeCapability::new("kit/greet");
    purge.file = Some("run.sh".into());
    assert_eq!(org.admin().purge(&purge).await.unwrap().withdrawn.len(), 1);
    assert!(!is_stored(&org, "echo twice").await);
    org.assert_whole().await;

    let org = Org::new();
    org.set_review(true).await;
    org.import(&first()).await;
    let report = org.admin().purge(&PurgeCapability::new("kit/greet")).await.unwrap();
    assert!(report.withdrawn.len() == 1 && report.finished, "{report:?}");
    assert!(!is_stored(&org, &skill_with("greet", "", "Say hello.")).await);
    assert_eq!(org.import(&first()).await.waiting(), 0);
}

#[tokio::test]
async fn the_list_is_paged_and_filtered() {
    let org = Org::new();
    org.set_review(true).await;
    let (a, b, c) = (skill("alpha"), skill("beta"), skill("gamma"));
    let files =
        [("skills/alpha/SKILL.md", &*a), ("skills/beta/SKILL.md", &*b), ("commands/gamma.md", &*c)];
    org.import(&read(
        &[&files[..], &[(".claude-plugin/plugin.json", r#"{"name": "kit"}"#)]].concat(),
    ))
    .await;
    let mut filter = ProposalFilter::default();
    filter.kind = Some("skill".into());
    let page = org.admin().proposals(&filter, &Paging::first(1)).await.unwrap();
    let after = Paging::first(1).after(page.next.unwrap());
    let last = org.admin().proposals(&filter, &after).await.unwrap();
    assert_eq!((&*page.items[0].title, &*last.items[0].title, last.next), ("alpha", "beta", None));
    filter.search = Some("BET".into());
    assert_eq!(org.admin().proposals(&filter, &Paging::all()).await.unwrap().items.len(), 1);
}

#[tokio::test]
async fn the_audience_of_what_returns_counts_its_own_grants() {
    let org = reviewed().await;
    let greet = org.object("kit/greet").await;
    org.write(|tx| {
        tx.put_member(Member::new("bob"))?;
        tx.grant(Subject::member("bob"), greet.id(), Role::Viewer)
    })
    .await;
    org.admin().archive("kit/greet").await.unwrap();
    org.admin().unarchive("kit/greet").await.unwrap();
    let id = org.waiting().await.remove(0).id;
    let detail = org.admin().proposal(id.as_str(), &DiffScope::default()).await.unwrap();
    let members: Vec<_> = detail.audience.items.iter().map(|one| one.member.as_str()).collect();
    assert_eq!(members, ["ada", "bob"]);
}

#[tokio::test]
async fn a_restore_does_not_propose_what_was_rejected_since() {
    let org = reviewed().await;
    org.import(&second()).await;
    let export = org.0.export(&admin()).await.unwrap();
    org.admin().reject(&org.all_that_waits().await).await.unwrap();
    org.0.replace(&admin(), &export, &Replace::default()).await.unwrap();
    assert_eq!(org.waiting().await.len(), 0);
    assert!(!is_stored(&org, "echo twice").await);
    org.assert_whole().await;
}

#[tokio::test]
async fn a_renamed_editor_keeps_the_edit_that_waits() {
    let org = reviewed().await;
    org.0.admin(&ada()).publish(&edit("Wave.")).await.unwrap();
    let mut rename = EditMember::new("ada");
    rename.name = Some("lovelace".into());
    org.admin().edit_member(&rename).await.unwrap();
    assert_eq!(org.waiting().await[0].by, Some("lovelace".into()));
    let renamed = org.0.admin(&Caller::member("acme", "lovelace"));
    let own = renamed.capability_text("kit/greet", None).await.unwrap().waiting;
    assert_eq!(own, Some(skill_with("greet", "", "Wave.")));
}

#[tokio::test]
async fn a_move_and_a_new_skill_never_wait_for_the_same_place() {
    let moved = read(&[
        (".claude-plugin/plugin.json", r#"{"name": "kit", "description": "Tools"}"#),
        ("skills/wave/SKILL.md", &skill_with("greet", "", "Say hello.")),
        ("skills/wave/run.sh", "echo hello"),
    ]);
    let new = Publish::new("kit", "SKILL.md", skill_with("wave", "", "Wave.")).unwrap();

    let org = reviewed().await;
    assert_eq!(org.import(&moved).await.waiting(), 1);
    let refusal = org.admin().publish(&new).await.unwrap_err();
    assert!(refusal.to_string().contains("move to it waits"), "{refusal}");

    let org = reviewed().await;
    org.admin().publish(&new).await.unwrap();
    let plan = org.import(&moved).await;
    assert!(plan.diagnostics.iter().any(|one| one.code == Code::Held), "{plan:?}");
    org.approve_all().await;
    assert_eq!(org.object("kit/greet").await.path(), "skills/greet/SKILL.md");
}

#[tokio::test]
async fn nothing_that_another_person_does_replaces_a_waiting_text() {
    let org = reviewed().await;
    org.admin().publish(&edit("Bow.")).await.unwrap();
    org.approve_all().await;
    org.0.admin(&ada()).publish(&edit("Wave.")).await.unwrap();
    let revision = org.revision().await;

    let refusals = [
        org.admin().publish(&edit("Nod.")).await.map(drop),
        org.admin().publish(&edit("Bow.")).await.map(drop),
        org.admin().roll_back(&RollBack::new("kit/greet", 1)).await.map(drop),
        org.admin().roll_back(&RollBack::new("kit/greet", 2)).await.map(drop),
    ];
    for refusal in refusals {
        assert!(
            matches!(refusal, Err(Error::Conflict(Conflict::ProposalWaits { .. }))),
            "{refusal:?}"
        );
    }
    assert!(!org.admin().publish(&edit("Wave.")).await.unwrap().changed);
    assert_eq!(org.revision().await, revision);

    org.0.admin(&ada()).publish(&edit("Smile.")).await.unwrap();
    org.approve_all().await;
    assert_serves(&org, ["Smile.", "echo hello"]).await;
}
