//! `token`.

use anyhow::{Context as _, Result};
use capability_auth::ApiToken;

use crate::Context;
use crate::output::{Table, deliver, joined, note};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Make a token that acts as a member, and show it once
    Create {
        /// The member
        #[arg(value_name = "MEMBER")]
        owner: String,
    },
    /// List the tokens, without their secrets
    List,
    /// End a token, from the next request on
    Revoke {
        /// Its id, from `token list`
        id: String,
    },
}

pub(crate) async fn run(command: Command, context: &Context) -> Result<()> {
    match command {
        Command::Create { owner } => create(&owner, context).await,
        Command::List => list(context).await,
        Command::Revoke { id } => revoke(&id, context).await,
    }
}

async fn create(owner: &str, context: &Context) -> Result<()> {
    let show = |token: &ApiToken| {
        let text =
            if context.json { serde_json::to_string_pretty(token)? } else { token.secret().into() };
        deliver(text).context("cannot write the token to standard output, so it was revoked")
    };
    let token = ApiToken::create_and_show(&context.admin().await?, owner, show).await?;
    note(format!("Token {} for {owner}. It is not shown again.", token.id()));
    Ok(())
}

async fn list(context: &Context) -> Result<()> {
    let tokens = context.admin().await?.tokens().await?;
    let rows = tokens.iter().map(|token| {
        [token.id.to_string(), token.member.to_string(), token.created_at.to_string()]
    });
    context.show(&tokens, Table::new(["id", "member", "created"], rows, "No tokens."))
}

async fn revoke(id: &str, context: &Context) -> Result<()> {
    let result = context.admin().await?.revoke_token(id).await?;
    let owner = &result.owner;
    let mut text = format!("Revoked token {}.", result.revoked);
    if !result.other_tokens.is_empty() {
        text += &format!("\n{owner} still has other tokens: {}.", joined(&result.other_tokens));
    }
    if result.can_sign_in {
        text += &format!("\n{owner} can still sign in, on a server that has an --issuer.");
    }
    context.show(&result, text)
}
