//! `member`.

use anyhow::Result;
use capability_rail::{Member, Paging};
use serde_json::json;

use crate::Context;
use crate::output::Table;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Add a member, or change what is given for one who is there
    Add(AddArgs),
    /// Remove a member with their grants, team places, tokens and credentials
    Remove {
        /// The member
        name: String,
    },
    /// List the members
    List,
}

#[derive(Debug, clap::Args)]
pub(crate) struct AddArgs {
    /// Any name that is unique in the organization
    name: String,
    /// Admins see and may change everything
    #[arg(long)]
    admin: bool,
    /// Take the admin role away
    #[arg(long, conflicts_with = "admin")]
    no_admin: bool,
    /// Binds them at first sign-in, once the provider has verified it
    #[arg(long, value_name = "E")]
    email: Option<String>,
    /// Their subject at the identity provider
    #[arg(long, value_name = "SUB")]
    subject: Option<String>,
}

pub(crate) async fn run(command: Command, context: &Context) -> Result<()> {
    match command {
        Command::Add(args) => add(args, context).await,
        Command::Remove { name } => {
            context.write(|tx| tx.remove_member(name.as_str())).await?;
            context.show(&json!({"removed": name}), format!("Removed member {name}."))
        }
        Command::List => {
            let members = context.view().await?.read().members(&Paging::all())?.items;
            let rows = members.iter().map(|it| {
                let teams: Vec<_> = it.teams.iter().map(|team| team.as_str()).collect();
                let role = if it.admin { "admin" } else { "member" };
                [
                    it.id.to_string(),
                    role.into(),
                    teams.join(", "),
                    it.email.clone().unwrap_or_default(),
                ]
            });
            context.show(
                &members,
                Table::new(["member", "role", "teams", "email"], rows, "No members."),
            )
        }
    }
}

async fn add(args: AddArgs, context: &Context) -> Result<()> {
    let writing = context.add(|tx| {
        let known = tx.catalog().member(&args.name.as_str().into()).cloned();
        let done = if known.is_some() { "Updated" } else { "Added" };
        let mut member = known.unwrap_or_else(|| Member::new(args.name.as_str()));
        member.admin = (member.admin || args.admin) && !args.no_admin;
        member.email = args.email.clone().or(member.email);
        if args.subject.is_some() && args.subject != member.subject {
            (member.subject, member.issuer) = (args.subject.clone(), None);
        }
        tx.put_member(member.clone())?;
        Ok((done, member))
    });
    let (done, member) = writing.await?;
    context.show(
        &member,
        format!("{done} {} {}.", if member.admin { "admin" } else { "member" }, member.id),
    )
}
