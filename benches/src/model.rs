//! The embedding model that the benchmarks run.

use std::env;
use std::path::Path;

use anyhow::Result;
use capability_embed::{Hub, LocalModel};

/// Opens a folder, or else a model on the hub, which is kept in the workspace's `target` folder.
pub async fn open_model(model: &str) -> Result<LocalModel> {
    if Path::new(model).is_dir() {
        return Ok(LocalModel::open(model).await?);
    }
    let mut hub = Hub::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/models"));
    if let Ok(url) = env::var("HF_ENDPOINT") {
        hub = hub.url(&url);
    }
    Ok(hub.open(model).await?)
}
