//! What `serve` prints when it starts, and the admin that its first run makes.

use std::net::SocketAddr;

use anyhow::{Context as _, Result};
use capability_auth::ApiToken;
use capability_rail::store::{CellWrite, Expect};
use capability_rail::{Library, Member, Paging};
use serde_json::json;

use crate::Context;
use crate::output::deliver;

const ADMIN: &str = "admin";
/// A cell that is there from just before `serve` creates an organization until it shows the token.
const TOKEN_OWED: &str = "serve/token-owed";

/// Creates the organization with its admin, if it does not exist. Whichever start gets as far as
/// [`greet`] then shows a token.
pub(super) async fn create_organization(library: &Library, context: &Context) -> Result<()> {
    if library.store().head(&context.org_id()).await?.is_some() {
        return Ok(());
    }
    write_cell(CellWrite::put(TOKEN_OWED, "yes"), library, context).await?;
    let admin = Member::new(ADMIN).admin();
    let caller = context.caller();
    let creating = library.write(&caller, |tx| match tx.revision() {
        0 => tx.add_member(admin.clone()),
        _ => Ok(()),
    });
    creating.await?;
    context.announce_new_organization().await;
    Ok(())
}

/// Prints where the server is, with the admin's token if none has been shown yet.
pub(super) async fn greet(
    url: &str,
    address: SocketAddr,
    library: &Library,
    context: &Context,
) -> Result<()> {
    if !claim_token(library, context).await? {
        return announce(url, address, None, context);
    }
    let shown = show_token(url, address, library, context).await;
    if shown.is_err() {
        write_cell(CellWrite::put(TOKEN_OWED, "yes"), library, context).await?;
    }
    shown
}

/// True for one of several servers that start at once.
async fn claim_token(library: &Library, context: &Context) -> Result<bool> {
    let keys = [TOKEN_OWED.to_owned()];
    let mut cells = library.store().cells(&context.org_id(), &keys, Library::now()).await?;
    let Some(owed) = cells.pop().flatten() else { return Ok(false) };
    let is_untouched = is_directory_untouched(library, context).await?;
    let claim = CellWrite::delete(TOKEN_OWED).expecting(Expect::Value(owed));
    Ok(write_cell(claim, library, context).await? && is_untouched)
}

/// Whether nobody has set up members or tokens by hand since `serve` added the admin.
async fn is_directory_untouched(library: &Library, context: &Context) -> Result<bool> {
    let view = context.view_of(library).await?;
    if view.read().members(&Paging::first(2))?.items != [Member::new(ADMIN).admin()]
        || !view.read().tokens(&Paging::first(1))?.items.is_empty()
    {
        return Ok(false);
    }
    let log = library.log(&context.caller(), &Paging::all()).await?.items;
    let admin = format!("member:{ADMIN}");
    Ok(log.iter().flat_map(|commit| &commit.events).filter(|event| event.what == admin).count()
        == 1)
}

async fn show_token(
    url: &str,
    address: SocketAddr,
    library: &Library,
    context: &Context,
) -> Result<()> {
    let token = ApiToken::create(library, &context.caller(), ADMIN).await?;
    let shown = announce(url, address, Some(&token), context);
    if shown.is_err() {
        library.write(&context.caller(), |tx| tx.revoke_token(token.id())).await?;
    }
    shown
}

async fn write_cell(write: CellWrite, library: &Library, context: &Context) -> Result<bool> {
    Ok(library.store().write_cells(&context.org_id(), &[write], Library::now()).await?)
}

fn print(text: impl std::fmt::Display) -> Result<()> {
    deliver(text).context("cannot write to standard output, so nothing was served")
}

/// Under `--json` it is one line, so that a script can read it while the server runs.
fn announce(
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
    print(format!(
        "{serving}\n\nThe token of the new member {ADMIN} is shown only now:\n\n  {token}\n\n\
         Paste this into your agent's MCP configuration:\n\n{client:#}"
    ))
}
