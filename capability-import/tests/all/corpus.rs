//! Real repositories, from `../shared/corpus`.

use capability_import::Importer;
use capability_rail::Kind;
use serde_json::Value;

use crate::support::*;

#[tokio::test]
#[ignore = "needs ../shared"]
async fn shared_real_repositories_give_the_expected_counts() {
    let corpus = shared("corpus");
    let expected: Value =
        serde_json::from_slice(&std::fs::read(corpus.join("expected.json")).unwrap()).unwrap();
    for (name, expected) in expected["repositories"].as_object().unwrap() {
        let read = |strict| {
            Importer::default()
                .allow_folders()
                .strict(strict)
                .read(corpus.join(name).to_str().unwrap())
                .unwrap()
        };
        let (package, strict, org) = (read(false), read(true), Org::new());
        let plan = org.import(&package).await;
        let count = |kind| {
            plan.plugins.iter().flat_map(|it| &it.objects).filter(|it| it.kind == kind).count()
        };
        let strict_drafts = strict.plugins.iter().flat_map(|it| &it.drafts);
        for (key, found) in [
            // The counts do not call a bare repository a plugin.
            ("plugins", plan.plugins.iter().filter(|it| it.format != "skills").count()),
            ("skills", count(Kind::Skill)),
            ("skills_strict", strict_drafts.filter(|it| it.kind() == Kind::Skill).count()),
            ("commands", count(Kind::Command)),
            ("agents", count(Kind::Agent)),
            ("marketplace_external", plan.external.len()),
        ] {
            assert_eq!(expected[key], found, "{key} of {name}");
        }
        for path in expected["skill_md_unclaimed"].as_array().unwrap() {
            assert!(
                plan.diagnostics.iter().any(|it| *path == it.path),
                "{path} of {name} is not reported"
            );
        }
        org.import(&package).await;
        assert_eq!(org.revision().await, 1, "{name}");
    }
}
