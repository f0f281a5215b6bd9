//! Two published documents, when `../shared/openapi` is there. Calls go to a service in process.

use std::io::Write;

use super::*;

#[tokio::test]
async fn published_documents_are_read_whole_and_run() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/openapi");
    if !folder.is_dir() {
        // Written past the test harness, which hides what a passing test prints.
        let note = b"NOT RUN: published OpenAPI documents, as ../shared/openapi is absent\n";
        return std::io::stderr().write_all(note).unwrap();
    }
    let album = json!({"name": "get-an-album", "path": {"id": "x1"}, "query": {"market": "NO"}});
    let keywords = json!({"name": "GET_movie-movie_id-keywords", "path": {"movie_id": "550"}});
    for (file, count, call, line) in [
        ("spotify_oas.json", 40, album, "GET /v1/albums/x1?market=NO"),
        ("tmdb_oas.json", 54, keywords, "GET /3/movie/550/keywords"),
    ] {
        let api = OpenApi::parse(&std::fs::read_to_string(folder.join(file)).unwrap()).unwrap();
        assert_eq!((api.operations().len(), api.warnings()), (count, &[][..]));
        let rail = rail(RestCatalog::in_process(api.clone(), echo()));
        assert_eq!(execute(&rail, call).await["body"]["line"], line);
        for name in api.operations().iter().map(|it| it.name()) {
            assert_eq!(rail.search(&ada(), name).await.unwrap().matches[0].name, name);
            // Only a schema that compiled can refuse this.
            let refused = execute(&rail, json!({"name": name, "query": {"madeUp": 1}})).await;
            assert_eq!(refused["error"], "invalid_capability_arguments", "{name}");
            assert!(!refused["argumentsSchema"].to_string().contains("#/components/"), "{name}");
        }
    }
}
