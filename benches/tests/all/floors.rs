//! Fails when ranking gets worse. Raise a floor when it gets better.

use std::path::Path;

use capability_benches::quality::{self, LabelledSet};
use capability_rail::store::MemoryStore;
use capability_rail::{Library, Rail};

/// nDCG@10 without a model.
const FLOORS: [(&str, f64); 5] = [
    ("workplace", 0.677),
    ("azure-mcp", 0.903),
    ("dotnet-skills", 0.906),
    ("metatool", 0.57),
    ("restbench", 0.57),
];

async fn check(folder: &Path) {
    for set in LabelledSet::read_all(folder).unwrap() {
        let rail = Rail::new(Library::new(MemoryStore::new()));
        let row_of = quality::load(&rail, &set).await.unwrap();
        let ndcg = quality::of_rail(&rail, &set, &row_of).await.unwrap().ndcg;
        let floor = match FLOORS.iter().find(|(name, _)| *name == set.name) {
            Some((_, floor)) => *floor,
            None => quality::of_openwork(&set).ndcg,
        };
        assert!(ndcg >= floor, "nDCG@10 on {} fell to {ndcg:.4}, below {floor}", set.name);
    }
}

#[tokio::test]
async fn quality_holds_on_the_own_set() {
    check(&LabelledSet::own_folder()).await;
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn shared_quality_holds_on_the_public_sets() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/retrieval");
    assert!(folder.is_dir(), "../shared/retrieval is absent");
    check(&folder).await;
}
