//! What `serve` prints when it starts, and the admin that its first run makes.

use std::net::SocketAddr;

use anyhow::Result;
use capability_auth::ApiToken;
use capability_rail::{Library, Member};
use serde_json::json;

use crate::Context;
use crate::output::print;

const ADMIN: &str = "admin";

pub(super) async fn make_admin(library: &Library, context: &Context) -> Result<ApiToken> {
    library.write(&context.caller(), |tx| tx.put_member(Member::new(ADMIN).admin())).await?;
    Ok(ApiToken::create(library, &context.caller(), ADMIN).await?)
}

/// Under `--json` it is one line, so that a script can read it while the server runs.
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
    print(format!("Serving organization {} at {url}", context.org))?;
    let Some(token) = token else {
        return print("For a token: capability token create MEMBER");
    };
    let headers = json!({"Authorization": format!("Bearer {token}")});
    let client =
        json!({"mcpServers": {"capability": {"type": "http", "url": url, "headers": headers}}});
    print(format!(
        "\nThe token of the new member {ADMIN} is shown only now:\n\n  {token}\n\n\
         Paste this into your agent's MCP configuration:\n\n{client:#}"
    ))
}
