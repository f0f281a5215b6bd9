//! Reads a tool list in the background, and keeps the last one seen in the store.

use std::collections::BTreeSet;
use std::sync::Arc;

use capability_rail::Connection;
use capability_rail::internal;
use capability_rail::store::{Cell, CellWrite, StoreError};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout};

use super::tools::{Listed, ToolList};
use super::{Slot, State};
use crate::mcp::Shared;
use crate::mcp::secrets::{Credential, Holder};
use crate::mcp::upstream::{Fault, Pages};

/// Lets a new process find a connection that is down by the tools that it had.
#[derive(Serialize, Deserialize)]
struct LastSeen {
    credential: Option<u64>,
    tools: Listed,
}

impl Holder {
    pub(in crate::mcp) fn tools_cell(&self) -> String {
        self.cell("tools")
    }
}

/// Ends a reading even if its task is dropped, so that nobody waits for it forever.
struct Reading(Arc<Slot>);

impl Drop for Reading {
    fn drop(&mut self) {
        self.0.state.send_modify(|state| state.reading = false);
    }
}

impl Shared {
    /// Starts a reading, unless one is under way.
    pub(in crate::mcp) fn read_tools(
        self: &Arc<Self>,
        slot: &Arc<Slot>,
        credential: Option<&Credential>,
    ) {
        if slot.state.send_if_modified(|state| !std::mem::replace(&mut state.reading, true)) {
            let (shared, reading) = (self.clone(), Reading(slot.clone()));
            let credential = credential.cloned();
            tokio::spawn(async move {
                let reading = reading;
                shared.read(&reading.0, credential.as_ref()).await;
            });
        }
    }

    async fn read(self: &Arc<Self>, slot: &Slot, credential: Option<&Credential>) {
        if slot.state().read_at.is_none()
            && let Some(tools) = self.last_seen(slot).await
        {
            slot.state.send_modify(|state| state.tools = tools);
        }
        let State { mut tools, failures, .. } = slot.state();
        let (mut fault, mut cut_short) = (None, None);
        match self.pages(slot, credential).await {
            Ok(pages) => {
                cut_short = pages.cut_short;
                let mut listed = Listed::from(pages.tools);
                if cut_short.is_some() {
                    listed.fill_from(&tools, &self.limits);
                }
                let before = std::mem::replace(&mut tools, self.index(&slot.holder, listed).await);
                if !Arc::ptr_eq(&before, &tools) {
                    self.remember(slot, &tools).await;
                }
            }
            Err(failed) => fault = Some(failed),
        }
        let problem = fault.as_ref().map(Fault::to_string).or_else(|| cut_short.clone());
        let outcome = if problem.is_none() { "ok" } else { "failed" };
        metrics::counter!("capability_upstream_lists_total", "outcome" => outcome).increment(1);
        if let Some(problem) = &problem {
            let Holder { org, connection, .. } = &slot.holder;
            tracing::info!(?org, connection = ?connection.name, ?problem, "tools not listed");
        }
        slot.state.send_replace(State {
            tools,
            read_at: Some(Instant::now()),
            fault,
            cut_short,
            failures: if problem.is_some() { failures.saturating_add(1) } else { 0 },
            doubted: false,
            reading: true,
        });
    }

    async fn pages(
        self: &Arc<Self>,
        slot: &Slot,
        credential: Option<&Credential>,
    ) -> Result<Pages, Fault> {
        let (limits, started) = (&self.limits, Instant::now());
        let list = || {
            self.with_session(slot, credential, move |session| async move {
                session.list(limits, started).await
            })
        };
        let attempts = async {
            let reused = slot.has_session();
            match list().await {
                // A server that has restarted has forgotten the session.
                Err(
                    Fault::Closed
                    | Fault::Status(400 | 404)
                    | Fault::Rpc { .. }
                    | Fault::Network(_),
                ) if reused => list().await,
                outcome => outcome,
            }
        };
        let pages = timeout(limits.list_timeout, attempts).await;
        let pages = pages.unwrap_or(Err(Fault::Timeout(limits.list_timeout)));
        pages.inspect_err(|_| drop(slot.forget_session()))
    }

    /// A list that has been indexed already is not indexed again.
    async fn index(&self, holder: &Holder, listed: Listed) -> Arc<ToolList> {
        let (org, connection) = (holder.org.as_str(), holder.connection.clone());
        let about =
            [org, connection.id.as_str(), &connection.name, &connection.settings.description];
        let digest = listed.digest(about);
        if let Some(list) = self.cache.list(&digest) {
            return list;
        }
        let built = tokio::task::spawn_blocking(move || ToolList::new(&connection, listed)).await;
        let Ok(list) = built.map(Arc::new) else { return Arc::default() };
        self.cache.share(digest, &list);
        list
    }

    /// The names of the tools last listed with anyone's credential; `None` if none ever were.
    pub(in crate::mcp) async fn names_last_seen(
        &self,
        holder: &Holder,
    ) -> Result<Option<BTreeSet<String>>, StoreError> {
        let Connection { id, epoch, .. } = &*holder.connection;
        let ending = format!("/{epoch}/tools");
        let mut names: Option<BTreeSet<String>> = None;
        let gather = |cell: Cell| {
            if cell.key.ends_with(&ending)
                && let Ok(seen) = serde_json::from_slice::<LastSeen>(&cell.value)
            {
                names.get_or_insert_default().extend(seen.tools.names());
            }
        };
        self.vault.scan(&holder.org, &internal::secrets_prefix(id), gather).await?;
        Ok(names)
    }

    async fn last_seen(&self, slot: &Slot) -> Option<Arc<ToolList>> {
        let holder = &slot.holder;
        let stored = self.vault.read(&holder.org, &holder.tools_cell()).await.ok()??;
        let seen: LastSeen = serde_json::from_slice(&stored).ok()?;
        if seen.credential != slot.credential {
            return None;
        }
        Some(self.index(holder, seen.tools).await)
    }

    async fn remember(&self, slot: &Slot, tools: &ToolList) {
        let (holder, seen) =
            (&slot.holder, LastSeen { credential: slot.credential, tools: tools.listed() });
        if let Ok(json) = serde_json::to_vec(&seen)
            && holder.is_live(&self.vault.library).await
            && let Err(error) =
                self.vault.write(&holder.org, &[CellWrite::put(holder.tools_cell(), json)]).await
        {
            tracing::debug!(%error, "tool list not stored");
        }
    }
}
