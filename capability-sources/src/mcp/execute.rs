//! Runs one tool: checks the caller and the arguments, waits for a turn, and calls once.

use std::sync::Arc;

use capability_rail::{
    Description, Effect, ExecuteRequest, Execution, Failure, FailureCode, Name, Principal, View,
};
use serde_json::{Map, Value};
use tokio::time::timeout;

use super::Shared;
use super::cache::{Slot, Tool};
use super::secrets::{Credential, Holder};
use super::standing::{Standing, reached};
use super::status::{Report, STATUS_TOOL};
use super::upstream::Fault;
use crate::NetworkError;

const INVALID_PARAMS: i32 = -32602;

/// What a name stands for, for one caller.
enum Resolved {
    Status(Standing),
    Tool(Call),
}

struct Call {
    name: String,
    tool: Arc<Tool>,
    holder: Holder,
    credential: Option<Credential>,
    slot: Arc<Slot>,
}

impl Shared {
    pub(super) async fn resolve(
        self: &Arc<Self>,
        view: &View,
        name: &str,
    ) -> Result<Description, Failure> {
        Ok(match self.look_up(view, &ExecuteRequest::new(name)).await? {
            Resolved::Status(_) => Description::new("connection_status", Effect::ReadOnly),
            Resolved::Tool(call) if call.holder.connection.tools.read_only.contains(&call.name) => {
                Description::new("MCP", Effect::ReadOnly)
            }
            Resolved::Tool(_) => Description::new("MCP", Effect::Writing),
        })
    }

    pub(super) async fn execute(
        self: &Arc<Self>,
        view: &View,
        request: &ExecuteRequest,
    ) -> Result<Execution, Failure> {
        let who = view.principal();
        match self.look_up(view, request).await? {
            Resolved::Tool(call) => self.call(who, call, request).await,
            Resolved::Status(standing) => {
                let connection = &standing.holder.connection;
                let report = match self.sight(&standing).await.trouble {
                    Some(trouble) => self.report(who, connection, &trouble),
                    None => Report::available(connection),
                };
                Ok(Execution::Json(report.to_json(connection)))
            }
        }
    }

    async fn look_up(
        self: &Arc<Self>,
        view: &View,
        request: &ExecuteRequest,
    ) -> Result<Resolved, Failure> {
        let Ok(Name::Tool(id, name)) = request.name.parse() else {
            return Err(Failure::unknown_capability());
        };
        let connection = reached(view, &id).ok_or_else(Failure::unknown_capability)?;
        let standing = self.standing(view, connection).await?;
        if name == STATUS_TOOL {
            return Ok(Resolved::Status(standing));
        }
        let refuse = |trouble| self.report(view.principal(), connection, &trouble).into_failure();
        let (holder, credential) = (standing.holder, standing.credential.map_err(refuse)?);
        let slot = self.slot(&holder, credential.as_ref());

        // The policy comes after the connection's state, so a blocked tool fails as a made-up one.
        let tool = self.find(&holder, &slot, credential.as_ref(), &name, request).await;
        let tool = tool.map_err(|fault| refuse(fault.into()))?;
        let tool = tool.ok_or_else(Failure::unknown_capability)?;
        Ok(Resolved::Tool(Call { name, tool, holder, credential, slot }))
    }

    async fn call(
        self: &Arc<Self>,
        who: &Principal,
        Call { name, tool, holder, credential, slot }: Call,
        request: &ExecuteRequest,
    ) -> Result<Execution, Failure> {
        let connection = &holder.connection;
        let arguments = arguments(&tool, request)?;

        let Ok(_turn) = timeout(self.limits.queue_timeout, slot.turns.acquire()).await else {
            let (name, limit) = (&connection.name, self.limits.max_concurrent_calls);
            let message = format!("Connection {name:?} is at its limit of {limit} calls at once.");
            return Err(Failure::new(FailureCode::PolicyBlocked, message)
                .with_hint("Nothing was run. Try again shortly."));
        };
        let call = self.with_session(&slot, credential.as_ref(), |session| {
            let (name, arguments) = (&name, arguments.clone());
            async move { session.call(name, arguments).await }
        });
        let deadline = self.limits.call_timeout;
        let result = timeout(deadline, call).await.unwrap_or(Err(Fault::Timeout(deadline)));
        let outcome = if result.is_ok() { "ok" } else { "failed" };
        metrics::counter!("capability_upstream_calls_total", "outcome" => outcome).increment(1);
        result.map(Execution::Upstream).map_err(|fault| {
            slot.note_failed_call(&fault);
            self.failure(who, &holder, &tool, fault)
        })
    }

    /// Reads the list again first if it failed, or if the caller seems to have seen a newer one,
    /// as they may have on another replica.
    async fn find(
        self: &Arc<Self>,
        holder: &Holder,
        slot: &Arc<Slot>,
        credential: Option<&Credential>,
        name: &str,
        request: &ExecuteRequest,
    ) -> Result<Option<Arc<Tool>>, Fault> {
        let admitted = holder.connection.tools.admits(name);
        let mut state = slot.state();
        let is_as_seen =
            |tool: &Arc<Tool>| request.schema_digest.is_none_or(|it| it == tool.digest);
        let known = admitted && state.tools.get(name).is_some_and(is_as_seen);
        let recent = state.read_at.is_some_and(|at| at.elapsed() < self.limits.retry_after);
        let must_read = match &state.fault {
            None => state.read_at.is_none() || slot.has_changed() || !(known || recent),
            // Each attempt may spend a refresh token.
            Some(Fault::Unauthorized) => !recent,
            Some(_) => true,
        };
        if must_read || slot.is_due(&self.limits) {
            self.read_tools(slot, credential);
        }
        if must_read {
            state = slot.next_reading().await;
        }
        state.fault.map_or(Ok(state.tools.get(name).filter(|_| admitted).cloned()), Err)
    }

    fn failure(&self, who: &Principal, holder: &Holder, tool: &Tool, fault: Fault) -> Failure {
        let message =
            format!("The call to connection {:?} failed: {fault}.", holder.connection.name);
        match fault {
            Fault::Timeout(_) => Failure::new(FailureCode::CapabilityTimeout, message),
            Fault::Rpc { code: INVALID_PARAMS, .. } => invalid(tool, message),
            Fault::Rpc { .. }
            | Fault::Status(_)
            | Fault::Protocol
            | Fault::Network(NetworkError::TooLarge { .. }) => {
                Failure::new(FailureCode::ProviderError, message)
            }
            Fault::Closed
            | Fault::Network(NetworkError::Interrupted(_) | NetworkError::RedirectedToGet { .. }) => {
                Failure::new(FailureCode::ConnectionFailed, message)
                    .with_hint("It may have run. Check its effect before executing it again.")
            }
            Fault::Store => Failure::new(FailureCode::StoreUnavailable, message),
            fault => self.report(who, &holder.connection, &fault.into()).into_failure(),
        }
    }
}

fn arguments(tool: &Tool, request: &ExecuteRequest) -> Result<Map<String, Value>, Failure> {
    if request.schema_digest.is_some_and(|seen| seen != tool.digest) {
        let message = "The schemaDigest is stale: the tool's schema has changed. Nothing was run.";
        return Err(invalid(tool, message.into()));
    }
    if !(request.path.is_empty() && request.query.is_empty()) {
        return Err(invalid(tool, "An MCP tool takes its arguments in `body` alone.".into()));
    }
    let body = request.body.clone().filter(|body| body != "").unwrap_or_else(|| Map::new().into());
    let checked = tool.check(&body);
    match (body, checked) {
        (Value::Object(arguments), Ok(())) => Ok(arguments),
        (Value::Object(_), Err(faults)) => {
            Err(invalid(tool, format!("The arguments do not fit the schema: {faults}.")))
        }
        _ => Err(invalid(tool, "The arguments must be a JSON object.".into())),
    }
}

fn invalid(tool: &Tool, message: String) -> Failure {
    Failure::new(FailureCode::InvalidCapabilityArguments, message).with_schema(tool.schema.clone())
}
