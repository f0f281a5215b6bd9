//! What is served, whatever the transport.

use std::sync::Arc;

use capability_rail::Rail;
use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};

use crate::tools::Tools;

/// A rail, and what is served of it beside the two tools.
///
/// Pass it to [`McpService`](crate::McpService) for HTTP, or call [`McpServer::stdio`].
#[derive(Debug, Clone)]
pub struct McpServer {
    pub(crate) rail: Rail,
    pub(crate) skills: bool,
    pub(crate) prompts: bool,
    pub(crate) elicitation: bool,
    pub(crate) page_size: usize,
    instructions: Arc<str>,
}

impl McpServer {
    /// Serves the two tools and nothing else.
    pub fn new(rail: Rail) -> Self {
        let instructions = Tools::INSTRUCTIONS.into();
        Self {
            rail,
            skills: false,
            prompts: false,
            elicitation: true,
            page_size: 100,
            instructions,
        }
    }

    /// Also serves each caller's skills through the `io.modelcontextprotocol/skills` extension.
    #[must_use]
    pub fn skills(self, skills: bool) -> Self {
        Self { skills, ..self }
    }

    /// Also serves each caller's commands as prompts, which clients show as slash commands.
    #[must_use]
    pub fn prompts(self, prompts: bool) -> Self {
        Self { prompts, ..self }
    }

    /// Whether a client may confirm a call by elicitation, as it may by default. The server cannot
    /// tell a client from other code that holds its token, so turn this off where agents can read
    /// their tokens. Only the host's own page then confirms.
    #[must_use]
    pub fn elicitation(self, elicitation: bool) -> Self {
        Self { elicitation, ..self }
    }

    /// Sets the most skills or prompts in one page of a list. The default is 100.
    #[must_use]
    pub fn page_size(self, entries: usize) -> Self {
        Self { page_size: entries.max(1), ..self }
    }

    /// Replaces [`Tools::INSTRUCTIONS`].
    #[must_use]
    pub fn instructions(self, text: &str) -> Self {
        Self { instructions: text.into(), ..self }
    }

    pub(crate) fn config(&self) -> ServerConfig {
        let tools = ServerCapabilities::builder().enable_tools();
        let mut capabilities = if self.skills {
            tools.enable_resources().enable_skills().build()
        } else {
            tools.build()
        };
        capabilities.prompts = self.prompts.then(Default::default);
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("capability", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.instructions.as_ref())
    }
}

impl From<Rail> for McpServer {
    fn from(rail: Rail) -> Self {
        Self::new(rail)
    }
}
