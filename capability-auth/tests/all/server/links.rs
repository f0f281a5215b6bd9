//! One-time links, and the sessions that they begin.

use std::time::Duration;

use capability_auth::ApiToken;
use capability_auth::server::{CreateLink, LinkForm, OrganizationForm, SignInLink, Step};
use capability_rail::admin::{EditMember, ListActivity};
use capability_rail::auth::Authenticator;
use capability_rail::{Caller, Library, Member, Paging};

use super::support::{Server, text};

#[tokio::test]
async fn a_spent_link_is_refused_and_a_get_spends_none() {
    let server = Server::new().await;
    let link = server.link("ada").await;
    let scanner = server.browser().request(&link);
    for _ in 0..2 {
        let step = server.sign_in().link_page(&scanner).await.unwrap();
        let Step::Show(page, cookies) = step else { unreachable!("{step:?}") };
        assert!(page.member == "ada" && cookies.values().is_empty());
    }
    let mut ada = server.browser();
    assert_eq!(ada.use_link(&format!(" {link}\n")).await.unwrap(), "/console/");
    assert_eq!(ada.member().await.unwrap(), "acme/ada");
    assert_eq!(server.browser().use_link(&link).await.unwrap_err().code(), "invalid_link");
    assert_eq!(server.sign_in().link_page(&scanner).await.unwrap_err().code(), "invalid_link");
}

#[tokio::test]
async fn an_expired_link_is_refused() {
    let server = Server::new().await;
    let mut request = CreateLink::new("ada");
    request.expires = Some("20ms".into());
    let link = SignInLink::create(&server.admin(), "/console", &request).await.unwrap();
    while Library::now() < link.expires_at {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    assert_eq!(server.browser().use_link(&link.url).await.unwrap_err().code(), "invalid_link");
}

#[tokio::test]
async fn only_an_admin_makes_a_link_for_a_member_and_for_at_most_30_days() {
    let server = Server::new().await;
    let ada = server.library.admin(&Caller::member("acme", "ada"));
    let mut too_long = CreateLink::new("ada");
    too_long.expires = Some("31d".into());
    for (admin, request, code) in [
        (ada, CreateLink::new("ada"), "forbidden"),
        (server.admin(), CreateLink::new("zoe"), "not_found"),
        (server.admin(), too_long, "invalid"),
    ] {
        assert_eq!(SignInLink::create(&admin, "", &request).await.unwrap_err().code(), code);
    }
}

#[tokio::test]
async fn a_link_opens_its_own_organization_only() {
    let server = Server::new().await;
    let agent = server.agent().await;
    let ada = server.ada().await;
    let form = OrganizationForm { organization: "globex".into(), next: String::new() };
    let chosen = server.sign_in().choose_organization(&ada.submission(), &form).await;
    assert_eq!(chosen.unwrap_err().code(), "other_organization");
    let globex = agent.url(&[("resource", "https://mcp.example/orgs/globex/mcp")]);
    assert_eq!(ada.open(&globex).await.unwrap_err().code(), "other_organization");
}

#[tokio::test]
async fn an_agents_token_is_no_session() {
    let server = Server::new().await;
    let tokens = server.agent().await.sign_in(&server.ada().await).await;
    let access_token = text(&tokens, "access_token");
    let (handle, _) = access_token.trim_start_matches("capa_").rsplit_once('.').unwrap();
    let api_token =
        ApiToken::create(&server.library, server.admin().caller(), "ada").await.unwrap();
    assert_eq!(server.status_at("/mcp", api_token.secret()).await, 200);

    for token in [access_token, handle, text(&tokens, "refresh_token"), api_token.secret()] {
        let mut browser = server.browser();
        browser.cookies.insert("__Host-capability-session".into(), token.into());
        let mut request = browser.request("/");
        request.headers.insert("authorization", format!("Bearer {token}").parse().unwrap());
        assert!(server.sign_in().sessions().authenticate(&request).await.is_err(), "{token}");
        assert!(browser.use_link(&format!("capl_{token}")).await.is_err());
    }
}

#[tokio::test]
async fn a_session_has_a_guarded_cookie_and_ends_at_sign_out() {
    let server = Server::new().await;
    let mut ada = server.browser();
    let form = LinkForm { token: server.link("ada").await };
    let mut foreign = ada.submission();
    foreign.headers.insert("sec-fetch-site", "cross-site".parse().unwrap());
    assert_eq!(server.sign_in().use_link(&foreign, &form).await.unwrap_err().code(), "cross_site");

    let redirect = server.sign_in().use_link(&ada.submission(), &form).await.unwrap();
    let cookie = redirect.cookies().values()[0].to_str().unwrap();
    for attribute in ["; HttpOnly", "; SameSite=Lax", "; Secure", "; Path=/;"] {
        assert!(cookie.contains(attribute), "{cookie}");
    }
    ada.follow(&redirect);
    ada.cookies.insert("A-language".into(), "français".into());
    assert!(ada.member().await.is_some());
    drop(server.sign_in().sign_out(&ada.submission()).await.unwrap());
    assert_eq!(ada.member().await, None);
}

#[tokio::test]
async fn the_log_names_a_new_session_and_who_made_its_link() {
    let server = Server::new().await;
    let root = server.library.admin(&Caller::asserted("acme", "root", [], true));
    let link = SignInLink::create(&root, "/console", &CreateLink::new("ada")).await.unwrap();
    let mut browser = server.browser();
    browser.use_link(&link.url).await.unwrap();
    let caller = server.sign_in().sessions().authenticate(&browser.request("/")).await.unwrap();
    let view = server.library.view(&caller).await.unwrap();
    let session = view.principal().via().unwrap();

    server.flush_activity().await;
    let log = server.admin().activity(&ListActivity::default(), &Paging::first(10)).await.unwrap();
    let ways: Vec<_> = log.items.iter().map(|entry| entry.via.clone()).collect();
    assert_eq!(ways, [Some(format!("{session} (link from root)"))]);
}

#[tokio::test]
async fn an_unused_link_ends_with_the_role_of_its_maker() {
    for change in ["rename", "demote", "suspend", "remove"] {
        let server = Server::new().await;
        let operator = server.admin();
        let add_root = async || {
            let root = Member::new("root").admin();
            server.library.write(operator.caller(), |tx| tx.put_member(root)).await.unwrap();
        };
        add_root().await;
        let root = server.library.admin(&Caller::member("acme", "root"));
        let link = SignInLink::create(&root, "/console", &CreateLink::new("ada")).await.unwrap();
        let mut edit = EditMember::new("root");
        match change {
            "rename" => edit.name = Some("boss".into()),
            "demote" => edit.admin = Some(false),
            "suspend" => {
                operator.suspend_member(&"root".into()).await.unwrap();
                operator.resume_member(&"root".into()).await.unwrap();
            }
            _ => {
                operator.remove_member(&"root".into()).await.unwrap();
                add_root().await;
            }
        }
        if edit.name.is_some() || edit.admin.is_some() {
            operator.edit_member(&edit).await.unwrap();
        }
        let refusal = server.browser().use_link(&link.url).await.err().map(|error| error.code());
        assert_eq!(refusal, (change != "rename").then_some("invalid_link"), "{change}");
    }
}
