//! The source itself: who sees which operation, and how a call is made.

use std::fmt;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use bytes::Bytes;
use capability_rail::search::Collection;
use capability_rail::{
    CapabilityAudience, Description, Effect, ExecuteRequest, Execution, Failure, FailureCode,
    HostManifest, Match, Offer, Principal, SearchType, Source, View,
};
use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, Request, Response};
use http_body::Body;
use http_body_util::Full;
use tokio::sync::Semaphore;
use tower::{BoxError, Service};

use super::arguments::Signature;
use super::backend::Backend;
use super::limits::RestLimits;
use super::openapi::{Audience, OpenApi, RestOperation};
use super::{body, listing, target};

type Filter = dyn Fn(&Principal, &RestOperation) -> bool + Send + Sync;
type Headers = dyn Fn(&Principal) -> HeaderMap + Send + Sync;

/// A [`Source`] with one capability for each operation of an API, named by its `operationId`.
/// It is the host plugin `api`, unless it is [added](capability_rail::HostPlugin::source) to another.
///
/// ```
/// use capability_sources::{Audience, OpenApi, RestCatalog};
///
/// let api = OpenApi::parse(
///     "{\"openapi\": \"3.1.0\", \"paths\": {\"/rooms\": {\"get\": {}, \"delete\": {}}}}",
/// )?;
/// assert_eq!(api.operations()[1].name(), "get_rooms");
/// let source = RestCatalog::remote(api, "https://rooms.example/v1")?
///     .audience(|operation| {
///         if operation.is_read_only() { Audience::Members } else { Audience::Admins }
///     });
/// # Ok::<(), capability_sources::RestError>(())
/// ```
pub struct RestCatalog {
    api: Arc<OpenApi>,
    collection: Collection,
    /// What the document or the host states. This and `signatures` are in the order of the operations.
    audiences: Vec<Option<Audience>>,
    signatures: Vec<OnceLock<Signature>>,
    filter: Box<Filter>,
    headers: Box<Headers>,
    backend: Backend,
    limits: RestLimits,
    calls: Semaphore,
}

impl RestCatalog {
    /// The host plugin `api` of a remote catalog, for
    /// [`Library::declare_host_plugin`](capability_rail::Library::declare_host_plugin) in a process
    /// that administers it without serving it.
    pub fn remote_manifest() -> HostManifest {
        let mut manifest = HostManifest::new("api", capability_rail::Audience::Admins);
        manifest.calls_out = true;
        manifest
    }

    /// Calls the API at `base_url`, which takes the place of the document's `servers`. Requests and
    /// redirects go to that origin alone, at whatever address it has.
    ///
    /// The API sees the host's credential and not the caller, so an operation is for admins until
    /// a grant on `host:api`, `x-capability-audience` or [`audience`](Self::audience) opens it. The kill switch hides them
    /// all.
    ///
    /// # Errors
    ///
    /// [`RestError::InvalidBaseUrl`](super::RestError::InvalidBaseUrl).
    #[cfg(feature = "rest")]
    pub fn remote(api: OpenApi, base_url: &str) -> Result<Self, super::RestError> {
        Ok(Self::new(
            api.closed_by_default(),
            Backend::Remote(super::remote::Remote::new(base_url)?),
        ))
    }

    /// Calls the host's own service, such as an axum `Router`, below the path of the document's
    /// first server. Each request has the caller's [`Principal`] among its extensions.
    pub fn in_process<S, B>(api: OpenApi, service: S) -> Self
    where
        S: Service<Request<Full<Bytes>>, Response = Response<B>> + Clone + Send + Sync + 'static,
        S::Error: Into<BoxError>,
        S::Future: Send + 'static,
        B: Body<Data = Bytes> + Send + 'static,
        B::Error: Into<BoxError>,
    {
        let backend = Backend::in_process(api.base_path(), service);
        Self::new(api, backend)
    }

    fn new(api: OpenApi, backend: Backend) -> Self {
        let operations = api.operations();
        let limits = RestLimits::default();
        Self {
            collection: operations
                .iter()
                .map(|operation| listing::document(&api, operation))
                .collect(),
            audiences: operations.iter().map(|operation| operation.audience).collect(),
            signatures: operations.iter().map(|_| OnceLock::new()).collect(),
            filter: Box::new(|_, _| true),
            headers: Box::new(|_| HeaderMap::new()),
            calls: Semaphore::new(limits.max_concurrent_calls),
            api: api.into(),
            backend,
            limits,
        }
    }

    /// Decides who is offered each operation, in place of [`RestOperation::audience`].
    #[must_use]
    pub fn audience(self, decide: impl Fn(&RestOperation) -> Audience) -> Self {
        Self { audiences: self.api.operations().iter().map(decide).map(Some).collect(), ..self }
    }

    /// Narrows each audience further, on every request: by organization or team, say.
    #[must_use]
    pub fn filter(
        self,
        admits: impl Fn(&Principal, &RestOperation) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { filter: Box::new(admits), ..self }
    }

    /// Adds headers to each call, such as the API's credential. Agents can set none.
    #[must_use]
    pub fn headers(self, of: impl Fn(&Principal) -> HeaderMap + Send + Sync + 'static) -> Self {
        Self { headers: Box::new(of), ..self }
    }

    /// Replaces the limits on calls.
    #[must_use]
    pub fn limits(self, limits: RestLimits) -> Self {
        let calls = Semaphore::new(limits.max_concurrent_calls.min(Semaphore::MAX_PERMITS));
        Self { limits, calls, ..self }
    }

    /// The index of an operation that this caller may see.
    fn visible(&self, view: &View, name: &str) -> Option<usize> {
        let principal = view.principal();
        let index = self.api.position(name)?;
        let is_offered = match self.audiences[index] {
            Some(Audience::Members) => true,
            Some(Audience::Admins) => principal.admin,
            Some(Audience::Nobody) => false,
            // The rail checks the grant too, but not if a source that wraps this one has no manifest.
            None => principal.admin || !self.backend.is_remote() || is_granted(view, name),
        };
        (is_offered && (self.filter)(principal, &self.api.operations()[index])).then_some(index)
    }

    fn audience_of(&self, index: usize) -> Audience {
        self.audiences[index].unwrap_or(self.api.operations()[index].audience())
    }

    fn find(&self, view: &View, name: &str) -> Result<usize, Failure> {
        let found = self.visible(view, name).filter(|_| !self.is_stopped(view));
        found.ok_or_else(Failure::unknown_capability)
    }

    /// The kill switch stops what would leave this process.
    fn is_stopped(&self, view: &View) -> bool {
        self.backend.is_remote() && !view.catalog().is_switched_on()
    }

    fn request(
        &self,
        principal: &Principal,
        operation: &RestOperation,
        body: Option<(HeaderValue, String)>,
    ) -> Request<Bytes> {
        let mut request = Request::new(Bytes::new());
        *request.method_mut() = operation.method.clone();
        request.extensions_mut().insert(principal.clone());
        let mut headers = (self.headers)(principal);
        headers.values_mut().for_each(|value| value.set_sensitive(true));
        headers.entry(ACCEPT).or_insert(HeaderValue::from_static("application/json, */*;q=0.5"));
        if let Some((content_type, text)) = body {
            headers.insert(CONTENT_TYPE, content_type);
            *request.body_mut() = text.into();
        }
        // Some servers answer 411 to a POST that does not say that it is empty.
        if !request.body().is_empty() || !operation.method.is_safe() {
            headers.insert(CONTENT_LENGTH, request.body().len().into());
        }
        *request.headers_mut() = headers;
        request
    }
}

#[async_trait]
impl Source for RestCatalog {
    fn prefix(&self) -> Option<&str> {
        None
    }

    async fn offer(&self, view: &View, search_type: SearchType) -> Result<Offer, Failure> {
        let admin_only = match search_type {
            _ if self.is_stopped(view) => return Ok(Offer::default()),
            SearchType::All | SearchType::Api => false,
            SearchType::Admin => true,
            _ => return Ok(Offer::default()),
        };
        let selection = self.collection.select(|name| {
            self.visible(view, name)
                .is_some_and(|index| !admin_only || self.audience_of(index) == Audience::Admins)
        });
        let api = Arc::clone(&self.api);
        Ok(Offer::default().with(selection, move |name: &str| {
            Some(listing::to_match(
                &api,
                &api.operations()[api.position(name)?],
                listing::SCHEMA_BYTES,
            ))
        }))
    }

    fn manifest(&self) -> Option<HostManifest> {
        let capabilities =
            self.api.operations().iter().zip(&self.audiences).filter_map(|(operation, stated)| {
                let audience = match stated {
                    None => CapabilityAudience::SameAsPlugin,
                    Some(Audience::Members) => CapabilityAudience::Everyone,
                    Some(Audience::Admins) => CapabilityAudience::OnlyAdmins,
                    Some(Audience::Nobody) => return None,
                };
                Some((operation.name().to_owned(), audience))
            });
        let mut manifest = Self::remote_manifest().with_capabilities(capabilities);
        manifest.description = self.api.title().to_owned();
        if !self.backend.is_remote() {
            (manifest.audience, manifest.calls_out) = (capability_rail::Audience::Everyone, false);
        }
        Some(manifest)
    }

    async fn describe(&self, view: &View, name: &str) -> Result<Match, Failure> {
        let operation = &self.api.operations()[self.find(view, name)?];
        Ok(listing::to_match(&self.api, operation, self.limits.max_document_bytes))
    }

    async fn resolve(&self, view: &View, name: &str) -> Result<Description, Failure> {
        let operation = &self.api.operations()[self.find(view, name)?];
        let effect = match operation.method {
            _ if operation.is_read_only() => Effect::ReadOnly,
            Method::DELETE => Effect::Destructive,
            _ => Effect::Writing,
        };
        Ok(Description::new(operation.method().to_owned(), effect))
    }

    async fn execute(&self, view: &View, request: &ExecuteRequest) -> Result<Execution, Failure> {
        let principal = view.principal();
        let index = self.find(view, &request.name)?;
        let operation = &self.api.operations()[index];
        let signature = self.signatures[index].get_or_init(|| Signature::of(&self.api, operation));
        let arguments = signature.accept(request)?;
        let target = target::of(operation, &arguments).map_err(|why| signature.refuse(&why))?;
        let body = operation.body.as_ref().zip(arguments.body.as_ref());
        let body = body.map(|(declared, value)| body::encode(declared, value));
        let call = self.request(principal, operation, body);

        let RestLimits { timeout, max_response_bytes, max_concurrent_calls, .. } = self.limits;
        let _permit = self.calls.try_acquire().map_err(|_| {
            let message =
                format!("The limit of {max_concurrent_calls} API calls at once is reached.");
            Failure::new(FailureCode::PolicyBlocked, message)
                .with_hint("Nothing was run. Try again shortly.")
        })?;
        let response = self.backend.send(&target, call, max_response_bytes);
        let response = tokio::time::timeout(timeout, response).await.map_err(|_| {
            let message = format!("The API did not answer within the limit of {timeout:?}.");
            Failure::new(FailureCode::CapabilityTimeout, message)
        })?;
        response.map(body::present)
    }
}

/// Whether a plugin that holds this remote operation is granted, and not just any open plugin.
fn is_granted(view: &View, operation: &str) -> bool {
    let catalog = view.catalog();
    catalog.host_plugins().any(|plugin| {
        plugin.capabilities.contains_key(operation)
            && plugin.obeys_kill_switch(operation)
            && catalog.shows_host_capability(view.principal(), &plugin.name, operation)
    })
}

impl fmt::Debug for RestCatalog {
    /// The base URL and the headers may hold secrets.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RestCatalog").field("api", &self.api).finish_non_exhaustive()
    }
}
