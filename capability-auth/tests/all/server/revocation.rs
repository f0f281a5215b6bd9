//! Every way that a grant or a session ends, on replicas that have already seen it.

use capability_rail::admin::EditMember;
use capability_rail::{Caller, Draft, Member, MemberId, Role, Subject};
use http::Request;
use serde_json::{Value, json};

use super::support::{Server, assert_refused, encode, text};
use crate::sign_in::who_am_i;
use crate::support::send;

#[tokio::test]
async fn a_client_revokes_with_either_token() {
    let server = Server::new().await;
    let agent = server.agent().await;
    let other = server.agent().await;
    let ada = server.ada().await;
    let revoke = async |client_id: &str, token: &str| {
        let form = encode(&[("client_id", client_id), ("token", token)], &[]);
        server.post("/oauth/revoke", form).await
    };
    for kind in ["access_token", "refresh_token"] {
        let tokens = agent.sign_in(&ada).await;
        assert_refused(&revoke(&other.client_id, text(&tokens, kind)).await, 400, "invalid_grant");
        assert_eq!(server.status(&tokens).await, 200);
        assert_eq!(revoke(&agent.client_id, text(&tokens, kind)).await.status(), 200);
        assert_eq!(server.status(&tokens).await, 401);
        assert_refused(&agent.refresh(&tokens, &[]).await, 400, "invalid_grant");
    }
    assert_eq!(revoke(&agent.client_id, "made-up").await.status(), 200);
}

#[tokio::test]
async fn a_member_sees_and_ends_their_own_grants_and_an_admin_anyones() {
    let server = Server::new().await;
    let agent = server.agent().await;
    let browser = server.ada().await;
    let tokens = agent.sign_in(&browser).await;
    browser.code(&agent.url(&[])).await;
    assert_eq!(server.status(&tokens).await, 200);

    let sign_in = server.sign_in();
    let name = MemberId::from("ada");
    let ada = Caller::member("acme", "ada");
    let eve = Caller::member("acme", "eve");
    let grants = sign_in.agent_grants(&ada, None).await.unwrap();
    let [grant] = grants.as_slice() else { unreachable!("{grants:?}") };
    assert_eq!(grant.client.name, "Test");
    assert_eq!(sign_in.agent_grants(server.admin().caller(), Some(&name)).await.unwrap(), grants);
    assert_eq!(sign_in.agent_grants(&eve, Some(&name)).await.unwrap_err().code(), "forbidden");
    assert!(!sign_in.end_agent_grant(&eve, None, &grant.id).await.unwrap());

    let kept = agent.sign_in(&browser).await;
    assert!(sign_in.end_agent_grant(&ada, None, &grant.id).await.unwrap());
    assert_eq!(server.status(&tokens).await, 401);
    assert_eq!(server.status(&kept).await, 200);
}

#[tokio::test]
async fn a_suspension_ends_sessions_links_and_grants_for_good() {
    let server = Server::new().await;
    let agent = server.agent().await;
    let ada = server.ada().await;
    let tokens = agent.sign_in(&ada).await;
    let link = server.link("ada").await;
    assert_eq!(server.status(&tokens).await, 200);

    server.admin().suspend_member(&"ada".into()).await.unwrap();
    assert_eq!((server.status(&tokens).await, ada.member().await), (401, None));
    server.admin().resume_member(&"ada".into()).await.unwrap();
    assert_eq!((server.status(&tokens).await, ada.member().await), (401, None));
    assert_refused(&agent.refresh(&tokens, &[]).await, 400, "invalid_grant");
    assert!(server.browser().use_link(&link).await.is_err());
    let grants = server.sign_in().agent_grants(&Caller::member("acme", "ada"), None).await;
    assert!(grants.unwrap().is_empty());
    assert_eq!(server.status(&agent.sign_in(&server.ada().await).await).await, 200);
}

#[tokio::test]
async fn a_rename_keeps_them_and_a_namesake_inherits_none() {
    let server = Server::new().await;
    let ada = server.ada().await;
    let tokens = server.agent().await.sign_in(&ada).await;
    let admin = server.admin();
    let mut rename = EditMember::new("ada");
    rename.name = Some("lovelace".into());
    admin.edit_member(&rename).await.unwrap();
    let who = who_am_i(server.mcp(), text(&tokens, "access_token")).await;
    assert_eq!(who.body()["member"], "lovelace");
    assert_eq!(ada.member().await.unwrap(), "acme/lovelace");

    admin.remove_member(&"lovelace".into()).await.unwrap();
    let namesakes = server.library.write(admin.caller(), |tx| {
        tx.put_member(Member::new("ada"))?;
        tx.put_member(Member::new("lovelace"))
    });
    namesakes.await.unwrap();
    assert_eq!((server.status(&tokens).await, ada.member().await), (401, None));
}

#[tokio::test]
async fn a_member_has_at_most_a_hundred_grants_and_unused_codes_go_first() {
    let server = Server::new().await;
    let agent = server.agent().await;
    let ada = server.ada().await;
    let tokens = agent.sign_in(&ada).await;
    for _ in 0..110 {
        ada.code(&agent.url(&[])).await;
    }
    let stored = server.stored(&"acme".into()).await;
    assert_eq!(stored.iter().filter(|cell| cell.starts_with("sign-in/grant/")).count(), 100);
    assert_eq!(server.status(&tokens).await, 200);
}

#[tokio::test]
async fn a_token_made_up_from_a_spent_code_ends_no_grant() {
    let server = Server::new().await;
    let agent = server.agent().await;
    let code = server.ada().await.code(&agent.url(&[])).await;
    let first = agent.redeem(&code, &[]).await.into_body();
    let second = agent.refresh(&first, &[]).await.into_body();
    let revoke = async |token: &str| {
        let form = encode(&[("client_id", agent.client_id.as_str()), ("token", token)], &[]);
        server.post("/oauth/revoke", form).await.status()
    };

    let (handle, secret) = code.trim_start_matches("capc_").rsplit_once(".0-").unwrap();
    for prefix in ["capr_", "capa_"] {
        let made_up = format!("{prefix}{handle}.1-{secret}{secret}");
        let refreshed = agent.refresh(&second, &[("refresh_token", made_up.as_str())]).await;
        assert_refused(&refreshed, 400, "invalid_grant");
        assert_eq!(revoke(&made_up).await, 200);
        assert_eq!(server.status(&second).await, 200, "{prefix}");
    }
    assert_eq!(revoke(text(&first, "refresh_token")).await, 200);
    assert_eq!(server.status(&second).await, 401);
}

#[tokio::test]
async fn a_bundles_link_ends_with_the_grant_of_its_own_agent() {
    let server = Server::new().await;
    let skill =
        Draft::skill("---\nname: greet\n---\nRun it.").with_file("skills/greet/run.sh", "ls");
    let admin = server.admin();
    let published = server.library.write(admin.caller(), |tx| {
        let plugin = tx.add_plugin("kit", "")?;
        tx.grant(Subject::Org, &plugin, Role::Viewer)?;
        tx.publish(&plugin, &skill)
    });
    let name = published.await.unwrap().name();
    let link_of = async |tokens: &Value| {
        let call = json!({"name": "execute_capability", "arguments": {"name": name}});
        let answer = send(server.mcp(), "/mcp", Some(text(tokens, "access_token")), call).await;
        text(&answer.body()["result"]["structuredContent"]["bundle"], "url").to_owned()
    };
    let download = async |link: &str| {
        server.mcp().handle(Request::get(link).body(String::new()).unwrap()).await.status()
    };
    let agent = server.agent().await;
    let ada = server.ada().await;
    let tokens = agent.sign_in(&ada).await;
    let link = link_of(&tokens).await;
    let of_another_agent = link_of(&agent.sign_in(&ada).await).await;
    assert_eq!(download(&link).await, 200);

    let form = [("client_id", agent.client_id.as_str()), ("token", text(&tokens, "access_token"))];
    server.post("/oauth/revoke", encode(&form, &[])).await;
    assert_eq!(download(&link).await, 404);
    assert_eq!(download(&of_another_agent).await, 200);
}
