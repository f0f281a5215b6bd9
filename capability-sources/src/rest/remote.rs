//! Calls to an API at a base URL.

use bytes::Bytes;
use capability_rail::{Failure, FailureCode};
use http::{Request, Response};
use url::Url;

use super::error::{RestError, too_large};
use crate::network::{Network, NetworkError, read_bounded};

pub(super) struct Remote {
    base: Url,
    network: Network,
}

impl Remote {
    /// The host wrote this URL itself, so its origin is allowed even at a private address.
    pub(super) fn new(base: &str) -> Result<Self, RestError> {
        let base: Url = base.trim().parse().map_err(|_| RestError::InvalidBaseUrl)?;
        let network = Network::public().allow_host(base.host_str().unwrap_or_default());
        network.check(base.as_str()).map_err(|_| RestError::InvalidBaseUrl)?;
        Ok(Self { base, network })
    }

    pub(super) async fn send(
        &self,
        target: &str,
        request: Request<Bytes>,
        limit: usize,
    ) -> Result<Response<Vec<u8>>, Failure> {
        fetch(&self.network, join_url(&self.base, target), request, limit).await.map_err(failure)
    }
}

/// Keeps the base's own query, which may hold the API's key.
fn join_url(base: &Url, target: &str) -> Url {
    let (path, query) =
        target.split_once('?').map_or((target, None), |(path, query)| (path, Some(query)));
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path().trim_end_matches('/')));
    let queries: Vec<_> = base.query().into_iter().chain(query).collect();
    url.set_query(Some(queries.join("&")).filter(|query| !query.is_empty()).as_deref());
    url
}

async fn fetch(
    network: &Network,
    url: Url,
    request: Request<Bytes>,
    limit: usize,
) -> Result<Response<Vec<u8>>, NetworkError> {
    let (head, body) = request.into_parts();
    let call = network.request(head.method, url)?.headers(head.headers).body(body);
    let mut received = call.send().await.map_err(NetworkError::of_request)?;
    let mut response = Response::new(Vec::new());
    *response.status_mut() = received.status();
    *response.headers_mut() = std::mem::take(received.headers_mut());
    *response.body_mut() = read_bounded(received, limit).await?;
    Ok(response)
}

fn failure(error: NetworkError) -> Failure {
    let message = format!("The API call failed: {error}.");
    match error {
        NetworkError::TooLarge { limit } => too_large(limit),
        NetworkError::Interrupted(_)
        | NetworkError::Redirected
        | NetworkError::RedirectedToGet { .. } => {
            Failure::new(FailureCode::ConnectionFailed, message)
                .with_hint("It may have run. Check its effect before executing it again.")
        }
        _ => Failure::new(FailureCode::ConnectionFailed, message),
    }
}
