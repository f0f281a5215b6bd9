//! One typed function of the host, and what it is told about its call.

use std::any::{Any, type_name};
use std::fmt;
use std::sync::Arc;

use capability_core::{Failure, FailureCode, Principal};
use futures::FutureExt;
use futures::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::{Effect, View};

/// A call that is ready to run, or why its arguments do not fit.
type Start<S> = dyn Fn(Context<S>, Value) -> serde_json::Result<BoxFuture<'static, Result<Value, Failure>>>
    + Send
    + Sync;

/// An async function that agents can call. Its schema comes from the type of its arguments, and its
/// description from that type's doc comment.
#[must_use]
pub struct Function<S = ()> {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) effect: Effect,
    pub(super) schema: Value,
    pub(super) start: Box<Start<S>>,
}

impl<S: Send + Sync + 'static> Function<S> {
    /// A function that may change something. It runs to its end even if the client leaves.
    ///
    /// A result that is no JSON object reaches the agent as `{"result": ...}`.
    pub fn new<A, T, E, F>(
        name: impl Into<String>,
        handler: impl Fn(Context<S>, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        T: Serialize,
        E: Into<Failure>,
        F: Future<Output = Result<T, E>> + Send + 'static,
    {
        let mut schema = schemars::schema_for!(A);
        schema.remove("$schema");
        schema.remove("title");
        let description =
            schema.remove("description").and_then(|text| text.as_str().map(str::to_owned));
        let start = move |context, arguments| {
            let call = handler(context, serde_json::from_value(arguments)?);
            Ok(call.map(|outcome| to_object(&outcome.map_err(Into::into)?)).boxed())
        };
        Self {
            name: name.into(),
            description: description.unwrap_or_default(),
            effect: Effect::Writing,
            schema: schema.to_value(),
            start: Box::new(start),
        }
    }

    /// Replaces the description.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..self }
    }

    /// It changes nothing, so read-only callers may run it, and it is dropped if the client leaves.
    pub fn read_only(self) -> Self {
        Self { effect: Effect::ReadOnly, ..self }
    }

    /// It does something that cannot be undone, which [`ConfirmDestructive`](crate::ConfirmDestructive)
    /// asks the person about.
    pub fn destructive(self) -> Self {
        Self { effect: Effect::Destructive, ..self }
    }
}

fn to_object(result: &impl Serialize) -> Result<Value, Failure> {
    match serde_json::to_value(result) {
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(other) => Ok(json!({ "result": other })),
        Err(error) => {
            let message =
                format!("The function ran, and its result cannot be written as JSON: {error}.");
            Err(Failure::new(FailureCode::ProviderError, message))
        }
    }
}

/// What a [`Function`] knows of its call.
pub struct Context<S = ()> {
    pub(super) state: Arc<S>,
    pub(super) view: View,
    pub(super) cancellation: CancellationToken,
}

impl<S> Context<S> {
    /// The state of its plugin.
    pub fn state(&self) -> &S {
        &self.state
    }

    /// Who calls.
    pub fn principal(&self) -> &Principal {
        self.view.principal()
    }

    /// The caller's organization, as of the start of the call.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// The value of this type that the authenticator [attached](crate::Caller::with_extension).
    ///
    /// # Errors
    ///
    /// `policy_blocked` if there is none, as for a caller who signed in some other way.
    pub fn extension<T: Any>(&self) -> Result<&T, Failure> {
        self.principal().extension().ok_or_else(|| {
            tracing::warn!(
                extension = type_name::<T>(),
                "the caller lacks a value that a function needs"
            );
            Failure::new(
                FailureCode::PolicyBlocked,
                "This capability cannot be used with this kind of sign-in.",
            )
        })
    }

    /// Whether the client has left or the request's time is up, so that nobody will read the result.
    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    /// Waits until it [is cancelled](Self::is_cancelled).
    pub async fn cancelled(&self) {
        self.cancellation.cancelled().await;
    }
}

impl<S> fmt::Debug for Function<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Function").field("name", &self.name).finish_non_exhaustive()
    }
}

impl<S> fmt::Debug for Context<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("view", &self.view).finish_non_exhaustive()
    }
}
