//! Signing in at an OpenID provider, and choosing an organization.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use capability_auth::server::{Decision, OpenIdProvider, OrganizationForm, SignInError, Step};
use capability_rail::admin::{EditMember, ListActivity};
use capability_rail::{Caller, Digest, Member, Paging};
use serde_json::{Value, json};

use super::support::{Browser, Changes, Server, allow, encode, parameter, text};
use crate::provider::{Key, Provider};

/// Beside ada and eve, who are in both organizations, acme has zoe.
async fn set_up(change: fn(OpenIdProvider) -> OpenIdProvider) -> (Server, Provider) {
    let provider = Provider::start().await;
    let client = change(OpenIdProvider::new(&provider.issuer, "console").client_secret("a:b~c"));
    let server = Server::with(|builder| builder.provider(client.clone())).await;
    let operator = Caller::operator("acme");
    let zoe = Member::new("zoe").with_email("zoe@example.com");
    server.library.write(&operator, |tx| tx.put_member(zoe)).await.unwrap();
    (server, provider)
}

/// The URL at the provider.
async fn start(browser: &mut Browser<'_>, next: &str) -> String {
    let request = browser.request(&format!("/?{}", encode(&[("next", next)], &[])));
    let redirect = browser.server.sign_in().start_provider(&request).await.unwrap();
    browser.follow(&redirect)
}

/// The claims of a good ID token of zoe's for an attempt, with changes.
fn claims(provider: &Provider, attempt: &str, changes: Value) -> Value {
    let mut claims = json!({
        "aud": "console",
        "nonce": parameter(attempt, "nonce"),
        "sub": "zoe-1",
        "email": "zoe@example.com",
        "email_verified": true,
    });
    claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    provider.claims(claims)
}

async fn come_back(
    browser: &mut Browser<'_>,
    attempt: &str,
    changes: Changes<'_>,
) -> Result<String, SignInError> {
    let state = parameter(attempt, "state").unwrap();
    let request = browser.request(&format!("/?{}", encode(&[("state", &state)], changes)));
    let redirect = browser.server.sign_in().finish_provider(&request).await?;
    Ok(browser.follow(&redirect))
}

async fn sign_in(
    browser: &mut Browser<'_>,
    provider: &Provider,
    changes: Value,
) -> Result<String, SignInError> {
    let attempt = start(browser, "/console/teams").await;
    let id_token = provider.key.sign(&claims(provider, &attempt, changes));
    come_back(browser, &attempt, &[("code", &id_token)]).await
}

#[tokio::test]
async fn a_verified_address_binds_a_member_who_then_has_a_session() {
    let (server, provider) = set_up(|client| client).await;
    let mut zoe = server.browser();
    let attempt = start(&mut zoe, "/console/teams").await;
    start(&mut zoe, "/console/in-another-tab").await;
    let callback = "https://mcp.example/console/sign-in/callback";
    assert_eq!(parameter(&attempt, "redirect_uri").unwrap(), callback);
    assert_eq!(parameter(&attempt, "policy").unwrap(), "plain");
    let id_token = provider.key.sign(&claims(&provider, &attempt, json!({})));
    let next = come_back(&mut zoe, &attempt, &[("code", &id_token)]).await.unwrap();
    assert_eq!(next, "/console/teams");
    assert_eq!(zoe.member().await.unwrap(), "acme/zoe");

    let sent = provider.published.lock().unwrap().token_request.clone();
    assert_eq!(sent["authorization"], format!("Basic {}", STANDARD.encode("console:a%3Ab~c")));
    let challenge = URL_SAFE_NO_PAD.encode(Digest::of(&sent["code_verifier"]).as_bytes());
    assert_eq!(parameter(&attempt, "code_challenge").unwrap(), challenge);

    let namesake = sign_in(&mut server.browser(), &provider, json!({"sub": "zoe-2"})).await;
    let refusal = namesake.unwrap_err().to_string();
    assert!(refusal.contains("set your subject to zoe-2"), "{refusal}");
}

#[tokio::test]
async fn a_suspended_member_is_refused_and_the_log_says_so() {
    let (server, provider) = set_up(|client| client).await;
    sign_in(&mut server.browser(), &provider, json!({})).await.unwrap();
    server.admin().suspend_member(&"zoe".into()).await.unwrap();
    let refused = sign_in(&mut server.browser(), &provider, json!({})).await;
    assert_eq!(refused.unwrap_err().code(), "not_a_member");

    server.flush_activity().await;
    let mut refusals = ListActivity::default();
    refusals.refused = true;
    let log = server.admin().activity(&refusals, &Paging::first(10)).await.unwrap();
    let members: Vec<_> = log.items.iter().map(|entry| &entry.member).collect();
    assert_eq!(json!(members), json!(["zoe"]));
}

#[tokio::test]
async fn whoever_was_bound_by_mistake_loses_their_session_and_agents() {
    let (server, provider) = set_up(|client| client).await;
    let mut browser = server.browser();
    sign_in(&mut browser, &provider, json!({})).await.unwrap();
    let tokens = server.agent().await.sign_in(&browser).await;
    assert_eq!(server.status(&tokens).await, 200);

    let mut rebind = EditMember::new("zoe");
    rebind.subject = Some(Some("zoe-2".into()));
    server.admin().edit_member(&rebind).await.unwrap();
    assert_eq!((server.status(&tokens).await, browser.member().await), (401, None));
}

#[tokio::test]
async fn a_forged_state_is_refused() {
    let (server, provider) = set_up(|client| client).await;
    let mut zoe = server.browser();
    let attempt = start(&mut zoe, "/").await;
    let id_token = provider.key.sign(&claims(&provider, &attempt, json!({})));
    let altered = parameter(&attempt, "state").unwrap() + "x";
    for state in ["", "forged", altered.as_str()] {
        let refused = come_back(&mut zoe, &attempt, &[("code", &id_token), ("state", state)]).await;
        assert_eq!(refused.unwrap_err().code(), "invalid_state");
    }
    let mut victim = server.browser();
    start(&mut victim, "/").await;
    let refused = come_back(&mut victim, &attempt, &[("code", &id_token)]).await;
    assert_eq!(refused.unwrap_err().code(), "invalid_state");
    assert!(provider.published.lock().unwrap().token_request.is_empty());
}

#[tokio::test]
async fn a_forged_nonce_is_refused() {
    let (server, provider) = set_up(|client| client).await;
    let mut zoe = server.browser();
    let of_another_attempt = parameter(&start(&mut zoe, "/").await, "nonce");
    for nonce in [json!("forged"), json!(of_another_attempt), Value::Null] {
        let refused = sign_in(&mut zoe, &provider, json!({"nonce": nonce})).await.unwrap_err();
        assert!(refused.to_string().contains("nonce"), "{refused}");
    }
    assert_eq!(zoe.member().await, None);
}

#[tokio::test]
async fn an_unverified_address_is_refused() {
    let (server, provider) = set_up(|client| client).await;
    let mut zoe = server.browser();
    // It vouches for no address, so it cannot vouch for the one in the ID token.
    provider.published.lock().unwrap().user_info = json!({"sub": "zoe-1", "email_verified": true});
    for verified in [json!(false), json!("false"), Value::Null] {
        let refused = sign_in(&mut zoe, &provider, json!({"email_verified": verified})).await;
        assert_eq!(refused.unwrap_err().code(), "unverified_email");
    }
    assert_eq!(server.admin().member(&"zoe".into()).await.unwrap().subject, None);
    sign_in(&mut zoe, &provider, json!({"email_verified": null, "xms_edov": true})).await.unwrap();
}

#[tokio::test]
async fn an_id_token_that_is_not_ours_is_refused() {
    let (server, provider) = set_up(|client| client).await;
    let mut zoe = server.browser();
    for change in [
        json!({"aud": "other"}),
        json!({"aud": ["console", "other"], "azp": "other"}),
        json!({"iss": "https://other.example"}),
        json!({"exp": 1}),
    ] {
        let refused = sign_in(&mut zoe, &provider, change.clone()).await.unwrap_err();
        assert_eq!(refused.code(), "invalid_id_token", "{change}");
    }
    let attempt = start(&mut zoe, "/").await;
    let claims = claims(&provider, &attempt, json!({}));
    let forged = Key::new(provider.key.id).sign(&claims);
    let genuine = provider.key.sign(&claims);
    let answers: [(Changes<'_>, &str); 3] = [
        (&[("code", &forged)], "invalid_id_token"),
        (&[("code", &genuine), ("iss", "https://other.example")], "invalid_id_token"),
        (&[("error", "access_denied")], "provider_refused"),
    ];
    for (answer, code) in answers {
        assert_eq!(come_back(&mut zoe, &attempt, answer).await.unwrap_err().code(), code);
    }
}

#[tokio::test]
async fn groups_become_the_members_teams() {
    let (server, provider) = set_up(|client| client.teams_claim("groups")).await;
    let mut zoe = server.browser();
    let teams = async || json!(server.admin().member(&"zoe".into()).await.unwrap().teams);
    sign_in(&mut zoe, &provider, json!({"groups": ["ops", "sales", ""]})).await.unwrap();
    assert_eq!(teams().await, json!(["ops", "sales"]));

    let overage = json!({"_claim_names": {"groups": "src1"}});
    assert_eq!(sign_in(&mut zoe, &provider, overage).await.unwrap_err().code(), "groups_left_out");
    provider.published.lock().unwrap().user_info = json!({"sub": "other", "groups": ["legal"]});
    assert!(sign_in(&mut zoe, &provider, json!({})).await.is_err());
    assert_eq!(teams().await, json!(["ops", "sales"]));

    provider.published.lock().unwrap().user_info = json!({"sub": "zoe-1", "groups": ["ops"]});
    sign_in(&mut zoe, &provider, json!({})).await.unwrap();
    assert_eq!(teams().await, json!(["ops"]));
}

#[tokio::test]
async fn a_person_in_two_organizations_chooses_one_and_the_token_opens_no_other() {
    let (server, provider) = set_up(|client| client).await;
    let agent = server.agent().await;
    let mut eve = server.browser();
    sign_in(&mut eve, &provider, json!({"sub": "e", "email": "eve@example.com"})).await.unwrap();
    assert_eq!(eve.member().await, None);

    let choice = eve.sent_to(&agent.url(&[])).await;
    let step = server.sign_in().organizations_page(&eve.request(&choice)).await.unwrap();
    let Step::Show(page, _) = step else { unreachable!("{step:?}") };
    assert_eq!(json!(page.organizations), json!(["acme", "globex"]));
    let choose = async |eve: &Browser<'_>, org: &str| {
        let form = OrganizationForm { organization: org.into(), next: page.next.clone() };
        server.sign_in().choose_organization(&eve.submission(), &form).await
    };
    assert_eq!(choose(&eve, "initech").await.unwrap_err().code(), "other_organization");
    let redirect = choose(&eve, "globex").await.unwrap();
    let waiting = eve.follow(&redirect);
    let consent = eve.consent_page(&waiting).await;
    assert!(consent.organization.as_str() == "globex" && consent.switch_url.is_some());
    assert_eq!(server.admin().member(&"eve".into()).await.unwrap().subject, None);

    let tokens = agent.sign_in(&eve).await;
    let token = text(&tokens, "access_token");
    assert_eq!(server.status_at("/orgs/globex/mcp", token).await, 200);
    assert_eq!(server.status_at("/orgs/acme/mcp", token).await, 401);
    let [acme, globex] = ["acme", "globex"].map(|org| URL_SAFE_NO_PAD.encode(org));
    assert_eq!(server.status_at("/mcp", &token.replacen(&globex, &acme, 1)).await, 401);

    let named = agent.url(&[("resource", "https://mcp.example/orgs/acme/mcp")]);
    assert_eq!(eve.consent_page(&named).await.organization.as_str(), "acme");
    let redirect = choose(&eve, "acme").await.unwrap();
    eve.follow(&redirect);
    assert_eq!(eve.submit(&allow(&consent)).await, waiting, "a page for globex allowed acme");
}

#[tokio::test]
async fn an_earlier_session_does_not_bring_back_a_lost_team() {
    let (server, provider) = set_up(|client| client.teams_claim("groups")).await;
    let choose = async |eve: &mut Browser<'_>, org: &str| {
        let form = OrganizationForm { organization: org.into(), next: String::new() };
        let redirect = server.sign_in().choose_organization(&eve.submission(), &form).await;
        eve.follow(&redirect.unwrap());
    };
    let teams = async || json!(server.admin().member(&"eve".into()).await.unwrap().teams);
    let named = server.agent().await.url(&[("resource", "https://mcp.example/orgs/acme/mcp")]);
    let eve_in = |group: &str| json!({"sub": "e", "email": "eve@example.com", "groups": [group]});

    let mut by_url = server.browser();
    sign_in(&mut by_url, &provider, eve_in("payroll")).await.unwrap();
    by_url.code(&named).await;
    assert_eq!(teams().await, json!(["payroll"]));
    let mut by_choice = server.browser();
    sign_in(&mut by_choice, &provider, eve_in("sales")).await.unwrap();
    choose(&mut by_choice, "acme").await;
    by_url.code(&named).await;
    assert_eq!(teams().await, json!(["sales"]));

    let mut latest = server.browser();
    sign_in(&mut latest, &provider, eve_in("ops")).await.unwrap();
    choose(&mut latest, "acme").await;
    choose(&mut by_choice, "globex").await;
    choose(&mut by_choice, "acme").await;
    assert_eq!(teams().await, json!(["ops"]));
}

#[tokio::test]
async fn only_consent_binds_a_person_and_sets_teams_where_an_agent_names_the_organization() {
    let (server, provider) = set_up(|client| client.teams_claim("groups")).await;
    let agent = server.agent().await;
    let named = agent.url(&[("resource", "https://mcp.example/orgs/acme/mcp")]);
    let stored = async || {
        let eve = server.admin().member(&"eve".into()).await.unwrap();
        json!([eve.subject, eve.teams])
    };
    let mut eve = server.browser();
    let claims = json!({"sub": "e", "email": "eve@example.com", "groups": ["ops"]});
    sign_in(&mut eve, &provider, claims).await.unwrap();

    let page = eve.consent_page(&named).await;
    assert_eq!(page.member, "eve");
    let mut denial = allow(&page);
    denial.decision = Decision::Deny;
    assert_eq!(parameter(&eve.submit(&denial).await, "error").unwrap(), "access_denied");
    assert_eq!(stored().await, json!([null, []]));

    let code = parameter(&eve.submit(&allow(&page)).await, "code").unwrap();
    assert_eq!(stored().await, json!(["e", ["ops"]]));
    assert_eq!(server.status(agent.redeem(&code, &[]).await.body()).await, 200);
}
