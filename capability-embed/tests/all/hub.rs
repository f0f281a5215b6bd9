use std::fs;

use axum::Router;
use axum::routing::get;
use capability_embed::{Error, Hub, LocalModel};

use crate::serve;

async fn mirror() -> String {
    let routes = Router::new()
        .route("/acme/{model}/resolve/main/tokenizer.json", get(async || "{}"))
        .route("/acme/exported/resolve/main/onnx/model.onnx", get(async || "not a model"));
    serve(routes).await
}

#[tokio::test]
async fn a_downloaded_model_needs_no_hub() {
    let cache = tempfile::tempdir().unwrap();
    let hub = Hub::new(cache.path()).url(&mirror().await);
    let folder = hub.download("acme/exported").await.unwrap();
    assert_eq!(fs::read(folder.join("onnx/model.onnx")).unwrap(), b"not a model");

    let hub = hub.url(&serve(Router::new()).await);
    assert_eq!(hub.download("acme/exported").await.unwrap(), folder);
    let error = LocalModel::open(folder).await.unwrap_err();
    assert!(error.to_string().contains("tokenizer.json"), "{error}");
}

#[tokio::test]
async fn what_cannot_be_downloaded_is_refused_and_not_cached() {
    let cache = tempfile::tempdir().unwrap();
    let hub = Hub::new(cache.path()).url(&mirror().await);
    assert!(matches!(hub.download("acme/safetensors").await, Err(Error::NoWeights { .. })));
    assert!(matches!(hub.download("nobody/nothing").await, Err(Error::Download { .. })));
    for name in ["plain", "../up", "acme/..", "a/b/c", "acme/x?y", "/root"] {
        assert!(matches!(hub.download(name).await, Err(Error::InvalidName { .. })), "{name}");
    }
    let error = hub.clone().max_file_bytes(5).download("acme/exported").await.unwrap_err();
    assert!(format!("{error:?}").contains("limit of 5 bytes"), "{error:?}");
    assert!(!hub.has("acme/exported"));
}
