//! Runs rmcp's discovery and client registration, at the addresses that the `Network` allows.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, OAuthHttpClient, OAuthHttpClientFuture,
    OAuthHttpRequest,
};

use crate::connection::error::{ConnectError, OAuthProblem};
use crate::network::{Network, NetworkError, read_bounded};

pub(super) const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
pub(super) const MAX_RESPONSE_BYTES: usize = 1 << 20;

/// The authorization server that protects an MCP server.
pub(super) struct AuthorizationServer {
    pub(super) manager: AuthorizationManager,
    pub(super) metadata: AuthorizationMetadata,
    http: Arc<DiscoveryClient>,
}

impl AuthorizationServer {
    pub(super) async fn discover(network: &Network, url: &str) -> Result<Self, ConnectError> {
        network.check(url)?;
        let http = Arc::new(DiscoveryClient { network: network.clone(), failure: OnceLock::new() });
        let manager = AuthorizationManager::new_with_oauth_http_client(url, http.clone()).await;
        let mut manager = manager.map_err(|error| http.explain(&error))?;
        let found = manager.resolve_metadata().await.map_err(|error| http.explain(&error))?;
        if !found.source.is_discovered() {
            return Err(http.explain(&AuthError::NoAuthorizationSupport));
        }
        let metadata = found.metadata;
        if !metadata.code_challenge_methods_supported.iter().flatten().any(|name| name == "S256") {
            return Err(http.explain(&AuthError::PkceUnsupported));
        }
        // A member's browser is sent here, so this check also keeps out `javascript:` URLs.
        network.check(&metadata.authorization_endpoint)?;
        network.check(&metadata.token_endpoint)?;
        manager.set_metadata(metadata.clone());
        Ok(Self { manager, metadata, http })
    }

    pub(super) fn explain(&self, error: &AuthError) -> ConnectError {
        self.http.explain(error)
    }

    /// Whether the server promises to name its issuer in every callback (RFC 9207).
    pub(super) fn names_issuer(&self) -> bool {
        let field = "authorization_response_iss_parameter_supported";
        self.metadata.additional_fields.get(field).is_some_and(|value| value == true)
    }

    pub(super) fn wants_secret_in_form(&self) -> bool {
        let methods = self.metadata.additional_fields.get("token_endpoint_auth_methods_supported");
        let methods = methods.and_then(|methods| methods.as_array());
        methods.is_some_and(|methods| methods.iter().all(|name| name != "client_secret_basic"))
    }
}

struct DiscoveryClient {
    network: Network,
    /// The first failed request, which rmcp may report only as missing metadata.
    failure: OnceLock<NetworkError>,
}

impl DiscoveryClient {
    async fn send(
        &self,
        request: http::Request<Vec<u8>>,
    ) -> Result<http::Response<Vec<u8>>, NetworkError> {
        let mut request = reqwest::Request::try_from(request).map_err(NetworkError::of_request)?;
        *request.timeout_mut() = Some(REQUEST_TIMEOUT);
        let client = self.network.client(request.method(), request.url())?;
        let response = client.execute(request).await.map_err(NetworkError::of_request)?;
        let mut answer = http::Response::new(Vec::new());
        *answer.status_mut() = response.status();
        *answer.headers_mut() = response.headers().clone();
        // A probe of the MCP endpoint may open an event stream, which never ends.
        let kind = response.headers().get(http::header::CONTENT_TYPE);
        if !kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
            *answer.body_mut() = read_bounded(response, MAX_RESPONSE_BYTES).await?;
        }
        Ok(answer)
    }

    /// rmcp's own messages hold the connection's URL, which members are not shown.
    fn explain(&self, error: &AuthError) -> ConnectError {
        ConnectError::OAuth(match (error, self.failure.get()) {
            (AuthError::PkceUnsupported, _) => OAuthProblem::NoPkce,
            (AuthError::RegistrationFailed(_), _) => OAuthProblem::RegistrationFailed,
            (
                AuthError::AuthorizationServerMismatch { .. }
                | AuthError::AuthorizationServerMissingIssuer { .. },
                _,
            ) => OAuthProblem::IssuerMismatch,
            (AuthError::ProtectedResourceMetadataInvalid { .. }, _) => {
                OAuthProblem::InvalidResourceMetadata
            }
            (_, Some(failure)) => return failure.clone().into(),
            (AuthError::NoAuthorizationSupport, _) => OAuthProblem::NoMetadata,
            _ => OAuthProblem::InvalidServerMetadata,
        })
    }
}

impl OAuthHttpClient for DiscoveryClient {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            match self.send(request.request).await {
                // Sites redirect unknown paths to a login page; discovery should try the next path.
                Err(error @ (NetworkError::Redirected | NetworkError::RedirectedToGet { .. })) => {
                    self.failure.get_or_init(|| error);
                    Ok(http::Response::builder().status(404).body(Vec::new())?)
                }
                Err(error) => Err(self.failure.get_or_init(|| error).clone().into()),
                Ok(response) => Ok(response),
            }
        })
    }
}
