//! The pages of imports and sources.

use std::io::{Cursor, Write};

use capability_rail::{Kind, Paging};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::support::*;

fn zip(plugins: &[&str], more: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |path: String, text: &str| {
        zip.start_file(path, SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    };
    let entries: Vec<_> =
        plugins.iter().map(|name| format!(r#"{{"name":"{name}","source":"./{name}"}}"#)).collect();
    let entries = entries.join(",");
    let marketplace =
        format!(r#"{{"name":"office","owner":{{"name":"Acme"}},"plugins":[{entries}]}}"#);
    add(".claude-plugin/marketplace.json".into(), &marketplace);
    for name in plugins {
        add(format!("{name}/.claude-plugin/plugin.json"), &format!(r#"{{"name":"{name}"}}"#));
        let skill = format!("---\nname: {name}-skill\ndescription: Helps\n---\nDo {name}.");
        add(format!("{name}/skills/{name}-skill/SKILL.md"), &skill);
    }
    for (path, text) in more {
        add((*path).into(), text);
    }
    zip.finish().unwrap().into_inner()
}

async fn upload(browser: &Browser, zip: &[u8]) -> Reply {
    finished(browser, browser.upload("/import/upload", &[], ("file", "office.zip", zip)).await)
        .await
}

async fn finished(browser: &Browser, mut page: Reply) -> Reply {
    while page.text().contains("It goes on if you leave") {
        tokio::task::yield_now().await;
        page = browser.get(&page.url).await;
    }
    page
}

async fn press_import(browser: &Browser, preview: &Reply, typed: &[(&str, &str)]) -> Reply {
    finished(browser, browser.submit(preview, "Import", typed).await).await
}

#[tokio::test]
async fn a_preview_writes_nothing_and_is_applied_as_shown() {
    let site = Site::new().await;
    let root = site.browser("root");
    let preview = upload(&root, &zip(&["legal", "sales"], &[])).await;
    preview.assert_has("This is the whole source").assert_has("Only admins");
    assert!(site.operator().plugins().await.unwrap().is_empty());
    for link in preview.links().iter().filter(|link| link.contains("/plans/")) {
        root.get(link).await.assert_has("SKILL.md");
    }

    press_import(&root, &preview, &[]).await.assert_has("Applied").assert_has("Choose who gets it");
    root.get("/library").await.assert_has("legal").assert_has("sales");
    root.get("/sources").await.assert_has("office");
}

#[tokio::test]
async fn a_changed_box_gives_a_new_preview_that_says_it_is_a_part() {
    let site = Site::new().await;
    let root = site.browser("root");
    let whole = upload(&root, &zip(&["legal", "sales"], &[])).await;
    let part = press_import(&root, &whole, &[("plugin", "sales")]).await;
    part.assert_has("only a part of the source").assert_has("You chose 1 plugin");
    assert!(site.operator().plugins().await.unwrap().is_empty());

    press_import(&root, &part, &[]).await.assert_has("Applied");
    root.get("/library").await.assert_has("sales").assert_lacks("legal");
}

#[tokio::test]
async fn a_refused_choice_keeps_its_boxes() {
    let site = Site::new().await;
    let root = site.browser("root");
    let preview = upload(&root, &zip(&["legal", "sales"], &[])).await;
    assert_eq!(preview.field("plugin").as_deref(), Some("legal"));
    let refused = root.post(&preview.url, &[]).await;
    refused.assert_has("Tick at least one plugin");
    assert_eq!(refused.field("plugin"), None);
}

#[tokio::test]
async fn what_is_left_out_is_said_first() {
    let site = Site::new().await;
    let server = ("legal/.mcp.json", r#"{"mcpServers":{"files":{"command":"files"}}}"#);
    let preview = upload(&site.browser("root"), &zip(&["legal"], &[server])).await;
    preview.assert_has("only a part of the source").assert_has("1 thing is left out");
    preview.assert_has("Partial").assert_lacks("This is the whole source");
}

#[tokio::test]
async fn a_preview_that_is_out_of_date_is_not_applied() {
    let site = Site::new().await;
    let root = site.browser("root");
    let earlier = upload(&root, &zip(&["legal"], &[])).await;
    let later = upload(&root, &zip(&["legal", "sales"], &[])).await;
    press_import(&root, &later, &[]).await.assert_has("Applied");

    press_import(&root, &earlier, &[]).await.assert_has("Failed");
    assert!(site.operator().plugins().await.unwrap().iter().all(|plugin| !plugin.archived));
}

#[tokio::test]
async fn a_refusal_keeps_what_was_typed_and_only_admins_import() {
    let site = Site::new().await;
    let root = site.browser("root");
    let folder = env!("CARGO_MANIFEST_DIR");
    let refused = root.post("/import", &[("url", folder)]).await;
    assert!(refused.status.is_client_error(), "{}", refused.text());
    assert_eq!(refused.field("url").as_deref(), Some(folder));
    assert!(upload(&root, b"not a zip").await.status.is_client_error());

    let ada = site.browser("ada");
    assert_eq!(ada.get("/import").await.status, StatusCode::FORBIDDEN);
    assert_eq!(ada.get("/sources").await.status, StatusCode::FORBIDDEN);
    assert_eq!(upload(&ada, &zip(&["legal"], &[])).await.status, StatusCode::FORBIDDEN);
}

#[tokio::test]
async fn editing_a_server_or_a_hook_keeps_what_the_import_called_it() {
    let site = Site::new().await;
    let root = site.browser("root");
    let server = r#"{"mcpServers":{"rooms":{"type":"http","url":"https://rooms.example/first"}}}"#;
    let hooks = r#"{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"echo first"}]}]}}"#;
    let files = [("legal/.mcp.json", server), ("legal/hooks/hooks.json", hooks)];
    press_import(&root, &upload(&root, &zip(&["legal"], &files)).await, &[]).await;
    let objects = async || {
        let operator = site.operator();
        let view = operator.library().view(operator.caller()).await.unwrap();
        let mut objects = view.read().objects(None, &Paging::all()).items;
        objects.retain(|object| object.kind() != Kind::Skill);
        objects
    };

    let imported = objects().await;
    assert_eq!(imported.len(), 2);
    for object in &imported {
        let edit = root.get(&format!("/library/capabilities/{}/edit", object.id())).await;
        let text = edit.field("text").unwrap().replace("first", "second");
        root.submit(&edit, "Publish", &[("text", &text)]).await.assert_has("Version 2 is now");
    }
    for (edited, imported) in objects().await.iter().zip(&imported) {
        assert_ne!(imported.description(), "");
        assert_eq!(
            (edited.title(), edited.description()),
            (imported.title(), imported.description())
        );
    }
}

#[tokio::test]
async fn one_choice_covers_all_the_plugins_of_a_long_preview() {
    let site = Site::new().await;
    let root = site.browser("root");
    let names: Vec<_> = (0..160).map(|number| format!("kit-{number:03}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let whole = upload(&root, &zip(&names, &[])).await;
    let (_, sent) = whole.form_of("Import");
    assert_eq!(sent.iter().filter(|(field, _)| field == "plugin").count(), 160);

    let part = press_import(&root, &whole, &[("plugin", "kit-000"), ("plugin", "kit-159")]).await;
    part.assert_has("You chose 2 plugins").assert_has("kit-000").assert_has("kit-159");
}
