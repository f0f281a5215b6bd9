//! The rules of Agent Plugins and Agent Skills.

use capability_import::Importer;
use capability_rail::Paging;
use serde_json::json;

use crate::support::*;

#[test]
fn a_package_is_found_in_any_folder_and_only_its_immediate_skills_count() {
    for version in ["1.0.0", "1.1.0"] {
        let manifest = json!({"$schema": schema(version, "plugin"), "name": "office"}).to_string();
        let package = read(&[
            ("a/b/plugin.json", &manifest),
            ("a/b/skills/print/SKILL.md", &skill("print")),
            ("a/b/skills/group/scan/SKILL.md", &skill("scan")),
            ("a/b/agents/clerk.md", "You file things."),
        ]);
        assert_eq!(titles(&package), ["office/print"]);
        let origin = &package.plugins[0].origin;
        assert_eq!((&*origin.format, &*origin.path), ("agent-plugin", "a/b"));
        assert_eq!(origin.schema_version.as_deref(), Some(version));
        let unclaimed = "skipped unclaimed_skill a/b/skills/group/scan/SKILL.md".to_owned();
        assert!(notes(&package.diagnostics).contains(&unclaimed));
    }
}

#[test]
fn an_invalid_manifest_rejects_its_own_plugin_alone() {
    let current = schema("1.0.0", "plugin");
    for (bad, code) in [
        (json!({"$schema": current, "name": "Bad Name"}).to_string(), "invalid_manifest"),
        (json!({"$schema": current, "name": "a--b"}).to_string(), "invalid_manifest"),
        (json!({"$schema": current}).to_string(), "invalid_manifest"),
        (json!({"$schema": current, "name": "a", "version": 1}).to_string(), "invalid_manifest"),
        (json!({"$schema": current, "name": "a", "author": "me"}).to_string(), "invalid_manifest"),
        (
            json!({"$schema": schema("2.0.0", "plugin"), "name": "a"}).to_string(),
            "unsupported_schema",
        ),
        ("{\"name\": ".into(), "invalid_manifest"),
    ] {
        let package = read(&[
            ("bad/plugin.json", &bad),
            ("bad/skills/x/SKILL.md", &skill("x")),
            ("good/plugin.json", &manifest("good", "1.0.0")),
            ("good/skills/y/SKILL.md", &skill("y")),
        ]);
        assert_eq!(titles(&package), ["good/y"], "{bad}");
        assert!(
            notes(&package.diagnostics).contains(&format!("rejected {code} bad/plugin.json")),
            "{bad}"
        );
    }
}

#[test]
fn an_unknown_manifest_field_is_a_warning() {
    let manifest = json!({"$schema": schema("1.0.0", "plugin"), "name": "p", "oauth": {}});
    let package =
        read(&[("plugin.json", &manifest.to_string()), ("skills/x/SKILL.md", &skill("x"))]);
    assert_eq!(titles(&package), ["p/x"]);
    assert_eq!(notes(&package.diagnostics), ["warning unknown_field plugin.json"]);
}

#[test]
fn a_skill_that_breaks_a_rule_is_skipped_with_its_line_and_its_sibling_stays() {
    for (text, line) in [
        (skill("other"), 2),
        (skill("X"), 2),
        ("---\nname: x\n---\n".into(), 1),
        ("No front matter".into(), 1),
        ("---\nname: x\ndescription: Plans team leave: finds gaps in cover\n---\n".into(), 3),
        (format!("---\nname: x\ndescription: {}\n---\n", "é".repeat(1025)), 3),
    ] {
        let longest = format!("---\nname: y\ndescription: {}\n---\n", "é".repeat(1024));
        let package = read(&[
            ("plugin.json", &manifest("p", "1.0.0")),
            ("skills/x/SKILL.md", &text),
            ("skills/y/SKILL.md", &longest),
        ]);
        assert_eq!(titles(&package), ["p/y"], "{text}");
        assert_eq!(notes(&package.diagnostics), ["skipped invalid_skill skills/x/SKILL.md"]);
        assert_eq!(package.diagnostics[0].line, Some(line), "{text}");
    }
}

#[tokio::test]
async fn extra_keys_and_lists_are_warnings_unless_strict() {
    let long = skill_with("long", "", &"0123456789".repeat(2000));
    let files = [
        ("plugin.json", &*manifest("p", "1.0.0")),
        ("skills/long/SKILL.md", &long),
        ("skills/keyed/SKILL.md", &skill_with("keyed", "version: 3\n", "")),
        ("skills/listed/SKILL.md", &skill_with("listed", "allowed-tools: [Read, Grep]\n", "")),
    ];
    let (package, org) = (read(&files), Org::new());
    assert_eq!(titles(&package), ["p/keyed", "p/listed", "p/long"]);
    assert_eq!(
        notes(&package.diagnostics),
        [
            "warning invalid_skill skills/listed/SKILL.md",
            "warning unknown_field skills/keyed/SKILL.md"
        ]
    );
    org.import(&package).await;
    assert_eq!(org.payload("p/long").await["content"], long);
    assert_eq!(titles(&read_with(Importer::default().strict(true), &files)), ["p/long"]);
}

#[test]
fn a_plugin_with_nothing_in_it_is_a_warning() {
    let package = read(&[("plugin.json", &manifest("p", "1.0.0")), ("skills/.gitkeep", "")]);
    assert_eq!(package.plugins.len(), 1);
    assert_eq!(notes(&package.diagnostics), ["warning empty_plugin ."]);
}

#[test]
fn only_remote_servers_without_headers_are_installed() {
    let url = "https://tools.example/mcp";
    let config = servers(json!({
        "http": {"type": "streamable-http", "url": url},
        "events": {"type": "sse", "url": "https://tools.example/sse"},
        "local": {"type": "stdio", "command": "run"},
        "keyed": {"type": "streamable-http", "url": url, "headers": {"X-Key": "hunter2"}},
        "blank": {"type": "streamable-http", "url": ""},
        "mended": {"type": "streamable-http", "url": "https:tools.example/mcp"},
        "null": {"type": "streamable-http", "url": url, "headers": null},
        "plain": {"type": "streamable-http", "url": "http://tools.example/mcp"},
        "login": {"type": "streamable-http", "url": "https://me:hunter2@tools.example"},
    }));
    let package = read(&[("plugin.json", &manifest("p", "1.0.0")), ("mcp.json", &config)]);
    assert_eq!(titles(&package), ["p/events", "p/http"]);
    let expected = [
        "headers_unsupported",
        "invalid_server",
        "invalid_server",
        "invalid_server",
        "invalid_server",
        "invalid_server",
        "stdio_unsupported",
    ];
    assert_eq!(
        notes(&package.diagnostics),
        expected.map(|code| format!("skipped {code} mcp.json"))
    );
    assert!(!format!("{package:?}").contains("hunter2"));
}

#[test]
fn an_invalid_mcp_file_drops_the_servers_and_keeps_the_skills() {
    let server = json!({"tools": {"type": "streamable-http", "url": "https://tools.example/mcp"}});
    let other_version = json!({"$schema": schema("1.1.0", "mcp"), "mcpServers": server});
    for (config, code) in [(server, "invalid_manifest"), (other_version, "schema_mismatch")] {
        let package = read(&[
            ("plugin.json", &manifest("p", "1.0.0")),
            ("mcp.json", &config.to_string()),
            ("skills/x/SKILL.md", &skill("x")),
        ]);
        assert_eq!(titles(&package), ["p/x"]);
        assert_eq!(notes(&package.diagnostics), [format!("skipped {code} mcp.json")]);
    }
}

#[tokio::test]
async fn plugins_that_declare_one_url_wait_behind_one_connection() {
    let config = servers(json!({"crm": {"type": "streamable-http", "url": "https://crm.example"}}));
    let (a, b, org) = (manifest("a", "1.0.0"), manifest("b", "1.0.0"), Org::new());
    let files = [
        ("a/plugin.json", &*a),
        ("a/mcp.json", &config),
        ("b/plugin.json", &b),
        ("b/mcp.json", &config),
    ];
    assert_eq!(org.import(&read(&files)).await.connections, ["crm"]);
    let connections = org.0.view(&admin()).await.unwrap().read().connections(&Paging::all()).items;
    assert!(matches!(&connections[..], [only] if !only.enabled));
    assert_eq!(org.payload("b/crm").await["status"], "needs_admin_setup");
}
