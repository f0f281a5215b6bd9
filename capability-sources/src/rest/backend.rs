//! Where a call goes: to a base URL, or to the host's own service.

use std::pin::Pin;

use bytes::Bytes;
use capability_rail::{Failure, FailureCode};
use http::{Request, Response};
use http_body::Body;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use tower::util::BoxCloneSyncService;
use tower::{BoxError, Service, ServiceExt};
use url::Url;

use super::error::RestError;
use crate::network::{Network, NetworkError, read_bounded};

type AnyBody = http_body_util::combinators::UnsyncBoxBody<Bytes, BoxError>;

pub(super) enum Backend {
    Remote {
        base: Url,
        network: Network,
    },
    InProcess {
        base_path: String,
        service: BoxCloneSyncService<Request<Full<Bytes>>, Response<AnyBody>, BoxError>,
    },
}

impl Backend {
    /// The host wrote this URL itself, so its origin is allowed even at a private address.
    pub(super) fn remote(base: &str) -> Result<Self, RestError> {
        let base: Url = base.trim().parse().map_err(|_| RestError::InvalidBaseUrl)?;
        let network = Network::public().allow_host(base.host_str().unwrap_or_default());
        network.check(base.as_str()).map_err(|_| RestError::InvalidBaseUrl)?;
        Ok(Self::Remote { base, network })
    }

    pub(super) fn in_process<S, B>(base_path: String, service: S) -> Self
    where
        S: Service<Request<Full<Bytes>>, Response = Response<B>> + Clone + Send + Sync + 'static,
        S::Error: Into<BoxError>,
        S::Future: Send + 'static,
        B: Body<Data = Bytes> + Send + 'static,
        B::Error: Into<BoxError>,
    {
        let erase =
            |response: Response<B>| response.map(|body| body.map_err(Into::into).boxed_unsync());
        let service = BoxCloneSyncService::new(service.map_response(erase).map_err(Into::into));
        Self::InProcess { base_path, service }
    }

    /// `target` is the encoded path and query, below the base.
    pub(super) async fn send(
        &self,
        target: &str,
        mut request: Request<Bytes>,
        limit: usize,
    ) -> Result<Response<Vec<u8>>, Failure> {
        match self {
            Self::Remote { base, network } => {
                fetch(network, join_url(base, target), request, limit).await.map_err(failure)
            }
            Self::InProcess { base_path, service } => {
                *request.uri_mut() = format!("{base_path}{target}").parse().map_err(|cause| {
                    let message = format!("The parameters do not make a URL: {cause}.");
                    Failure::new(FailureCode::InvalidCapabilityArguments, message)
                })?;
                let service_failed = |error: BoxError| {
                    if error.is::<LengthLimitError>() {
                        return failure(NetworkError::TooLarge { limit });
                    }
                    tracing::warn!(%error, "the host's service failed");
                    Failure::new(FailureCode::ProviderError, "The API failed while it answered.")
                };
                let call = boxed(service.clone().oneshot(request.map(Full::new)));
                let (head, body) = call.await.map_err(service_failed)?.into_parts();
                let body =
                    boxed(Limited::new(body, limit).collect()).await.map_err(service_failed)?;
                Ok(Response::from_parts(head, body.to_bytes().into()))
            }
        }
    }
}

/// Inside an async function, the compiler cannot prove a future `Send` if its type has a bound on
/// [`BoxError`].
fn boxed<T>(
    future: impl Future<Output = T> + Send + 'static,
) -> Pin<Box<dyn Future<Output = T> + Send>> {
    Box::pin(future)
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
        NetworkError::TooLarge { .. } => Failure::new(FailureCode::PolicyBlocked, message)
            .with_hint(
                "The operation ran. If it only reads, ask for a smaller page or fewer fields.",
            ),
        NetworkError::Interrupted(_)
        | NetworkError::Redirected
        | NetworkError::RedirectedToGet { .. } => {
            Failure::new(FailureCode::ConnectionFailed, message)
                .with_hint("It may have run. Check its effect before executing it again.")
        }
        _ => Failure::new(FailureCode::ConnectionFailed, message),
    }
}
