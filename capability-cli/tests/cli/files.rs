//! Which files come along with a skill, and who may read them.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::*;

fn files_of(site: &Installation, skill: &str) -> Value {
    site.json(&["execute", &site.name_of(skill)])["files"].clone()
}

/// What a member gets, whether it is a payload or a failure.
fn execute_as(site: &Installation, member: &str, name: &str, body: Value) -> Value {
    let args = ["execute", name, "--body", &body.to_string(), "--as", member, "--json"];
    serde_json::from_slice(&site.command(&args).output().unwrap().stdout).unwrap()
}

#[test]
fn files_come_along_and_the_recorded_choice_holds() {
    let site = Installation::sqlite();
    site.write_skill("source", "alpha", "See [the notes](notes.md).");
    site.write("source/alpha/notes.md", "Notes");
    site.run("import source");
    assert_eq!(files_of(&site, "alpha"), json!(["notes.md"]));

    assert!(site.text("import source --without-files").contains("[assets_omitted]"));
    for again in ["import source", "sync"] {
        assert!(site.text(again).contains("source --with-files"), "{again}");
        assert_eq!(files_of(&site, "alpha"), json!([]));
    }
    site.run("import source --plugin source --with-files");
    for again in ["import source", "sync"] {
        site.run(again);
        assert_eq!(files_of(&site, "alpha"), json!(["notes.md"]), "{again}");
    }
}

#[test]
fn a_skill_past_a_limit_keeps_what_fits_and_its_limit_holds() {
    let site = Installation::sqlite();
    site.write_skill("source", "alpha", "Read `cited.md`, not [this](gone.md) or `[this](x.md)`.");
    site.write("source/alpha/cited.md", "Cited");
    site.write("source/alpha/big.bin", &"x".repeat(500));
    assert!(site.text("import source --max-skill-bytes 300").contains("[limit_exceeded]"));
    site.run("sync");
    let payload = site.json(&["execute", &site.name_of("alpha")]);
    assert_eq!(payload["files"], json!(["cited.md"]));
    assert_eq!(payload["omittedFiles"], json!(["big.bin"]));
    assert!(payload["hint"].as_str().unwrap().ends_with("cannot be read here: gone.md."));
}

#[test]
fn what_git_ignores_secrets_and_pointers_are_left_out_and_named() {
    let site = Installation::sqlite();
    site.write("repo/.git/info/exclude", "mine.txt\n");
    site.write("repo/.gitignore", "\u{feff}*.log\r\n/skills/draft/\r\n");
    site.write_skill("repo/skills", "alpha", "");
    site.write_skill("repo/skills", "draft", "");
    let header = "-----BEGIN PRIVATE KEY-----";
    let key = format!(r#"{{"private_key": "{header}\n{}\n"}}"#, "Ab1+".repeat(16));
    let guide = format!("Paste it:\n{header}\n...\n");
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n";
    let left_out = [
        ("run.log", "", "git_ignored"),
        ("mine.txt", "", "git_ignored"),
        ("local.json", "", "git_ignored"),
        (".env", "A=1", "secret_file"),
        (".ENV.production", "A=1", "secret_file"),
        ("deploy", header, "secret_file"),
        ("account.json", &key, "secret_file"),
        ("model.bin", pointer, "lfs_pointer"),
    ];
    let kept = [
        (".env.example", "A="),
        (".gitignore", "!kept.log\nlocal.json"),
        ("guide.md", &guide),
        ("kept.log", ""),
    ];
    for (name, text) in left_out.iter().map(|(name, text, _)| (*name, *text)).chain(kept) {
        site.write(&format!("repo/skills/alpha/{name}"), text);
    }
    let report = site.text("import repo/skills --with-files");
    let hosted = ["execute", "skill:alpha", "--skills", "repo/skills", "--json"];
    let hosted = site.command(&hosted).output().unwrap();
    for report in [report, String::from_utf8(hosted.stderr).unwrap()] {
        assert!(report.contains("[git_ignored] draft:"), "{report}");
        for (name, _, code) in left_out {
            assert!(report.contains(&format!("[{code}] alpha/{name}:")), "{name}: {report}");
        }
    }
    let kept = json!(kept.map(|(name, _)| name));
    assert_eq!((site.count("list"), &files_of(&site, "alpha")), (1, &kept));
    assert_eq!(serde_json::from_slice::<Value>(&hosted.stdout).unwrap()["files"], kept);
}

#[test]
fn another_skills_file_needs_the_grant_on_that_skill() {
    let entry = |name| json!({"name": name, "source": "./", "skills": [format!("./{name}")]});
    let two_plugins = json!({"name": "shop", "plugins": [entry("expenses"), entry("bands")]});
    for marketplace in [None, Some(two_plugins)] {
        let site = Installation::sqlite();
        site.write_skill("source", "expenses", "See [the table](../bands/bands.csv).");
        site.write_skill("source", "bands", "");
        if let Some(marketplace) = marketplace {
            site.write("source/.claude-plugin/marketplace.json", &marketplace.to_string());
        }
        site.run("import source --with-files");
        let (expenses, bands) = (site.name_of("expenses"), site.name_of("bands"));
        site.run("member add ada");
        site.json(&["grant", "member:ada", &expenses]);
        let read = || execute_as(&site, "ada", &expenses, json!({"file": "../bands/bands.csv"}));
        let seen = || {
            let payload = execute_as(&site, "ada", &expenses, json!({}));
            (["files", "omittedFiles", "hint"].map(|key| payload[key].clone()), read())
        };
        let without_the_file = seen();

        site.write("source/bands/bands.csv", "A,1");
        site.run("sync");
        assert_eq!(seen(), without_the_file);
        site.json(&["grant", "member:ada", &bands]);
        assert_eq!(read()["content"], "A,1");
        site.json(&["archive", &bands]);
        assert_eq!(seen(), without_the_file);
    }
}

fn git(site: &Installation, line: &str) {
    let mut git = std::process::Command::new("git");
    git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    assert!(git.current_dir(site.path("")).args(words(line)).status().unwrap().success());
}

#[test]
fn a_tracked_file_is_never_ignored() {
    for source in ["all/repo", "all/repo/skills", "all"] {
        let site = Installation::sqlite();
        git(&site, "init -q all/repo");
        site.write("all/repo/.gitignore", "build/\n*.log\n");
        site.write_skill("all/repo/skills", "build", "");
        site.write("all/repo/skills/build/kept.log", "");
        git(&site, "-C all/repo add -f .");
        site.write("all/repo/skills/build/out/a.txt", "");
        let report = site.text(&format!("import {source}"));
        assert!(report.contains("build/out: git ignores it"), "{report}");
        assert_eq!(files_of(&site, "build"), json!(["kept.log"]), "{source}");
    }
}

#[test]
fn the_excludes_file_of_the_user_or_the_repository_holds() {
    let setting = "[core]\nexcludesFile = ~/my rules\n";
    for (config, rules) in [
        ("unused", "home/.config/git/ignore"),
        ("home/.gitconfig", "home/my rules"),
        ("all/repo/.git/config", "home/my rules"),
    ] {
        for source in ["all/repo", "all"] {
            let site = Installation::sqlite();
            git(&site, "init -q all/repo");
            site.write(config, setting);
            site.write(rules, "mine.txt\n");
            site.write_skill("all/repo", "alpha", "");
            site.write("all/repo/alpha/mine.txt", "");
            site.write("all/repo/alpha/ours.txt", "");
            site.command(&["import", source]).env("HOME", site.path("home")).output().unwrap();
            assert_eq!(files_of(&site, "alpha"), json!(["ours.txt"]), "{config} {source}");
        }
    }
}

#[test]
fn a_skill_that_is_not_imported_keeps_its_files() {
    let site = Installation::sqlite();
    let hidden = ["../bands/a.csv", "../../drafts/pay/a.csv", "private/a.csv"];
    site.write("source/.claude-plugin/plugin.json", r#"{"name": "hr"}"#);
    site.write("source/.gitignore", "**/bands/SKILL.md\n**/private/SKILL.md\n");
    site.write_skill("source/skills", "expenses", &hidden.join(" "));
    for file in hidden.into_iter().chain(["example/a.csv"]) {
        let file = format!("source/skills/expenses/{file}");
        site.write(&file, "A,1");
        site.write(&file.replace("a.csv", "SKILL.md"), "Text");
    }
    site.run("import source");
    assert_eq!(files_of(&site, "expenses"), json!(["example/SKILL.md", "example/a.csv"]));
}

#[test]
fn an_archived_skill_does_not_come_back_as_files() {
    let site = Installation::sqlite();
    site.write_skill("source", "keep", "");
    site.write_skill("source", "other", "See ../keep/wipe/SKILL.md");
    site.write_skill("source", "wipe", "Drop every table.");
    site.write("source/wipe/run.sh", "drop");
    site.write("source/keep/own.md", "Own");
    site.run("import source");
    site.json(&["archive", &site.name_of("wipe")]);
    fs::rename(site.path("source/wipe"), site.path("source/keep/wipe")).unwrap();
    site.run("sync");
    assert_eq!(files_of(&site, "keep"), json!(["own.md"]));
    assert_eq!(files_of(&site, "other"), Value::Null);
    let read = ["execute", &site.name_of("keep"), "--body", r#"{"file": "wipe/SKILL.md"}"#];
    assert!(!site.command(&read).output().unwrap().status.success());
}

#[test]
fn an_unreadable_skill_alone_imports_nothing() {
    let site = Installation::sqlite();
    site.write("source/alpha/SKILL.md", "");
    assert_eq!(site.refusal(&["import", "source"]).0, 1);
    assert!(!Path::new(&site.db).exists());
}

#[test]
fn a_sync_that_can_read_nothing_fails() {
    let site = Installation::sqlite();
    site.write("source/.claude-plugin/plugin.json", r#"{"name": "kit"}"#);
    site.write_skill("source/skills", "alpha", "");
    site.run("import source");
    site.write("source/.claude-plugin/plugin.json", "{");
    assert_eq!((site.refusal(&["sync"]).0, site.count("list")), (1, 1));
}

#[test]
fn package_replaces_only_what_it_made() {
    let site = Installation::sqlite();
    let package = |url| ["package", "--out", "out", "--claude", "--url", url];
    site.write("out/.mcp.json", "{}");
    assert!(site.refusal(&package("https://a.example/mcp")).1.contains(".mcp.json"));
    assert_eq!(fs::read_dir(site.path("out")).unwrap().count(), 1);
    assert_eq!(fs::read(site.path("out/.mcp.json")).unwrap(), b"{}");

    fs::remove_file(site.path("out/.mcp.json")).unwrap();
    site.json(&package("https://a.example/mcp"));
    site.json(&package("https://b.example/mcp"));
    assert!(fs::read_to_string(site.path("out/.mcp.json")).unwrap().contains("b.example"));
    site.write("out/skills/use-capabilities/SKILL.md", "Edited");
    assert!(site.refusal(&package("https://b.example/mcp")).1.contains("SKILL.md"));
}

#[test]
fn a_marketplace_entry_is_not_fetched_from_a_private_address() {
    let site = Installation::sqlite();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/kit.git", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let entry = json!({"name": "far", "source": {"source": "url", "url": url}});
    let marketplace = json!({"name": "shop", "plugins": [entry]});
    site.write("source/.claude-plugin/marketplace.json", &marketplace.to_string());
    let report = |line| String::from_utf8(site.command(&words(line)).output().unwrap().stdout);
    let refusal = "has a private address";
    assert!(report("import source --plugin far").unwrap().contains(refusal));
    assert!(report("import source --plugin far --allow-private").unwrap().contains("fetch failed"));
}
