//! Where a call goes: to a base URL, or to the host's own service.

use std::pin::Pin;

use bytes::Bytes;
use capability_rail::{Failure, FailureCode};
use http::{Request, Response};
use http_body::Body;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use tower::util::BoxCloneSyncService;
use tower::{BoxError, Service, ServiceExt};

use super::error::too_large;
#[cfg(feature = "rest")]
use super::remote::Remote;

type AnyBody = http_body_util::combinators::UnsyncBoxBody<Bytes, BoxError>;

pub(super) enum Backend {
    #[cfg(feature = "rest")]
    Remote(Remote),
    InProcess {
        base_path: String,
        service: BoxCloneSyncService<Request<Full<Bytes>>, Response<AnyBody>, BoxError>,
    },
}

impl Backend {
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

    pub(super) fn is_remote(&self) -> bool {
        !matches!(self, Self::InProcess { .. })
    }

    /// `target` is the encoded path and query, below the base.
    pub(super) async fn send(
        &self,
        target: &str,
        mut request: Request<Bytes>,
        limit: usize,
    ) -> Result<Response<Vec<u8>>, Failure> {
        match self {
            #[cfg(feature = "rest")]
            Self::Remote(remote) => remote.send(target, request, limit).await,
            Self::InProcess { base_path, service } => {
                *request.uri_mut() = format!("{base_path}{target}").parse().map_err(|cause| {
                    let message = format!("The parameters do not make a URL: {cause}.");
                    Failure::new(FailureCode::InvalidCapabilityArguments, message)
                })?;
                let service_failed = |error: BoxError| {
                    if error.is::<LengthLimitError>() {
                        return too_large(limit);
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
