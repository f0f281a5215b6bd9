//! The two tools added to an rmcp server that has a tool of its own, on standard input and output.
//!
//!     cargo run -p capability-examples --example existing_server

use capability_mcp::Tools;
use capability_rail::{Caller, Draft, Library, Rail, Role, Subject, store::MemoryStore};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, object,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;

const SKILL: &str = "---\nname: proofread\ndescription: Fix typos and grammar\n---\nRead it twice.";

struct Clock {
    capabilities: Tools,
    user: Caller,
}

impl ServerHandler for Clock {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_instructions(Tools::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let own = Tool::new("now", "Tell the time", object(json!({"type": "object"})));
        Ok(ListToolsResult::with_all_items([&[own], Tools::definitions()].concat()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        match request.name.as_ref() {
            "now" => Ok(CallToolResult::structured(json!({"now": Library::now()})).into()),
            _ => Ok(self.capabilities.call(&self.user, request).await?.into()),
        }
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (library, admin) = (Library::new(MemoryStore::new()), Caller::operator("acme"));
    let setup = library.write(&admin, |tx| {
        let plugin = tx.add_plugin("writing", "Help with prose")?;
        tx.publish(&plugin, &Draft::skill(SKILL))?;
        tx.grant(Subject::Org, &plugin, Role::Viewer)
    });
    setup.await?;

    let user = Caller::asserted("acme", "ada", [], false);
    let clock = Clock { capabilities: Tools::new(Rail::new(library)), user };
    clock.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
