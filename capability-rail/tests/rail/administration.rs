//! Versions, purges, paging and explanations.

use capability_rail::internal;
use capability_rail::{
    Caller, Entity, Error, EventAction, ExecuteRequest, Library, Member, Paging, Purge, Refusal,
    Role, Subject, Target,
};

use crate::support::{ORG, Org, admin, member, skill, write};

#[tokio::test]
async fn a_rollback_adds_a_version_and_needs_a_manager() {
    let org = Org::new().await;
    let id = org.publish(skill("notes", "first")).await.id().clone();
    org.publish(skill("notes", "second")).await;
    write(org.library(), |tx| {
        tx.grant(Subject::member("editor"), &org.plugin, Role::Editor)?;
        tx.grant(Subject::member("manager"), &org.plugin, Role::Manager)
    })
    .await;
    let roll_back = async |who, number| org.library().rollback(&member(who), &id, number).await;

    assert!(matches!(
        roll_back("outsider", 1).await,
        Err(Error::NotFound { what: Entity::Capability, .. })
    ));
    assert!(matches!(roll_back("editor", 1).await, Err(Error::Forbidden { .. })));
    assert!(matches!(roll_back("editor", 9).await, Err(Error::Forbidden { .. })));
    assert!(matches!(
        roll_back("manager", 9).await,
        Err(Error::NotFound { what: Entity::Version, .. })
    ));
    let object = roll_back("manager", 1).await.unwrap();
    let payload = org.execute(&admin(), ExecuteRequest::new(object.name())).await;
    assert_eq!(
        (payload["version"].as_u64(), payload["content"].as_str()),
        (Some(3), Some(skill("notes", "first").text()))
    );

    let first = org.library().history(&member("manager"), &id, &Paging::first(2)).await.unwrap();
    let rest = Paging::first(2).after(first.next.unwrap());
    let rest = org.library().history(&member("manager"), &id, &rest).await.unwrap();
    assert_eq!(
        first.items.iter().chain(&rest.items).map(|it| it.number).collect::<Vec<_>>(),
        [1, 2, 3]
    );
    assert_eq!((rest.items[0].by.as_ref().unwrap().as_str(), rest.next), ("manager", None));
}

#[tokio::test]
async fn publishing_one_file_keeps_the_others_and_checks_the_expected_version() {
    let org = Org::new().await;
    org.publish(skill("notes", "first").with_file("skills/notes/a.md", "A")).await;
    let publish = async |expected| {
        org.library().publish(&admin(), &org.plugin, &skill("notes", "second"), expected).await
    };
    assert!(matches!(publish(Some(0)).await, Err(Error::Conflict { .. })));
    let object = publish(Some(1)).await.unwrap();
    assert_eq!((object.version(), publish(None).await.unwrap().version()), (2, 2));
    assert_eq!(
        org.execute(&admin(), ExecuteRequest::new(object.name()).file("a.md")).await["content"],
        "A"
    );
}

#[tokio::test]
async fn a_purge_erases_the_text_and_all_that_derives_from_it() {
    let org = Org::new().await;
    org.publish(skill("notes", "harmless")).await;
    let leak = skill("notes", "zanzibar").described("zanzibar").with_file("key.txt", "zanzibar");
    let object = org.publish(leak.clone()).await;
    org.library().rollback(&admin(), object.id(), 2).await.unwrap();
    assert_eq!(org.titles(&admin(), "zanzibar").await, ["notes"]);

    let erased = org.library().purge(&admin(), &Purge::new(object.id(), Some(2))).await.unwrap();
    assert_eq!(erased.purged.iter().map(|it| it.version).collect::<Vec<_>>(), [2, 3]);
    assert_eq!(org.titles(&admin(), "zanzibar").await, [""; 0]);
    assert_eq!(
        org.execute(&admin(), ExecuteRequest::new(object.name())).await["status"],
        "content_not_synced"
    );
    let (store, id) = (org.library().store(), ORG.into());
    let blobs = [leak.content().digest(), leak.file_list().stored[0].digest];
    assert_eq!(store.blobs(&id, &blobs).await.unwrap(), [None, None]);
    let cells = store.scan_cells(&id, "", None, 100, Library::now()).await.unwrap();
    let records = store.changes(&id, None, &internal::exported_kinds()).await.unwrap();
    let log = store.log(&id, None, 100).await.unwrap();
    assert!(!format!("{records:?}{log:?}").contains("zanzibar"));
    assert!(cells.iter().all(|cell| !String::from_utf8_lossy(&cell.value).contains("zanzibar")));

    org.library().rollback(&admin(), object.id(), 1).await.unwrap();
    assert_eq!(org.titles(&admin(), "harmless").await, ["notes"]);
}

#[tokio::test]
async fn a_refused_change_commits_nothing_and_the_log_names_who_made_the_rest() {
    let org = Org::new().await;
    write(org.library(), |tx| tx.grant(Subject::member("ada"), &org.plugin, Role::Editor)).await;
    let (ada, draft) = (member("ada"), skill("notes", ""));
    let too_much = org.library().write(&ada, |tx| {
        tx.publish(&org.plugin, &draft)?;
        tx.grant(Subject::Org, &org.plugin, Role::Viewer)
    });
    assert!(matches!(too_much.await, Err(Error::Forbidden { .. })));
    assert_eq!(org.titles(&admin(), "notes").await, [""; 0]);

    org.library().publish(&ada, &org.plugin, &draft, None).await.unwrap();
    let log = org.library().log(&admin(), &Paging::first(2)).await.unwrap();
    let lines: Vec<_> =
        log.items.iter().map(|it| (it.revision, &*it.actor, it.events[0].action)).collect();
    assert_eq!(
        lines,
        [(3, "member:ada", EventAction::Publish), (2, "operator", EventAction::Grant)]
    );
    let older =
        org.library().log(&admin(), &Paging::first(2).after(log.next.unwrap())).await.unwrap();
    assert_eq!((older.items.len(), older.next), (1, None));
    assert!(matches!(org.library().log(&ada, &Paging::all()).await, Err(Error::Forbidden { .. })));
}

#[tokio::test]
async fn explain_gives_the_highest_role_or_what_refuses() {
    let org = Org::new().await;
    let target = Target::from(org.publish(skill("notes", "")).await.id());
    let explain = async || {
        org.library()
            .view(&admin())
            .await
            .unwrap()
            .read()
            .explain(&Caller::member(ORG, "ada"), &target)
            .unwrap()
    };
    write(org.library(), |tx| tx.put_member(Member::new("ada"))).await;
    assert_eq!(explain().await.refusal, Some(Refusal::NoGrant));

    write(org.library(), |tx| {
        tx.join_team("docs", "ada")?;
        tx.grant(Subject::member("ada"), &target, Role::Viewer)?;
        tx.grant(Subject::team("docs"), &tx.read().find_marketplace("engineering")?, Role::Editor)
    })
    .await;
    let grant = explain().await.access.unwrap().grant.unwrap();
    assert_eq!((grant.subject, grant.role), (Subject::team("docs"), Role::Editor));

    write(org.library(), |tx| tx.archive(&org.plugin)).await;
    assert_eq!(explain().await.refusal, Some(Refusal::Archived));
}

#[tokio::test]
async fn a_member_added_by_email_binds_once_at_first_sign_in() {
    let org = Org::new().await;
    write(org.library(), |tx| tx.put_member(Member::new("ada").with_email("Ada@example.com")))
        .await;
    let sign_in = async |subject, email: Option<&str>| {
        let caller = Caller::signed_in(ORG, "https://id.example", subject, email.map(Into::into));
        org.library().view(&caller).await.ok().and_then(|view| view.principal().member.clone())
    };
    assert_eq!(sign_in("1", None).await, None);
    assert_eq!(sign_in("1", Some("ada@example.com")).await, Some("ada".into()));
    assert_eq!(sign_in("2", Some("ada@example.com")).await, None);
    assert_eq!(sign_in("1", None).await, Some("ada".into()));
}

#[tokio::test]
async fn the_kill_switch_takes_only_a_boolean() {
    let (org, admin) = (Org::new().await, admin());
    let cases = [
        ("capabilities.mcpConnections", r#""false""#),
        ("capabilities", r#"{"mcpConnections":0}"#),
        ("capabilities.mcpConnections.x", "false"),
    ];
    for (key, json) in cases {
        let refused =
            org.library().write(&admin, |tx| tx.set_metadata(key, json.parse().unwrap())).await;
        assert!(matches!(refused, Err(Error::Invalid { .. })), "{key} {json}");
    }
}

#[tokio::test]
async fn a_write_may_name_the_revision_or_version_that_it_expects() {
    let org = Org::new().await;
    let object = org.publish(skill("proofread", "")).await;
    let (library, admin) = (org.library(), admin());
    for (revision, version, holds) in [(2, 1, true), (1, 1, false), (2, 0, false)] {
        let outcome = library.write(&admin, |tx| {
            tx.expect_revision(revision).and(tx.expect_version(object.id(), version))
        });
        assert_eq!(matches!(outcome.await, Err(Error::Conflict { .. })), !holds);
    }
}
