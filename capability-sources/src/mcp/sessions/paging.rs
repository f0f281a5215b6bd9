//! Reads a tool list to its last page, or as far as it can be read.

use std::collections::{BTreeMap, HashSet};

use capability_rail::Digest;
use rmcp::model::Tool;
use tokio::time::{Instant, timeout};

use super::session::Session;
use crate::connection::limits::ConnectionLimits;
use crate::connection::upstream_error::UpstreamError;

#[derive(Default)]
pub(crate) struct Pages {
    pub(crate) tools: BTreeMap<String, Tool>,
    /// Why there may be more tools than these.
    pub(crate) incomplete: Option<String>,
}

/// Fails only if the first page does, or the credential is refused.
pub(crate) async fn read_pages(
    session: &Session,
    limits: &ConnectionLimits,
    started: Instant,
) -> Result<Pages, UpstreamError> {
    let mut pages = Pages::default();
    let mut cursor = None;
    let mut cursors = HashSet::new();
    let mut bytes = 0;
    // Stops before the caller's own timeout, which would discard the pages read so far.
    let allowed = limits.list_timeout / 10 * 9;
    let reason = 'pages: loop {
        let number = cursors.len() + 1;
        let page = timeout(allowed.saturating_sub(started.elapsed()), session.page(cursor)).await;
        let page = match page.unwrap_or(Err(UpstreamError::Timeout(limits.list_timeout))) {
            Ok(page) => page,
            Err(error) if number == 1 || error == UpstreamError::Unauthorized => return Err(error),
            Err(error) => break format!("page {number} failed: {error}"),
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
    Ok(Pages { incomplete: Some(reason), ..pages })
}
