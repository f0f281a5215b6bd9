use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::response::Redirect;
use axum::routing::get;

use super::*;

#[test]
fn judges_urls_without_contacting_them() {
    let (public, private) = (Network::public(), Network::public().allow_private());
    for url in
        ["https://127.1/", "https://2130706433/", "https://0x7f.1/", "https://[::ffff:a00:1]"]
    {
        assert_eq!(public.check(url), Err(NetworkError::PrivateAddress), "{url}");
        assert_eq!(private.check(url), Ok(()), "{url}");
    }
    assert_eq!(public.check("https://mcp.example/"), Ok(()));
    assert_eq!(public.check("http://mcp.example/"), Err(NetworkError::PlainHttp));
    assert_eq!(private.check("http://11.0.0.1/"), Err(NetworkError::PlainHttp));
    assert_eq!(private.check("http://169.254.169.254/"), Err(NetworkError::ReservedAddress));
    assert_eq!(private.check("file:///notes"), Err(NetworkError::InvalidUrl));
    assert_eq!(public.allow_host("MCP.example").check("http://mcp.example:81/"), Ok(()));
}

async fn serve(app: Router) -> u16 {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async { axum::serve(listener, app).await });
    port
}

async fn fetch(network: &Network, url: String, limit: usize) -> Result<Vec<u8>, NetworkError> {
    let response = network.request(Method::GET, url.parse().unwrap())?.send().await;
    read_bounded(response.map_err(NetworkError::of_request)?, limit).await
}

#[tokio::test]
async fn judges_a_name_by_the_address_it_resolves_to() {
    let port = serve(Router::new().route("/", get("hello"))).await;
    let refused = fetch(&Network::public(), format!("https://localhost:{port}/"), 5).await;
    assert_eq!(refused, Err(NetworkError::PrivateAddress));
    for network in [Network::public().allow_private(), Network::public().allow_host("localhost")] {
        let url = format!("http://localhost:{port}/");
        assert_eq!(fetch(&network, url.clone(), 5).await.unwrap(), b"hello");
        assert_eq!(fetch(&network, url, 4).await, Err(NetworkError::TooLarge { limit: 4 }));
    }
}

#[tokio::test]
async fn follows_redirects_only_within_the_origin() {
    static VISITS: AtomicUsize = AtomicUsize::new(0);
    let visit = async || VISITS.fetch_add(1, Ordering::SeqCst).to_string();
    let other = format!("http://127.0.0.1:{}/", serve(Router::new().fallback(visit)).await);
    let app = Router::new()
        .route("/", get("hello"))
        .route("/home", get(async || Redirect::temporary("/")))
        .route("/loop", get(async || Redirect::temporary("/loop")))
        .route("/away", get(async move || Redirect::temporary(&other)));
    let (port, network) = (serve(app).await, Network::public().allow_private());
    let at = |path| fetch(&network, format!("http://127.0.0.1:{port}/{path}"), 99);
    assert_eq!(at("home").await.unwrap(), b"hello");
    assert_eq!(at("loop").await, Err(NetworkError::Redirected));
    assert_eq!(at("away").await, Err(NetworkError::Redirected));
    assert_eq!(VISITS.load(Ordering::SeqCst), 0);
}
