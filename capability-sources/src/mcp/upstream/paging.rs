//! Reads a tool list to its last page, or as far as it can be read.

use std::collections::{BTreeMap, HashSet};

use capability_rail::Digest;
use rmcp::model::Tool;
use tokio::time::{Instant, timeout};

use super::{Fault, Session};
use crate::ConnectionLimits;

#[derive(Default)]
pub(crate) struct Pages {
    pub(crate) tools: BTreeMap<String, Tool>,
    /// Why there may be more tools than these.
    pub(crate) cut_short: Option<String>,
}

impl Session {
    /// Fails only if the first page does, or the credential is refused.
    pub(crate) async fn list(
        &self,
        limits: &ConnectionLimits,
        started: Instant,
    ) -> Result<Pages, Fault> {
        let (mut pages, mut cursor) = (Pages::default(), None);
        let (mut cursors, mut bytes) = (HashSet::new(), 0);
        // Ends before the reading as a whole does, so that the pages read so far are kept.
        let allowed = limits.list_timeout / 10 * 9;
        let reason = 'pages: loop {
            let number = cursors.len() + 1;
            let page = timeout(allowed.saturating_sub(started.elapsed()), self.page(cursor)).await;
            let page = match page.unwrap_or(Err(Fault::Timeout(limits.list_timeout))) {
                Ok(page) => page,
                Err(fault) if number == 1 || fault == Fault::Unauthorized => return Err(fault),
                Err(fault) => break format!("page {number} failed: {fault}"),
            };
            for tool in page.tools {
                if pages.tools.contains_key(&*tool.name) {
                    continue;
                }
                bytes += serde_json::to_vec(&tool).map_or(0, |json| json.len());
                if bytes > limits.max_response_bytes {
                    break 'pages format!(
                        "it is over the limit of {} bytes",
                        limits.max_response_bytes
                    );
                }
                if pages.tools.len() == limits.max_tools {
                    break 'pages format!("it is over the limit of {} tools", limits.max_tools);
                }
                pages.tools.insert(tool.name.to_string(), tool);
            }
            let Some(next) = page.next_cursor else { return Ok(pages) };
            if !cursors.insert(Digest::of(&next)) {
                // The empty string is a valid cursor, but some servers end every list with it.
                if cursors.contains(&Digest::of("")) {
                    return Ok(pages);
                }
                break "the server repeats its cursor".into();
            }
            if number >= limits.max_pages {
                break format!("it is over the limit of {} pages", limits.max_pages);
            }
            cursor = Some(next);
        };
        Ok(Pages { cut_short: Some(reason), ..pages })
    }
}
