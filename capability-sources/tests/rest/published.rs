//! Two published documents from `../shared/openapi`. Calls go to a service in process.

use super::*;

#[tokio::test]
#[ignore = "needs ../shared"]
async fn shared_openapi_documents_are_read_whole_and_run() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/openapi");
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
        for name in api.operations().iter().map(|operation| operation.name()) {
            assert_eq!(rail.search(&ada(), name).await.unwrap().matches[0].name, name);
            // Only a schema that compiled can refuse this.
            let refused = execute(&rail, json!({"name": name, "query": {"madeUp": 1}})).await;
            assert_eq!(refused["error"], "invalid_capability_arguments", "{name}");
            assert!(!refused["argumentsSchema"].to_string().contains("#/components/"), "{name}");
        }
    }
}
