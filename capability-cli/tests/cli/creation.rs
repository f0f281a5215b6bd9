//! Only a command that adds something creates a database or an organization.

use std::path::Path;

use crate::support::*;

const NOT_ADDING: [&str; 18] = [
    "org set capabilities.mcpConnections false",
    "org show",
    "org delete --yes",
    "list",
    "search trip",
    "grants",
    "history",
    "sync",
    "export",
    "member list",
    "member remove ada",
    "team list",
    "token list",
    "token create ada",
    "plugin list",
    "marketplace list",
    "connection list",
    "serve --stdio",
];

fn notes(it: &Installation, line: &str) -> String {
    let output = it.command(&words(line)).output().unwrap();
    assert!(output.status.success(), "{line}: {output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_missing_database_is_named_and_stays_missing() {
    let it = Installation::sqlite();
    for line in NOT_ADDING.into_iter().chain(["org list"]) {
        let (status, message) = it.refusal(&words(line));
        assert!(status == 1 && message.contains(&it.db), "{line}: {message}");
    }
    it.refusal(&words("team add writers nobody"));
    assert_eq!(it.refusal(&["member", "add", "ada", "--db", ""]).0, 2);
    assert!(!Path::new(&it.db).exists());
}

#[test]
fn a_mistyped_organization_is_refused_with_the_near_one() {
    let it = Installation::sqlite();
    it.run("member add ada --org acme");
    for line in NOT_ADDING {
        let (status, message) = it.refusal(&words(&format!("{line} --org amce")));
        assert!(status == 1 && message.contains("did you mean \"acme\""), "{line}: {message}");
    }
    for twin in ["acme ", "ACME", "ac\u{200b}me"] {
        let (_, message) = it.refusal(&["member", "add", "ada", "--org", twin]);
        assert!(message.contains("cannot be told from \"acme\""), "{message}");
    }
    assert_eq!(it.count("org list"), 1);
}

#[test]
fn a_command_that_adds_says_what_it_created() {
    for line in ["member add ada", "team add docs", "plugin add kit", "import source"] {
        let it = Installation::sqlite();
        it.write_skill("source", "alpha", "");
        let first = notes(&it, line);
        assert!(first.contains("Created database") && first.contains("Created organization"));
        assert!(!notes(&it, "member add bob").contains("Created"));
        assert_eq!(notes(&it, "member add bob --org other"), "Created organization \"other\".\n");
    }
}

#[tokio::test]
async fn only_adding_creates_the_postgres_schema() {
    let _postgres = POSTGRES.read().await;
    let it = Installation::postgres().await;
    it.write_skill("source", "alpha", "");
    it.run("import source --preview");
    for line in ["list", "org list", "org set capabilities.mcpConnections false"] {
        assert!(it.refusal(&words(line)).1.contains("no schema"), "{line}");
    }
    // This fails if the schema is there.
    run_sql(&it.db, "CREATE SCHEMA capability; DROP SCHEMA capability").await;
    assert!(notes(&it, "member add ada").contains("Created schema"));
    assert_eq!(it.count("member list"), 1);
}
