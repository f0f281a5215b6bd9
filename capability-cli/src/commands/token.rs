//! `token`.

use anyhow::{Result, bail};
use capability_auth::ApiToken;
use capability_rail::{Error, Paging, TokenId};
use serde_json::json;

use crate::Context;
use crate::output::{Table, deliver, note};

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
            let shown = match context.json {
                true => format!("{:#}", json!({"id": token.id(), "token": token.secret()})),
                false => token.secret().into(),
            };
            if let Err(error) = deliver(shown) {
                library.write(&caller, |tx| tx.revoke_token(token.id())).await?;
                bail!("cannot write the token to standard output, so it was revoked: {error}");
            }
            note(format!("Token {} for {owner}. It is not shown again.", token.id()));
            Ok(())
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
            revoke(&id, context).await
        }
    }
}

async fn revoke(id: &TokenId, context: &Context) -> Result<()> {
    let writing = context.write(|tx| {
        let tokens = tx.read().tokens(&Paging::all())?.items;
        tx.revoke_token(id)?;
        let owner = tokens.iter().find(|token| token.id == *id).map(|token| &token.member);
        let others = tokens.iter().filter(|token| Some(&token.member) == owner && token.id != *id);
        let others: Vec<_> = others.map(|token| token.id.to_string()).collect();
        Ok((owner.and_then(|owner| tx.catalog().member(owner)).cloned(), others))
    });
    let (owner, others) = writing.await?;
    let mut text = format!("Revoked token {id}.");
    if let Some(owner) = owner {
        if !others.is_empty() {
            text += &format!("\n{} still has other tokens: {}.", owner.id, others.join(", "));
        }
        if owner.subject.is_some() || owner.email.is_some() {
            text += &format!("\n{} can still sign in, on a server that has an --issuer.", owner.id);
        }
    }
    context.show(&json!({"revoked": id, "otherTokens": others}), text)
}
