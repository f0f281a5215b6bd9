//! `import` and `sync`.

use std::path::Path;

use serde_json::json;

use crate::support::*;

#[test]
fn a_preview_writes_nothing_and_its_digest_guards_the_import() {
    let it = Installation::sqlite();
    it.write_skill("source", "alpha", "One");
    let preview = it.run("import source --preview");
    let object =
        json!({"kind": "skill", "title": "alpha", "path": "alpha/SKILL.md", "change": "added"});
    assert_eq!(preview["plugins"][0]["objects"], json!([object]));
    let import = ["import", "source", "--expect", preview["digest"].as_str().unwrap()];

    it.write_skill("source", "alpha", "Two");
    assert!(it.refusal(&import).1.contains("preview it again"));
    assert!(!Path::new(&it.db).exists());
    it.write_skill("source", "alpha", "One");
    assert_eq!(it.json(&import), preview);

    it.write_skill("source", "alpha", "Two");
    let diff = it.text("import source --preview --diff");
    assert!(diff.contains("\n-One") && diff.contains("\n+Two"), "{diff}");
}

#[test]
fn sync_replays_each_import_with_its_options_and_outlasts_a_lost_source() {
    let it = Installation::sqlite();
    it.write_skill("kept", "alpha", "");
    it.write_skill("lost", "beta", "");
    it.run("import kept --with-files --marketplace shop");
    it.run("import lost");

    it.write_skill("kept", "gamma", "");
    it.write("kept/gamma/notes.md", "Notes");
    it.run("sync --preview");
    assert_eq!(it.count("list"), 2);
    std::fs::remove_dir_all(it.path("lost")).unwrap();
    assert!(it.refusal(&["sync"]).1.contains("was left as it is"));
    assert_eq!(it.count("list"), 3);
    let payload = it.json(&["execute", &it.name_of("gamma")]);
    assert_eq!(
        (&payload["files"], &payload["marketplace"]),
        (&json!(["notes.md"]), &json!("shop"))
    );
}

#[test]
fn the_status_is_one_only_when_nothing_could_be_imported() {
    let it = Installation::sqlite();
    it.write("source/bad/.claude-plugin/plugin.json", "{");
    assert_eq!(it.refusal(&["import", "source"]).0, 1);
    assert!(!Path::new(&it.db).exists());
    it.write("source/good/.claude-plugin/plugin.json", r#"{"name": "good"}"#);
    assert!(
        it.text("import source")
            .contains("rejected [invalid_manifest] bad/.claude-plugin/plugin.json:1")
    );
}

#[test]
fn imported_text_cannot_drive_the_terminal() {
    let it = Installation::sqlite();
    it.write("source/a/SKILL.md", "---\nname: a\ndescription: \"Red \\e[31m\"\n---\n\u{1b}[2J");
    it.write("source/a/\u{1b}[2J.md", "");
    let imported = it.text("import source --diff");
    for text in [imported, it.text("search red"), it.text(&format!("execute {}", it.name_of("a")))]
    {
        assert!(!text.contains('\u{1b}'), "{text:?}");
    }
}
