//! What `serve` prints when it starts.

use std::net::SocketAddr;

use anyhow::{Context as _, Result};
use capability_auth::ApiToken;
use capability_rail::admin::Admin;
use serde_json::json;

use crate::Context;
use crate::output::deliver;

fn print(text: impl std::fmt::Display) -> Result<()> {
    deliver(text).context("cannot write to standard output, so nothing was served")
}

/// Prints where the server is, and the first admin's token if there is one to show. Under `--json` it
/// is one line, so that a script can read it while the server runs.
pub(super) fn announce(
    url: &str,
    address: SocketAddr,
    token: Option<&ApiToken>,
    context: &Context,
) -> Result<()> {
    let token = token.map(ApiToken::secret);
    if context.json {
        return print(json!({"url": url, "address": address, "token": token}));
    }
    // One write, so that a reader who leaves after the first line does not end the server.
    let serving = format!("Serving organization {} at {url}", context.org);
    let Some(token) = token else {
        return print(format!("{serving}\nFor a token: capability token create MEMBER"));
    };
    let headers = json!({"Authorization": format!("Bearer {token}")});
    let client =
        json!({"mcpServers": {"capability": {"type": "http", "url": url, "headers": headers}}});
    let admin = Admin::FIRST_ADMIN;
    print(format!(
        "{serving}\n\nThe token of the new member {admin} is shown only now:\n\n  {token}\n\n\
         Paste this into your agent's MCP configuration:\n\n{client:#}"
    ))
}
