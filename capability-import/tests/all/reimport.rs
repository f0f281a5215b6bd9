//! Importing a source again.

use capability_import::Importer;
use capability_rail::import::Package;
use capability_rail::{Caller, Conflict, Draft, Error, Paging, Purge, Role, Subject};
use serde_json::json;

use crate::support::*;

/// One plugin, with skills given by name and body.
fn release(version: &str, skills: &[(&str, &str)]) -> Package {
    let mut files = upload(&[("plugin.json", &manifest("p", version))]);
    for (name, body) in skills {
        files.insert(format!("skills/{name}/SKILL.md"), skill_with(name, "", body));
    }
    Importer::default().read_tree("upload:test", "test", &files).unwrap()
}

#[tokio::test]
async fn it_goes_by_content_and_keeps_ids_and_grants() {
    let org = Org::new();
    org.import(&release("2.0.0", &[("x", "one"), ("y", "")])).await;
    let x = org.object("p/x").await;
    org.write(|tx| tx.grant(Subject::Org, x.plugin(), Role::Viewer)).await;

    let next = release("2.0.0", &[("x", "two"), ("z", "")]);
    let preview = org.0.preview_import(&admin(), &next).await.unwrap();
    assert_eq!((org.revision().await, &*preview.grants[0].target), (2, "plugin:p/p"));
    let plan = org.0.import(&admin(), &next, Some(preview.digest)).await.unwrap();
    assert_eq!(changes(&plan), ["added z", "archived y", "updated x"]);
    assert_eq!(plan, preview);

    let ada = org.0.view(&Caller::asserted("acme", "ada", [], false)).await.unwrap();
    assert_eq!(ada.read().object(x.id()).unwrap().version(), 2);
    assert_eq!(changes(&org.import(&next).await), ["unchanged x", "unchanged z"]);
    assert_eq!(org.revision().await, 3);
}

#[tokio::test]
async fn a_digest_is_refused_once_the_source_or_the_plugin_has_changed() {
    let org = Org::new();
    org.import(&release("1.0.0", &[("x", "one")])).await;
    let next = release("1.0.0", &[("x", "two")]);
    let digest = Some(org.0.preview_import(&admin(), &next).await.unwrap().digest);
    let other = org.0.import(&admin(), &release("1.0.0", &[("x", "three")]), digest).await;
    assert!(matches!(other, Err(Error::Conflict { .. })));

    let x = org.object("p/x").await;
    org.write(|tx| tx.archive(x.id())).await;
    assert!(matches!(org.0.import(&admin(), &next, digest).await, Err(Error::Conflict { .. })));
    assert_eq!(org.revision().await, 2);
}

#[tokio::test]
async fn a_downgrade_and_a_file_gone_bad_are_warnings() {
    let org = Org::new();
    org.import(&release("1.10.0", &[("x", "good")])).await;
    let plan = org
        .import(&read(&[("plugin.json", &manifest("p", "1.9.0")), ("skills/x/SKILL.md", "bad")]))
        .await;
    let notes = notes(&plan.diagnostics);
    for expected in ["warning downgrade .", "warning kept_last_good skills/x/SKILL.md"] {
        assert!(notes.contains(&expected.into()), "{notes:?}");
    }
    assert_eq!(org.payload("p/x").await["content"], skill_with("x", "", "good"));
}

#[tokio::test]
async fn what_an_admin_decided_stays_until_it_is_released() {
    let org = Org::new();
    org.import(&release("1.0.0", &[("archived", "1"), ("edited", "1"), ("purged", "1")])).await;
    let (archived, edited) = (org.object("p/archived").await, org.object("p/edited").await);
    let by_hand = Draft::new(edited.kind(), edited.path(), &skill_with("edited", "", "by hand"));
    org.write(|tx| tx.archive(archived.id()).and(tx.publish(edited.plugin(), &by_hand))).await;
    org.0.purge(&admin(), &Purge::new(org.object("p/purged").await.id(), None)).await.unwrap();

    let next = release("1.0.0", &[("archived", "2"), ("edited", "2"), ("purged", "1")]);
    let plan = org.import(&next).await;
    assert_eq!(changes(&plan), ["unchanged edited", "unchanged purged", "updated archived"]);
    assert_eq!(
        notes(&plan.diagnostics),
        [
            "skipped purged skills/purged/SKILL.md",
            "warning held skills/archived/SKILL.md",
            "warning held skills/edited/SKILL.md"
        ]
    );

    org.write(|tx| tx.release(archived.id()).and(tx.release(edited.id()))).await;
    let changes = changes(&org.import(&next).await);
    assert_eq!(changes[..1], ["added archived"]);
    assert!(changes.contains(&"updated edited".into()));
    assert!(org.payload("p/purged").await["content"].is_null());
}

#[tokio::test]
async fn a_subset_archives_nothing_outside_it() {
    let (a, b, org) = (manifest("a", "1.0.0"), manifest("b", "1.0.0"), Org::new());
    let files = [
        ("a/plugin.json", &*a),
        ("a/skills/x/SKILL.md", &skill("x")),
        ("b/plugin.json", &b),
        ("b/skills/y/SKILL.md", &skill("y")),
    ];
    org.import(&read(&files)).await;
    for subset in [Importer::default().plugin("a"), Importer::default().path("a")] {
        assert_eq!(changes(&org.import(&read_with(subset, &files)).await), ["unchanged x"]);
    }
    assert_eq!(changes(&org.import(&read(&files[..2])).await), ["archived y", "unchanged x"]);
}

#[tokio::test]
async fn a_renamed_plugin_keeps_its_id() {
    let shop = |name: &str, renames| {
        let plugins = json!([{"name": name, "source": format!("./{name}")}]);
        let manifest = json!({"name": "shop", "plugins": plugins, "renames": renames}).to_string();
        read(&[
            (".claude-plugin/marketplace.json", &manifest),
            (&format!("{name}/commands/c.md"), "Go"),
        ])
    };
    let org = Org::new();
    org.import(&shop("old", json!({}))).await;
    let before = org.object("old/c").await;
    let plan = org.import(&shop("new", json!({"old": "new"}))).await;
    assert_eq!(plan.plugins[0].renamed_from.as_deref(), Some("old"));
    assert_eq!(org.object("new/c").await.name(), before.name());
}

#[tokio::test]
async fn another_source_joins_a_marketplace_only_when_told_to() {
    let (org, files) = (Org::new(), upload(&[("x/SKILL.md", &skill("x"))]));
    let from = |importer: Importer, key| importer.read_tree(key, "shop", &files).unwrap();
    org.import(&from(Importer::default(), "one")).await;
    let refused = org.0.import(&admin(), &from(Importer::default(), "two"), None).await;
    assert!(matches!(refused, Err(Error::Conflict(Conflict::ForeignMarketplace { .. }))));
    org.import(&from(Importer::default().marketplace("shop"), "two")).await;
    let view = org.0.view(&admin()).await.unwrap();
    let all = Paging::all();
    assert_eq!(
        (view.read().marketplaces(&all).items.len(), view.read().plugins(&all).items.len()),
        (1, 2)
    );
}
