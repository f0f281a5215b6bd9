//! What is too large or too deep is refused by name, and its siblings stay.

use capability_import::{ImportError, Importer, Limits};

use crate::support::*;

#[test]
fn an_entry_point_may_have_one_mebibyte() {
    let sized = |name, bytes: usize| {
        skill_with(name, "", &"x".repeat(bytes - skill_with(name, "", "").len()))
    };
    let package =
        read(&[("a/SKILL.md", &sized("a", 1 << 20)), ("b/SKILL.md", &sized("b", (1 << 20) + 1))]);
    assert_eq!(titles(&package), ["test/a"]);
    assert_eq!(notes(&package.diagnostics), ["skipped limit_exceeded b/SKILL.md"]);
    assert!(package.diagnostics[0].message.contains("1 MiB"));
}

#[test]
fn a_skill_has_limits_on_its_files_and_a_source_on_all() {
    let (a, b, long) = (skill("a"), skill("b"), "x".repeat(500));
    let files = [("a/SKILL.md", &*a), ("a/1", &long), ("a/2", ""), ("b/SKILL.md", &b)];
    let within = |change: fn(&mut Limits)| {
        let mut limits = Limits::default();
        change(&mut limits);
        Importer::default().with_files(true).limits(limits).read_tree("k", "p", &upload(&files))
    };
    for package in
        [within(|it| it.skill_files = 2), within(|it| it.skill_bytes = 400)].map(Result::unwrap)
    {
        assert_eq!(titles(&package), ["p/a", "p/b"]);
        let files = package.plugins[0].drafts[0].file_list();
        assert_eq!((&*files.stored[0].path, files.omitted), ("a/2", vec!["a/1".into()]));
        assert_eq!(notes(&package.diagnostics), ["skipped limit_exceeded a/SKILL.md"]);
    }
    for refusal in [within(|it| it.source_files = 3), within(|it| it.source_bytes = 400)] {
        let refusal = refusal.unwrap_err();
        assert!(matches!(refusal, ImportError::LimitExceeded { .. }));
        assert_eq!((refusal.code(), refusal.status()), ("limit_exceeded", 413));
        assert!(!refusal.to_string().contains("--"), "{refusal}");
    }
}

#[test]
fn nesting_and_aliases_are_bounded() {
    let nested = "[".repeat(10_000) + &"]".repeat(10_000);
    let doubling: String =
        (1..40).map(|n| format!("k{n}: &k{n} [*k{0}, *k{0}]\n", n - 1)).collect();
    let package = read(&[
        ("deep/SKILL.md", &skill_with("deep", &format!("metadata: {nested}\n"), "")),
        ("wide/SKILL.md", &skill_with("wide", &format!("k0: &k0 x\n{doubling}"), "")),
        ("fine/SKILL.md", &skill("fine")),
    ]);
    assert_eq!(titles(&package), ["test/fine"]);
    assert_eq!(
        notes(&package.diagnostics),
        ["deep", "wide"].map(|it| format!("skipped limit_exceeded {it}/SKILL.md"))
    );

    let package =
        read(&[(".claude-plugin/plugin.json", &format!(r#"{{"name": "p", "x": {nested}}}"#))]);
    assert_eq!(notes(&package.diagnostics), ["rejected limit_exceeded .claude-plugin/plugin.json"]);
}
