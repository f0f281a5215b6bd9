//! `token`.

use anyhow::Result;
use capability_auth::ApiToken;
use capability_rail::{Error, Paging, TokenId};
use serde_json::json;

use crate::Context;
use crate::output::{Table, note};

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
        Command::Create { owner } => {
            let (library, caller) = (context.library().await?, context.caller());
            let token = ApiToken::create(&library, &caller, owner.as_str()).await;
            let token = token.map_err(|error| context.explained(error))?;
            note(format!("Token {} for {owner}. It is not shown again.", token.id()));
            context.show(&json!({"id": token.id(), "token": token.secret()}), token.secret())
        }
        Command::List => {
            let tokens = context.view().await?.read().tokens(&Paging::all())?.items;
            let shown = tokens
                .iter()
                .map(|it| json!({"id": it.id, "member": it.member, "createdAt": it.created_at}));
            let rows = tokens
                .iter()
                .map(|it| [it.id.to_string(), it.member.to_string(), it.created_at.to_string()]);
            let table = Table::new(["id", "member", "created"], rows, "No tokens.");
            context.show(&shown.collect::<Vec<_>>(), table)
        }
        Command::Revoke { id } => {
            // What does not parse may be the secret itself, so it is not repeated.
            let problem = "give the id that `token list` shows, not the secret";
            let id: TokenId = id.parse().map_err(|_| Error::invalid("token id", problem))?;
            context.write(|tx| tx.revoke_token(&id)).await?;
            context.show(&json!({"revoked": id}), format!("Revoked token {id}."))
        }
    }
}
