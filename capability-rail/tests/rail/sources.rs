//! Host skills, and sources that fail.

use std::time::Duration;

use capability_rail::search::{Collection, Document};
use capability_rail::{
    ExecuteRequest, Execution, Failure, FailureCode, HostSkills, Match, Offer, Paging, Rail,
    SearchRequest, SearchType, Source, View, async_trait,
};
use serde_json::json;

use crate::support::{Org, admin, member, skill, write};

struct Broken {
    hangs: bool,
}

#[async_trait]
impl Source for Broken {
    fn prefix(&self) -> Option<&str> {
        Some(if self.hangs { "hung" } else { "dead" })
    }

    async fn offer(&self, _: &View, _: SearchType) -> Result<Offer, Failure> {
        if self.hangs {
            std::future::pending::<()>().await;
        }
        Err(Failure::new(FailureCode::ConnectionFailed, "It is down."))
    }

    async fn resolve(&self, _: &View, _: &str) -> Result<capability_rail::Description, Failure> {
        Ok(capability_rail::Description::new("test", capability_rail::Effect::Writing))
    }

    async fn execute(&self, _: &View, request: &ExecuteRequest) -> Result<Execution, Failure> {
        assert_ne!(request.name, "dead:panic");
        Err(Failure::new(FailureCode::UnknownCapability, "Words of its own."))
    }
}

#[tokio::test]
async fn a_broken_source_costs_only_its_own_matches() {
    let org = Org::new().await;
    org.publish(skill("notes", "")).await;
    let rail = Rail::builder(org.library().clone())
        .source(Broken { hangs: true })
        .source(Broken { hangs: false });
    let rail = rail.source_deadline(Duration::from_millis(10)).build();

    let result = rail.search(&admin(), "notes").await.unwrap();
    assert_eq!(result.matches.len(), 1);
    let hint = result.hint.unwrap();
    assert!(hint.contains("The hung source") && hint.contains("The dead source"), "{hint}");
    let panicked = rail.execute(&admin(), "dead:panic").await.unwrap_err();
    assert_eq!(panicked.code, FailureCode::ProviderError);
    for name in ["dead:x", "plugin:", "plugin:a:b:c", "", "other:x", "operation"] {
        assert_eq!(
            rail.execute(&admin(), name).await.unwrap_err(),
            Failure::unknown_capability(),
            "{name}"
        );
    }
}

#[tokio::test]
async fn host_skills_follow_the_hosts_filter_and_outlive_the_kill_switch() {
    let org = Org::new().await;
    org.publish(skill("invoices-in-library", "")).await;
    let skills =
        HostSkills::new([skill("invoices", "Pay $ARGUMENTS"), skill("refunds", "invoices")]);
    let rail = Rail::builder(org.library().clone())
        .source(skills.filter(|who, name| who.admin || name != "refunds"))
        .build();
    let methods = async |caller, search_type| {
        let found = rail.search(&caller, SearchRequest::new("invoices").of_type(search_type)).await;
        found.unwrap().matches.into_iter().map(|it| it.method).collect::<Vec<_>>()
    };

    assert_eq!(methods(admin(), SearchType::Skills).await, ["SKILL", "PLUGIN", "SKILL"]);
    assert_eq!(methods(admin(), SearchType::Marketplace).await, ["PLUGIN"]);
    assert_eq!(methods(member("ada"), SearchType::All).await, ["SKILL"]);
    assert_eq!(
        rail.execute(&member("ada"), "skill:refunds").await.unwrap_err(),
        Failure::unknown_capability()
    );

    write(org.library(), |tx| tx.set_metadata("capabilities.mcpConnections", false.into())).await;
    let view = org.library().view(&admin()).await.unwrap();
    let first = rail.list(&view, SearchType::All, &Paging::first(1)).await.unwrap();
    assert_eq!(
        (&*first.items[0].path, first.next.as_deref()),
        ("skill://invoices/SKILL.md", Some("skill:invoices"))
    );
    let payload = rail
        .execute_in(&view, ExecuteRequest::new("skill:invoices").arguments("Bo"))
        .await
        .unwrap()
        .to_json();
    assert!(payload["content"].as_str().unwrap().ends_with("Pay Bo"));
    assert_eq!((&payload["plugin"], &payload["marketplace"]), (&json!(null), &json!(null)));
}

/// It never looks at the caller's scope.
struct Forgetful;

#[async_trait]
impl Source for Forgetful {
    fn prefix(&self) -> Option<&str> {
        None
    }

    async fn offer(&self, _: &View, _: SearchType) -> Result<Offer, Failure> {
        let all: Collection =
            ["look", "wipe"].map(|name| Document::new(name, name)).into_iter().collect();
        Ok(Offer::default().with(all.all(), |name| {
            let mut found = Match::new(name, "RUN", name, name);
            found.read_only = (name == "look").then_some(true);
            Some(found)
        }))
    }

    async fn execute(&self, _: &View, _: &ExecuteRequest) -> Result<Execution, Failure> {
        Ok(Execution::Json(json!("ran")))
    }
}

#[tokio::test]
async fn the_rail_checks_the_scope_for_every_source() {
    let org = Org::new().await;
    let in_library = org.publish(skill("notes", "")).await.name().to_string();
    let rail = Rail::builder(org.library().clone()).source(Forgetful);
    let rail = rail.source(HostSkills::new([skill("shipped", "")])).build();
    let reader = admin().read_only();
    for name in ["look", "skill:shipped", &in_library] {
        assert!(rail.execute(&reader, name).await.is_ok(), "{name}");
    }
    let refusal = rail.execute(&reader, "wipe").await.unwrap_err();
    assert_eq!(refusal.code, FailureCode::InsufficientMcpScope);
    assert_eq!(rail.execute(&reader, "hidden").await.unwrap_err(), Failure::unknown_capability());
    assert!(rail.execute(&admin(), "wipe").await.is_ok());
}
