//! What servers have listed and no admin has pinned. It is kept in cells, like the lists themselves,
//! so that a search commits nothing.

use std::collections::BTreeMap;

use capability_core::store::{Cell, CellWrite, Expect, StoreError};
use capability_core::{
    Catalog, Connection, ConnectionId, Digest, OrgId, Timestamp, ToolDefinition, ToolPins, internal,
};
use serde::{Deserialize, Serialize};

use super::Library;

const CELLS_PER_CALL: usize = 500;

/// A definition that a server listed, and that is not pinned.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct WaitingTool {
    pub(crate) connection: ConnectionId,
    epoch: u32,
    /// When it was first seen.
    pub(crate) at: Timestamp,
    pub(crate) definition: ToolDefinition,
}

impl WaitingTool {
    pub(crate) fn digest(&self) -> Digest {
        self.definition.digest_in(&self.connection)
    }

    /// A cell stays after a decision, until the list is next read.
    fn is_unapproved(&self, catalog: &Catalog) -> bool {
        let Self { connection, epoch, definition, .. } = self;
        let pins = catalog.tool_pins(connection);
        catalog.connection(connection).is_some_and(|current| current.epoch == *epoch)
            && !pins.is_some_and(|pins| pins.admits(&definition.name, definition.digest()))
    }
}

/// For the source that serves connections.
#[doc(hidden)]
impl Library {
    /// Notes which tools of a list wait, so that reviewers see them.
    pub async fn note_waiting_tools(
        &self,
        org: &OrgId,
        connection: &Connection,
        waiting: Vec<ToolDefinition>,
    ) -> Result<(), StoreError> {
        let prefix = internal::waiting_tools_prefix(Some(&connection.id));
        let mut noted = BTreeMap::new();
        for cell in self.cells_under(org, &prefix).await? {
            noted.insert(cell.key, serde_json::from_slice::<WaitingTool>(&cell.value).ok());
        }
        let epoch = connection.epoch;
        let mut writes = Vec::new();
        for definition in waiting {
            let key = format!("{prefix}{}", Digest::of(&definition.name).hex());
            let known = noted.remove(&key).flatten();
            if !known.is_some_and(|known| known.epoch == epoch && known.definition == definition) {
                let connection = connection.id.clone();
                let tool = WaitingTool { connection, epoch, at: Self::now(), definition };
                writes.push(CellWrite::put(key, serde_json::to_vec(&tool).unwrap_or_default()));
            }
        }
        // Another member's credential may list what this one does not.
        if !connection.settings.per_member {
            writes.extend(noted.into_keys().map(CellWrite::delete));
        }
        for writes in writes.chunks(CELLS_PER_CALL) {
            self.store().write_cells(org, writes, Self::now()).await?;
        }
        Ok(())
    }

    /// The list that a connection with a shared credential and no pins is held to, if it has one.
    pub async fn first_tools(
        &self,
        org: &OrgId,
        connection: &Connection,
    ) -> Result<Option<Vec<ToolDefinition>>, StoreError> {
        let keys = [first_tools_key(connection)];
        let Some(json) = self.store().cells(org, &keys, Self::now()).await?.pop().flatten() else {
            return Ok(None);
        };
        serde_json::from_slice(&json).map(Some).map_err(StoreError::corrupt)
    }

    /// Makes this the [first list](Self::first_tools) unless there is one, and returns that.
    pub async fn keep_first_tools(
        &self,
        org: &OrgId,
        connection: &Connection,
        listed: Vec<ToolDefinition>,
    ) -> Result<Vec<ToolDefinition>, StoreError> {
        let json = serde_json::to_vec(&listed).unwrap_or_default();
        let writes = [CellWrite::put(first_tools_key(connection), json).expecting(Expect::Absent)];
        if self.store().write_cells(org, &writes, Self::now()).await? {
            return Ok(listed);
        }
        Ok(self.first_tools(org, connection).await?.unwrap_or_default())
    }
}

impl Library {
    /// The tools that wait, as their servers last listed them.
    pub(crate) async fn waiting_tools(
        &self,
        org: &OrgId,
        catalog: &Catalog,
    ) -> Result<Vec<WaitingTool>, StoreError> {
        let mut tools = self.unapproved_tools(org, catalog).await?;
        tools.retain(|tool| !catalog.is_rejected(&tool.digest()));
        Ok(tools)
    }

    /// A catalog that pins only what agents can call, to ask it who reaches what. The stored pins do
    /// not say that a server has changed a tool since.
    pub(crate) async fn without_unapproved_tools(
        &self,
        org: &OrgId,
        catalog: &Catalog,
    ) -> Result<Catalog, StoreError> {
        let unapproved = self.unapproved_tools(org, catalog).await?;
        let mut reachable = catalog.clone();
        // Another member's credential may still list the approved definition.
        for connection in catalog.connections().filter(|found| !found.settings.per_member) {
            let own = unapproved.iter().filter(|tool| tool.connection == connection.id);
            let withheld: Vec<_> = own.map(|tool| tool.definition.name.as_str()).collect();
            if withheld.is_empty() {
                continue;
            }
            let pins = match catalog.tool_pins(&connection.id) {
                Some(pins) => ToolPins::clone(pins),
                None => {
                    let first = self.first_tools(org, connection).await?;
                    ToolPins::of(connection, &first.unwrap_or_default())
                }
            };
            internal::assume_pins(&mut reachable, pins, &withheld);
        }
        Ok(reachable)
    }

    /// Those that wait, and those that were rejected.
    async fn unapproved_tools(
        &self,
        org: &OrgId,
        catalog: &Catalog,
    ) -> Result<Vec<WaitingTool>, StoreError> {
        if catalog.connections().next().is_none() {
            return Ok(Vec::new());
        }
        let cells = self.cells_under(org, &internal::waiting_tools_prefix(None)).await?;
        let noted = cells.iter().filter_map(|cell| serde_json::from_slice(&cell.value).ok());
        Ok(noted.filter(|tool: &WaitingTool| tool.is_unapproved(catalog)).collect())
    }

    async fn cells_under(&self, org: &OrgId, prefix: &str) -> Result<Vec<Cell>, StoreError> {
        let mut cells: Vec<Cell> = Vec::new();
        loop {
            let after = cells.last().map(|cell| cell.key.as_str());
            let page =
                self.store().scan_cells(org, prefix, after, CELLS_PER_CALL, Self::now()).await?;
            let is_last = page.len() < CELLS_PER_CALL;
            cells.extend(page);
            if is_last {
                return Ok(cells);
            }
        }
    }
}

/// It goes with the shared credential's epoch.
fn first_tools_key(connection: &Connection) -> String {
    format!("{}{}/first-tools", internal::holder_prefix(&connection.id, None), connection.epoch)
}
