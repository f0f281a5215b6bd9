//! Routes MCP requests, and answers each from a single view of the catalog.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use capability_rail::{Caller, Error, Failure, FailureCode, Paging, View};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ErrorCode, GetPromptRequestParams, GetPromptResponse,
    GetSkillRequestParams, GetSkillResult, ListPromptsResult, ListResourcesResult,
    ListSkillsResult, ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams,
    ReadResourceResponse, ReadResourceResult, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tracing::{Instrument, Span};

use crate::failure::{failure_from, protocol_error};
use crate::prompts;
use crate::server::McpServer;
use crate::skills::{self, Skills};
use crate::tools::{Call, Tools, failed};

type Context = RequestContext<RoleServer>;

/// What a transport and the handler share about one request.
pub(crate) struct RequestState {
    caller: Caller,
    pub(crate) view: Result<View, Failure>,
    /// rmcp runs the handler in a task of its own, outside the request's span.
    span: Span,
    lacked_scope: AtomicBool,
}

impl RequestState {
    pub(crate) fn new(caller: Caller, view: Result<View, Error>) -> Arc<Self> {
        let view = view.map_err(failure_from);
        Arc::new(Self { caller, view, span: Span::current(), lacked_scope: AtomicBool::new(false) })
    }

    pub(crate) fn lacked_scope(&self) -> bool {
        self.lacked_scope.load(Ordering::Acquire)
    }
}

pub(crate) struct Handler {
    server: Arc<McpServer>,
    /// The one caller of a stream. Over HTTP each request brings its own.
    caller: Option<Caller>,
}

impl Handler {
    pub(crate) fn new(server: Arc<McpServer>, caller: Option<Caller>) -> Self {
        Self { server, caller }
    }

    async fn state(&self, context: &Context) -> Result<Arc<RequestState>, ErrorData> {
        if let Some(caller) = &self.caller {
            let view = self.server.rail.library().view(caller).await;
            return Ok(RequestState::new(caller.clone(), view));
        }
        let request = context.extensions.get::<http::request::Parts>();
        let state = request.and_then(|parts| parts.extensions.get::<Arc<RequestState>>()).cloned();
        state.ok_or_else(|| ErrorData::internal_error("The request has no caller.", None))
    }

    /// The caller's view, or "method not found" if the method's feature is off.
    async fn view_if(&self, is_on: bool, context: &Context) -> Result<View, ErrorData> {
        if !is_on {
            return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "Method not found", None));
        }
        self.state(context).await?.view.clone().map_err(protocol_error)
    }

    fn skills<'a>(&'a self, view: &'a View) -> Skills<'a> {
        Skills { rail: &self.server.rail, view }
    }

    fn paging(&self, request: Option<PaginatedRequestParams>) -> Paging {
        let paging = Paging::first(self.server.page_size);
        match request.and_then(|request| request.cursor) {
            Some(cursor) => paging.after(cursor),
            None => paging,
        }
    }
}

// rmcp marks every result private and stale at once, which is what immediate revocation needs.
impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        self.server.config()
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        Tools::definitions().iter().find(|tool| tool.name == name).cloned()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(Tools::definitions().to_vec()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = Call::read(request)?;
        let state = self.state(&context).await?;
        let run = call.run(&self.server.rail, &state.caller, state.view.as_ref());
        // Dropping the call when the client gives up also cancels it upstream.
        let outcome = context.ct.run_until_cancelled(run.instrument(state.span.clone())).await;
        let outcome = outcome.ok_or_else(|| ErrorData::internal_error("Cancelled.", None))?;
        let result = outcome.unwrap_or_else(|failure| {
            let lacked_scope = failure.code == FailureCode::InsufficientMcpScope;
            state.lacked_scope.store(lacked_scope, Ordering::Release);
            failed(&failure)
        });
        Ok(result.into())
    }

    async fn list_skills(
        &self,
        request: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListSkillsResult, ErrorData> {
        let view = self.view_if(self.server.skills, &context).await?;
        let (skills, next_cursor) = self.skills(&view).list(&self.paging(request)).await?;
        Ok(ListSkillsResult { next_cursor, ..ListSkillsResult::with_all_items(skills) })
    }

    async fn get_skill(
        &self,
        request: GetSkillRequestParams,
        context: Context,
    ) -> Result<GetSkillResult, ErrorData> {
        let view = self.view_if(self.server.skills, &context).await?;
        self.skills(&view).get(&request.uri).await.map(GetSkillResult::new).map_err(|mut error| {
            // The skills extension uses this code in every revision of the protocol.
            if error.code == ErrorCode::RESOURCE_NOT_FOUND {
                error.code = ErrorCode::INVALID_PARAMS;
            }
            error
        })
    }

    async fn list_resources(
        &self,
        request: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        let ListSkillsResult { skills, next_cursor, .. } =
            self.list_skills(request, context).await?;
        let resources = skills.into_iter().map(skills::as_resource).collect();
        Ok(ListResourcesResult { next_cursor, ..ListResourcesResult::with_all_items(resources) })
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let view = self.view_if(self.server.skills, &context).await?;
        Ok(ReadResourceResult::new(vec![self.skills(&view).read(&request.uri).await?]).into())
    }

    async fn list_prompts(
        &self,
        request: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        let view = self.view_if(self.server.prompts, &context).await?;
        Ok(prompts::list(&view, &self.paging(request)))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let view = self.view_if(self.server.prompts, &context).await?;
        Ok(prompts::get(&self.server.rail, &view, request).await?.into())
    }
}
