//! The files beside a skill, and those that it links to.

use capability_import::Importer;
use capability_rail::ExecuteRequest;
use serde_json::json;

use crate::support::*;

async fn imported(with_files: bool) -> Org {
    let body = "See ${CLAUDE_SKILL_DIR}/limits.md, [terms](../../GLOSSARY.md), [it](../../plugin.json), \
                [other](../b/SKILL.md) and [outside](../../../SECRET.md).";
    let files = [
        ("p/plugin.json", &*manifest("p", "1.0.0")),
        ("p/skills/a/SKILL.md", &skill_with("a", "", body)),
        ("p/skills/a/limits.md", "Ten a day"),
        ("p/skills/b/SKILL.md", &skill("b")),
        ("p/GLOSSARY.md", "Terms"),
        ("SECRET.md", "Outside"),
    ];
    let org = Org::new();
    let plan = org.import(&read_with(Importer::default().with_files(with_files), &files)).await;
    assert_eq!(plan.diagnostics.iter().any(|it| it.message.contains("--with-files")), !with_files);
    org
}

#[tokio::test]
async fn they_are_named_and_omitted_by_default() {
    let org = imported(false).await;
    assert_eq!(org.payload("p/a").await["omittedFiles"], json!(["../../GLOSSARY.md", "limits.md"]));
    let request = ExecuteRequest::new(org.object("p/a").await.name()).file("limits.md");
    assert_eq!(org.execute(request).await["status"], "content_not_synced");
}

#[tokio::test]
async fn stored_ones_are_read_by_their_links_and_no_other_file_is() {
    let org = imported(true).await;
    let (payload, name) = (org.payload("p/a").await, org.object("p/a").await.name());
    assert_eq!(payload["files"], json!(["../../GLOSSARY.md", "limits.md"]));
    assert!(payload["hint"].as_str().unwrap().contains("\"file\""));
    let file = async |path| org.execute(ExecuteRequest::new(&name).file(path)).await;
    assert_eq!(file("${CLAUDE_SKILL_DIR}/limits.md").await["content"], "Ten a day");
    assert_eq!(file("../../GLOSSARY.md").await["content"], "Terms");
    for refused in ["../../../SECRET.md", "/SECRET.md", "../../plugin.json", "../b/SKILL.md"] {
        assert_eq!(file(refused).await["error"], "invalid_capability_arguments", "{refused}");
    }
}

#[test]
fn a_skill_does_not_take_along_another_plugin_below_it() {
    let entries = json!({"name": "shop", "plugins": [
        {"name": "guide", "source": "./"},
        {"name": "hr", "source": "./hr"},
        {"name": "pay", "source": "./", "skills": ["./pay"]},
    ]});
    let files = [
        (".claude-plugin/marketplace.json", &*entries.to_string()),
        ("SKILL.md", &skill_with("guide", "", "See hr/commands/dismiss.md")),
        ("own.md", ""),
        ("sample/.mcp.json", "{}"),
        ("hr/commands/dismiss.md", "Hidden"),
        ("pay/SKILL.md", &skill("pay")),
    ];
    let package = read_with(Importer::default().with_files(true).plugin("guide"), &files);
    let stored = package.plugins[0].drafts[0].file_list().stored;
    assert_eq!(stored.iter().map(|it| &it.path).collect::<Vec<_>>(), ["own.md"]);
}

#[cfg(unix)]
#[test]
fn no_symlink_is_followed() {
    use std::fs;
    use std::os::unix::fs::symlink;

    let root = tempfile::tempdir().unwrap();
    let path = |path: &str| root.path().join(path);
    for folder in ["source/a", "source/b", "outside"] {
        fs::create_dir_all(path(folder)).unwrap();
    }
    fs::write(path("source/a/SKILL.md"), skill("a")).unwrap();
    fs::write(path("outside/SKILL.md"), skill_with("b", "", "hunter2")).unwrap();
    for (target, link) in
        [("outside/SKILL.md", "a/key"), ("outside/SKILL.md", "b/SKILL.md"), ("outside", "c")]
    {
        symlink(path(target), path("source").join(link)).unwrap();
    }
    let package =
        Importer::default().with_files(true).read(path("source").to_str().unwrap()).unwrap();
    assert_eq!(titles(&package), ["source/a"]);
    assert!(package.plugins[0].drafts[0].file_list().stored.is_empty());
    assert_eq!(
        notes(&package.diagnostics),
        ["a/key", "b/SKILL.md", "c"].map(|it| format!("skipped path_escapes {it}"))
    );
}
