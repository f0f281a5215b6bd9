//! Routes an execution to the source that owns the name.

use capability_core::{Caller, ExecuteRequest, Execution, Failure, FailureCode, Name, Payload};

use super::{Rail, Report};
use crate::{Effect, Operation, Source, View};

impl Rail {
    /// Executes a capability by its exact name, as `execute_capability` does.
    pub async fn execute(
        &self,
        caller: &Caller,
        request: impl Into<ExecuteRequest>,
    ) -> Result<Execution, Failure> {
        let request = request.into();
        match self.library().view(caller).await.map_err(crate::failure_from) {
            Ok(view) => self.execute_in(&view, request).await,
            Err(failure) => {
                let report =
                    Report::begin(self, Operation::Execute, caller.org(), caller.named_member());
                report.of_name(&request.name).refused(&failure);
                Err(failure)
            }
        }
    }

    /// The same, in a view that the request has already opened.
    #[tracing::instrument(name = "execute", level = "debug", skip_all)]
    pub async fn execute_in(
        &self,
        view: &View,
        request: impl Into<ExecuteRequest>,
    ) -> Result<Execution, Failure> {
        let (request, who) = (request.into(), view.principal());
        let report = Report::begin(self, Operation::Execute, &who.org, who.member.as_ref())
            .of_name(&request.name);
        let outcome = self.route(view, &request).await;
        match &outcome {
            Ok(execution) => report.executed(execution),
            Err(failure) => report.refused(failure),
        }
        outcome
    }

    /// The payload of a plugin's object or a host skill, for building a listing. It passes the same
    /// checks as an execution but is not reported as one, so do not hand its content to the caller.
    /// Any other name is unknown here, since executing it would have effects.
    pub async fn inspect(&self, view: &View, name: &Name) -> Result<Payload, Failure> {
        if matches!(name, Name::Object(..) | Name::HostSkill(_))
            && let Execution::Payload(payload) =
                self.route(view, &ExecuteRequest::new(name)).await?
        {
            return Ok(*payload);
        }
        Err(Failure::unknown_capability())
    }

    async fn route(&self, view: &View, request: &ExecuteRequest) -> Result<Execution, Failure> {
        request.check(self.0.limits.arguments_bytes)?;
        let marketplace: &dyn Source = &self.0.marketplace;
        let prefix = Name::prefix_of(&request.name);
        for source in [marketplace].into_iter().chain(self.0.sources.iter().map(|it| &**it)) {
            if source.prefix() == prefix {
                match execute_in_scope(source, view, request).await {
                    // Whatever a source says of an unknown name, all get the same words.
                    Err(failure) if failure.code == FailureCode::UnknownCapability => {}
                    outcome => return outcome,
                }
            }
        }
        Err(Failure::unknown_capability())
    }
}

/// The one check of `mcp:write`. It follows `resolve`, so a refusal reveals no hidden name.
async fn execute_in_scope(
    source: &dyn Source,
    view: &View,
    request: &ExecuteRequest,
) -> Result<Execution, Failure> {
    if view.principal().read_only
        && source.resolve(view, &request.name).await?.effect != Effect::ReadOnly
    {
        let message = "This sign-in is read-only, and the capability is not marked read-only.";
        return Err(Failure::new(FailureCode::InsufficientMcpScope, message));
    }
    source.execute(view, request).await
}
