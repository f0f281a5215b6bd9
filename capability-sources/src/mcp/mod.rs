//! External MCP servers as a source: `mcp:<connectionId>:<tool>`.

mod builder;
mod cache;
mod connect;
mod error;
mod execute;
mod limits;
mod oauth;
mod offer;
mod policy;
mod sealed_url;
mod secrets;
mod standing;
mod status;
mod upstream;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use capability_rail::{
    Connection, Description, ExecuteRequest, Execution, Failure, Library, Offer, Readiness,
    SearchType, Source, View,
};
use tokio::sync::RwLock;

pub use self::builder::McpSourceBuilder;
pub use self::connect::ConnectionState;
pub use self::error::ConnectError;
pub use self::limits::ConnectionLimits;
pub use self::policy::{ToolChange, ToolListKind, ToolReport};
pub use self::secrets::SecretKey;
use crate::Network;

const GOODBYE: Duration = Duration::from_millis(500);

/// The tools of the external MCP servers that a caller has been granted, and the calls that a
/// host's connect page makes to store their credentials. Clones share one cache.
///
/// Which connections exist, and who reaches them, is in the [`Library`]; nothing is contacted until
/// a caller who reaches an enabled connection searches or executes.
#[derive(Clone)]
pub struct McpSource(Arc<Shared>);

struct Shared {
    vault: secrets::Vault,
    network: Network,
    limits: ConnectionLimits,
    client_name: String,
    connect_page: Option<builder::ConnectPage>,
    cache: cache::Cache,
    /// Held for reading by each token refresh, so that a shutdown can wait for them.
    refreshes: Arc<RwLock<()>>,
}

impl McpSource {
    /// Starts from HTTPS on public addresses, the default limits, and no key for credentials.
    pub fn builder(library: Library) -> McpSourceBuilder {
        McpSourceBuilder::new(library)
    }

    /// Ends every session, and waits until tokens that are being refreshed are stored. A process
    /// that exits without this may lose a rotated refresh token, and its holder must sign in again.
    pub async fn shutdown(&self) {
        let slots = self.0.cache.take(|_| true);
        let closing = futures::future::join_all(slots.iter().map(|slot| slot.close()));
        let _ = tokio::time::timeout(GOODBYE, closing).await;
        drop(self.0.refreshes.write().await);
    }
}

impl std::fmt::Debug for McpSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Shared { network, limits, .. } = &*self.0;
        f.debug_struct("McpSource")
            .field("network", network)
            .field("limits", limits)
            .finish_non_exhaustive()
    }
}

#[async_trait]
impl Source for McpSource {
    fn prefix(&self) -> Option<&str> {
        Some("mcp")
    }

    async fn offer(&self, view: &View, search_type: SearchType) -> Result<Offer, Failure> {
        match search_type {
            SearchType::All | SearchType::Mcp => self.0.offer(view).await,
            _ => Ok(Offer::default()),
        }
    }

    async fn resolve(&self, view: &View, name: &str) -> Result<Description, Failure> {
        self.0.resolve(view, name).await
    }

    async fn execute(&self, view: &View, request: &ExecuteRequest) -> Result<Execution, Failure> {
        self.0.execute(view, request).await
    }

    async fn readiness(&self, view: &View, connection: &Connection) -> Option<Readiness> {
        let standing = self.0.standing(view, connection).await.ok()?;
        Some(self.0.readiness(view.principal(), &standing))
    }
}
