use std::time::Duration;

use capability_embed::{DEFAULT_MODEL, Hub};
use capability_rail::store::MemoryStore;
use capability_rail::{Caller, Draft, Embedder, Library, Rail};

/// Downloads the model on its first run.
#[tokio::test]
async fn the_default_model_matches_its_reference_and_finds_by_meaning() {
    let model = Hub::new(env!("CARGO_TARGET_TMPDIR")).open(DEFAULT_MODEL).await.unwrap();

    // The start of the unit vector from onnxruntime and Python's tokenizers, with mean pooling.
    let reference = [-0.05001, -0.02147, 0.08798, 0.01432, 0.02902, 0.02717];
    let vector = model.embed_query("Résumé 周报").await.unwrap();
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    assert_eq!(vector.len(), 384);
    for (value, expected) in vector.iter().zip(reference) {
        assert!((value / length - expected).abs() < 1e-3, "{:?}", &vector[..4]);
    }

    let (library, admin) = (Library::new(MemoryStore::new()), Caller::operator("acme"));
    let skills = [("time-off", "Request vacation"), ("deploy", "Ship a service")];
    library
        .write(&admin, |tx| {
            let plugin = tx.add_plugin("tools", "")?;
            skills.iter().try_for_each(|(name, description)| {
                let text = format!("---\nname: {name}\ndescription: {description}\n---\n");
                tx.publish(&plugin, &Draft::skill(&text)).map(drop)
            })
        })
        .await
        .unwrap();
    assert!(Rail::new(library.clone()).search(&admin, "holiday").await.unwrap().matches.is_empty());

    let rail =
        Rail::builder(library).embedder(model).embedder_deadline(Duration::from_secs(300)).build();
    assert_eq!(rail.embed(&admin, |_| ()).await.unwrap().done, 2);
    let found = rail.search(&admin, "holiday").await.unwrap();
    assert_eq!(found.matches[0].title.as_deref(), Some("time-off"));
}
