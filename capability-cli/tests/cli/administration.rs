//! Members, grants, history and backups.

use serde_json::json;

use crate::support::*;

#[test]
fn a_grant_decides_what_a_member_lists_and_explain_names_it() {
    let it = Installation::sqlite().with_sample();
    let name = it.name_of("proofread");
    assert_eq!((it.count("list --as ada"), it.count("list --as bob")), (it.count("list"), 0));
    assert!(it.text(&format!("explain ada {name}")).contains("team:writers"));

    it.run("grant member:bob plugin:sample/language-tools");
    let entry = json!({"name": name, "kind": "skill", "title": "proofread", "plugin": "language-tools",
        "marketplace": "sample", "path": "plugin://language-tools/skills/proofread/SKILL.md", "status": "ready"});
    assert_eq!(it.run("list --as bob")[0], entry);

    let (status, message) = it.refusal(&["revoke", "member:bob", &name]);
    assert!(status == 1 && message.contains("member:bob is viewer of plugin:"), "{message}");
    it.token("bob");
    it.run("member remove bob");
    assert_eq!((it.count("grants"), it.count("token list")), (1, 0));
}

#[test]
fn execute_takes_a_plugin_and_title_and_hides_what_is_not_granted() {
    let it = Installation::sqlite().with_sample();
    let (name, typed) = (it.name_of("proofread"), "language-tools/proofread");
    assert_eq!(it.json(&["execute", typed, "--as=ada"]), it.json(&["execute", &name, "--as=ada"]));
    assert_eq!(
        it.refusal(&["execute", typed, "--as=bob"]),
        it.refusal(&["execute", "no/such", "--as=bob"])
    );
}

#[test]
fn publish_rollback_and_archive_add_to_the_history() {
    let it = Installation::sqlite().with_sample();
    let name = it.name_of("proofread");
    let first = it.json(&["execute", &name])["content"].clone();
    it.write_skill("new", "proofread", "Second text");
    assert_eq!(it.run("publish language-tools new/proofread/SKILL.md")["version"], 2);
    assert_eq!(it.json(&["rollback", &name, "1"])["version"], 3);
    assert_eq!(
        (it.json(&["execute", &name])["content"].take(), it.count(&format!("history {name}"))),
        (first, 3)
    );

    it.json(&["archive", &name]);
    assert_eq!(it.refusal(&["execute", &name]).0, 1);
    it.json(&["unarchive", &name]);
    assert_eq!(it.json(&["execute", &name, "--as", "ada"])["status"], "ready");
    assert!(it.text("history").contains("unarchive"));
}

#[test]
fn a_purged_text_leaves_the_file_and_sync_does_not_bring_it_back() {
    let it = Installation::sqlite();
    it.write(
        "source/deploy/SKILL.md",
        "---\nname: deploy\ndescription: Use hunter2\n---\nThe key is hunter2",
    );
    it.run("import source");
    let name = it.name_of("deploy");
    let is_on_disk = || std::fs::read(&it.db).unwrap().windows(7).any(|bytes| bytes == b"hunter2");
    assert!(it.refusal(&["purge", &name]).1.contains("--yes") && is_on_disk());
    it.json(&["purge", &name, "--yes"]);
    assert_eq!(it.run("sync")[0]["diagnostics"][0]["code"], "purged");
    assert!(!is_on_disk());
}

#[tokio::test]
async fn an_export_restored_to_postgres_gives_the_same_bytes() {
    let _postgres = POSTGRES.read().await;
    let (from, to) = (Installation::sqlite().with_sample(), Installation::postgres().await);
    let (token, file) = (from.token("ada"), from.path("backup.json"));
    from.run("export backup.json");
    to.json(&["restore", file.to_str().unwrap()]);
    assert_eq!(to.count("token list"), 0);
    assert!(!std::fs::read_to_string(&file).unwrap().contains(&token));

    let names = from.run("list").as_array().unwrap().clone();
    let executions = names.iter().map(|it| format!("execute {}", it["name"].as_str().unwrap()));
    let searches = ["search *", "search review the text of a trip report", "search transl", "list"];
    for line in executions.chain(searches.map(String::from)) {
        let line = format!("{line} --json --as ada");
        assert_eq!(from.text(&line), to.text(&line), "{line}");
    }
    assert_eq!(to.refusal(&["restore", file.to_str().unwrap()]).0, 1);
    to.run("org delete --yes");
    assert_eq!(to.count("org list"), 0);
}

#[test]
fn host_skills_and_a_rest_catalog_come_from_flags() {
    let it = Installation::sqlite().with_sample();
    it.write_skill("shipped", "room-rules", "No food.");
    it.write("api.yaml", "openapi: 3.0.0\npaths:\n  /rooms:\n    get: {operationId: listRooms, x-capability-audience: members}");
    let found = it.run(
        "search rooms --as bob --skills shipped --openapi api.yaml --api-url https://api.example",
    );
    let mut names: Vec<_> =
        found["matches"].as_array().unwrap().iter().map(|it| it["name"].as_str()).collect();
    names.sort();
    assert_eq!(names, [Some("listRooms"), Some("skill:room-rules")]);
}
