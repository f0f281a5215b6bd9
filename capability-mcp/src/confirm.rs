//! A confirmation as an elicitation. The rail keeps the question and the answer, and this only
//! carries them, outside the tool's arguments, which are all that an agent writes.

use std::collections::BTreeMap;

use capability_rail::{Confirmation, Confirmations, Failure, View};
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ClientResult, ElicitRequest, ElicitRequestParams,
    ElicitationAction, ElicitationSchema, InputRequest, InputRequiredResult,
};
use rmcp::{Peer, RoleServer};
use serde_json::Value;

use crate::failure::failure_from;

/// The name of the one input that a retry brings.
pub(crate) const INPUT: &str = "confirm";

/// What a client says that its user answered.
pub(crate) struct Answer {
    id: String,
    confirmed: bool,
}

impl Answer {
    /// Reads an elicitation's result. Anything but `accept` declines.
    pub(crate) fn new(id: &str, result: &Value) -> Self {
        Self { id: id.to_owned(), confirmed: result["action"] == "accept" }
    }

    /// The answer that a call brings when it is the retry after [`input_required`].
    pub(crate) fn in_retry(request: &CallToolRequestParams) -> Option<Self> {
        let result = request.input_responses.as_ref()?.get(INPUT)?;
        Some(Self::new(request.request_state.as_ref()?, result))
    }

    /// Fails if the question is another person's, has lapsed or has been used.
    pub(crate) async fn record(&self, view: &View) -> Result<(), Failure> {
        let answered = Confirmations::of(view).answer(&self.id, self.confirmed).await;
        answered.map(drop).map_err(failure_from)
    }
}

/// Whether a client can show a form.
pub(crate) fn elicits(client: &ClientCapabilities) -> bool {
    client.elicitation.as_ref().is_some_and(|elicitation| elicitation.supports_form())
}

/// The id of the confirmation that a failed call waits for.
pub(crate) fn awaited_by(failure: &Failure) -> Option<&str> {
    failure.action.as_ref()?.confirmation.as_deref()
}

/// A form without fields, which clients show as a question to accept or decline.
pub(crate) fn elicitation(confirmation: &Confirmation) -> ElicitRequest {
    ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: confirmation.question(),
        requested_schema: ElicitationSchema::new(BTreeMap::new()),
    })
}

/// Asks in MCP 2026-07-28. The state needs no signature: the store holds what it stands for.
pub(crate) fn input_required(confirmation: Confirmation) -> InputRequiredResult {
    let question = InputRequest::Elicitation(elicitation(&confirmation));
    InputRequiredResult::new(Some([(INPUT.to_owned(), question)].into()), Some(confirmation.id))
}

/// Asks in MCP 2025-11-25, on a stream.
pub(crate) async fn ask(client: &Peer<RoleServer>, confirmation: Confirmation) -> Answer {
    let result = client.send_request(elicitation(&confirmation).into()).await;
    let confirmed = matches!(
        result,
        Ok(ClientResult::ElicitResult(result)) if result.action == ElicitationAction::Accept
    );
    Answer { id: confirmation.id, confirmed }
}
