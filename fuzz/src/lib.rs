//! What the fuzz targets share.

use std::convert::Infallible;
use std::sync::LazyLock;

use bytes::Bytes;
use capability_rail::Caller;
use capability_sources::{OpenApi, RestCatalog};
use http_body_util::Full;
use tokio::runtime::{Builder, Runtime};

/// Runs a future on this thread, so that the fuzzer sees its coverage.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
    RUNTIME.block_on(future)
}

/// Who every target acts as.
pub fn admin() -> Caller {
    Caller::operator("fuzz")
}

/// A catalog whose API, in process, answers with the path that it was asked for.
pub fn echo_catalog(api: OpenApi) -> RestCatalog {
    let echo = async |request: http::Request<Full<Bytes>>| {
        Ok::<_, Infallible>(http::Response::new(request.uri().path().to_owned()))
    };
    RestCatalog::in_process(api, tower::service_fn(echo))
}
