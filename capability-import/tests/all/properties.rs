//! Random sources, made of real parts and of damage to them.

use capability_import::{Importer, Upload};
use capability_rail::store::MemoryStore;
use capability_rail::{Digest, Library};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::support::*;

fn file() -> impl Strategy<Value = (String, Vec<u8>)> {
    let shop = json!({"name": "shop", "renames": {"a": "b", "b": "a"}, "plugins": [
        {"name": "a", "source": "./a"}, {"name": "root", "source": "./", "skills": ["./skills/x"]}]});
    let remote = json!({"m": {"type": "sse", "url": "https://m.example"}});
    let parts = vec![
        ("plugin.json", manifest("a", "1.0.0")),
        ("mcp.json", servers(remote.clone())),
        (".mcp.json", remote.to_string()),
        (
            ".claude-plugin/plugin.json",
            json!({"name": "b", "agents": ["./commands", ".."]}).to_string(),
        ),
        (".claude-plugin/marketplace.json", shop.to_string()),
        ("SKILL.md", skill("root")),
        (
            "skills/x/SKILL.md",
            skill_with("x", "metadata:\n  é: '1'\n", "[a](../../commands/c.md) [b](n.md)"),
        ),
        ("skills/x/n.md", "note".into()),
        ("commands/c.md", "---\ndescription: a: b\n---\n$ARGUMENTS".into()),
        ("hooks/hooks.json", r#"{"hooks": {}}"#.into()),
    ];
    let damage = prop::option::weighted(
        0.3,
        (any::<Index>(), 0..9usize, prop::collection::vec(any::<u8>(), 0..4)),
    );
    (select(&["", "", "a/", "b/", "../"][..]), select(parts), damage).prop_map(
        |(folder, (path, text), damage)| {
            let mut bytes = text.into_bytes();
            if let Some((at, length, noise)) = damage {
                let at = at.index(bytes.len());
                bytes.splice(at..(at + length).min(bytes.len()), noise);
            }
            (format!("{folder}{path}"), bytes)
        },
    )
}

fn source() -> impl Strategy<Value = Upload> {
    prop::collection::vec(file(), 1..16).prop_map(Upload::from_iter)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn importing_twice_equals_importing_once(sources in prop::collection::vec(source(), 1..4), with_files: bool) {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let org = Org::new();
            for source in &sources {
                let Ok(package) = Importer::default().with_files(with_files).read_tree("k", "n", source) else { continue };
                org.import(&package).await;
                let revision = org.revision().await;
                assert!(!org.import(&package).await.has_changes());
                assert_eq!(org.revision().await, revision);
            }
        });
    }

    #[test]
    fn a_failed_import_leaves_the_head_unchanged(source in source(), limit in 0..200usize) {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let Ok(package) = Importer::default().read_tree("k", "n", &source) else { return };
            let org = Org(Library::builder(std::sync::Arc::new(MemoryStore::new())).max_file_bytes(limit).build());
            org.write(|tx| tx.add_team("first")).await;
            org.0.import(&admin(), &package, Some(Digest::of("another plan"))).await.unwrap_err();
            let is_too_large = org.0.import(&admin(), &package, None).await.is_err();
            assert_eq!(org.revision().await, if is_too_large || package.is_void() { 1 } else { 2 });
        });
    }
}
