//! Bad input names its cause and changes nothing.

use std::path::Path;

use crate::support::*;

#[test]
fn each_mistake_has_its_status_and_its_words() {
    let it = Installation::sqlite().with_sample();
    it.write("notes.txt", "These are my notes, and not a database.");
    let history = it.run("history");
    for (line, status, cause) in [
        ("execute plugin:only-half", 1, "earch"),
        ("search \t", 1, "query"),
        ("search trip --limit 21", 1, "20"),
        ("search trip --type nothing", 2, "marketplace"),
        ("import ./missing", 1, "missing"),
        ("list --db notes.txt", 1, "not a SQLite database"),
        ("list --as nobody", 1, "nobody"),
        ("grant team:typo marketplace:sample", 1, "typo"),
        ("grant everyone marketplace:sample", 2, "team:"),
        ("grant org plugin:office --as ada", 1, "manager"),
        ("org set capabilities.mcpConnections 0", 1, "true or false"),
        ("token create nobody", 1, "nobody"),
        ("package --url http://agents.example/mcp --out x", 1, "https"),
        ("serve --listen nowhere", 1, "--listen"),
    ] {
        let refusal = it.refusal(&words(line));
        assert!(refusal.0 == status && refusal.1.contains(cause), "{line}: {refusal:?}");
    }
    assert_eq!(it.run("history"), history);
    assert_eq!(std::fs::read(it.path("notes.txt")).unwrap().len(), 39);
}

#[test]
fn neither_a_read_nor_a_refused_write_creates_the_database() {
    let it = Installation::sqlite();
    it.refusal(&["list"]);
    it.refusal(&words("grant org marketplace:nothing"));
    assert!(!Path::new(&it.db).exists());
}

#[test]
fn a_password_in_the_database_url_is_not_repeated() {
    let (_, message) =
        Installation::sqlite().refusal(&words("list --db postgres://me:hunter2@localhost:port/db"));
    assert!(!message.contains("hunter2"), "{message}");
}
