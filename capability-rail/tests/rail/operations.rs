//! What a host's own pages need of `Admin`. The command line's snapshots pin its results.

use capability_rail::admin::{
    AddGrant, AddMember, Admin, EditMember, Import, Publish, TeamMembers,
};
use capability_rail::import::Package;
use capability_rail::{Caller, Role, Subject};
use serde_json::{from_value, json};

use crate::support::*;

fn empty_package() -> Package {
    let mut package = Package::default();
    package.source = "upload:empty".into();
    package.name = "empty".into();
    package
}

#[tokio::test]
async fn an_edit_in_json_tells_null_from_absent_and_refuses_a_mistyped_field() {
    let operator = Org::new().await.library().admin(&admin());
    let ada = json!({"id": "ada", "email": "ada@example.com", "subject": "one"});
    operator.add_member(&from_value(ada).unwrap()).await.unwrap();

    let edit = from_value(json!({"id": "ada", "subject": null})).unwrap();
    let edited = operator.edit_member(&edit).await.unwrap();
    assert_eq!(edited.member.subject, None);
    assert_eq!(edited.binds_again_by.as_deref(), Some("ada@example.com"));
    assert!(from_value::<EditMember>(json!({"id": "ada", "amdin": true})).is_err());
}

#[tokio::test]
async fn a_text_in_json_has_the_same_limit_as_a_file() {
    let operator = Org::new().await.library().admin(&admin());
    for (length, is_taken) in [(Publish::MAX_BYTES, true), (Publish::MAX_BYTES + 1, false)] {
        let text = "a".repeat(length);
        let request = json!({"into": "Language Tools", "file": "commands/long.md", "text": text});
        assert_eq!(operator.publish(&from_value(request).unwrap()).await.is_ok(), is_taken);
        assert_eq!(Publish::new("Language Tools", "commands/long.md", text).is_ok(), is_taken);
    }
}

#[tokio::test]
async fn a_viewer_is_refused_what_is_for_admins() {
    let org = Org::new().await;
    org.publish(skill("alpha", "Text")).await;
    let operator = org.library().admin(&admin());
    operator.add_member(&AddMember::new("ada")).await.unwrap();
    operator.add_to_team(&TeamMembers::new("docs", ["ada".into()])).await.unwrap();
    let grant = AddGrant::new(Subject::Org, "marketplace:Engineering", Role::Viewer);
    operator.grant(&grant).await.unwrap();
    let plan = operator.import(&empty_package(), &Import::default()).await.unwrap();

    let ada = org.library().admin(&member("ada"));
    let refusals = [
        ada.members().await.err(),
        ada.tokens().await.err(),
        ada.organization().await.err(),
        ada.text_changes(&plan).await.err(),
        ada.remove_from_team(&TeamMembers::new("docs", [])).await.err(),
        ada.preview_delete_team(&"docs".into()).await.err(),
        ada.delete_team(&"missing".into()).await.err(),
        ada.preview_delete_marketplace("Engineering").await.err(),
        ada.preview_purge("alpha").await.err(),
        ada.preview_delete_organization().await.err(),
    ];
    assert_eq!(refusals.map(|refusal| refusal.map(|error| error.status())), [Some(403); 10]);
}

#[tokio::test]
async fn only_the_operator_learns_of_other_organizations_or_makes_a_first_admin() {
    let org = Org::new().await;
    let library = org.library();
    library.admin(&Caller::operator("ACME")).create_first_admin().await.unwrap();
    let tenant = library.admin(&Caller::asserted(ORG, "root", [], true));
    assert_eq!(tenant.organizations().await.unwrap_err().status(), 403);
    assert_eq!(tenant.create_first_admin().await.unwrap_err().status(), 403);
    assert_eq!(tenant.claim_first_token().await.unwrap_err().status(), 403);
    assert_eq!(tenant.owe_first_token().await.unwrap_err().status(), 403);
    assert!(tenant.delete_organization().await.unwrap().twins.is_empty());

    let operator = library.admin(&admin());
    operator.create_first_admin().await.unwrap();
    assert_eq!(operator.members().await.unwrap()[0].id.as_str(), Admin::FIRST_ADMIN);
    assert_eq!(operator.delete_organization().await.unwrap().twins, ["ACME".into()]);
}

#[tokio::test]
async fn operations_can_run_in_a_web_handler() {
    let operator = Org::new().await.library().admin(&admin());
    // A handler's future must be `Send`, as a spawned one must.
    let handler = tokio::spawn(async move {
        operator.publish(&Publish::new("Language Tools", "alpha/SKILL.md", "Text")?).await?;
        operator.import(&empty_package(), &Import::default()).await?;
        operator.roll_back(&from_value(json!({"name": "alpha", "version": 1})).unwrap()).await?;
        operator.purge(&from_value(json!({"name": "alpha"})).unwrap()).await
    });
    assert!(!handler.await.unwrap().unwrap().purged.is_empty());
}
