//! Any document is refused or served: each operation can be found and called.

#![no_main]

use capability_fuzz::{admin, block_on, echo_catalog};
use capability_rail::store::MemoryStore;
use capability_rail::{ExecuteRequest, FailureCode, Library, Rail};
use capability_sources::{Audience, OpenApi};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(api) = OpenApi::parse(text) else { return };
    let catalog = echo_catalog(api.clone()).audience(|_| Audience::Members);
    let rail = Rail::builder(Library::new(MemoryStore::new())).source(catalog).build();
    for name in api.operations().iter().take(4).map(|it| it.name()) {
        let found = block_on(rail.search(&admin(), name)).unwrap_or_default();
        let mut request = ExecuteRequest::new(name).body(json!({"title": ["a", {"b": 1}]}));
        let parameters = found.matches.iter().take(1).flat_map(|it| &it.path_params);
        request.path = parameters.map(|name| (name.clone(), json!("1"))).collect();
        let failure = block_on(rail.execute(&admin(), request)).err();
        assert_ne!(failure.map(|it| it.code), Some(FailureCode::UnknownCapability));
    }
});
