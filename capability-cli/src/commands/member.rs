//! `member`.

use anyhow::Result;
use capability_rail::{Member, MemberEdit, MemberId, Paging};
use serde_json::json;

use crate::Context;
use crate::output::{Table, twins_left};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Add a member
    Add(AddArgs),
    /// Change a member's role, e-mail address or subject
    Edit(EditArgs),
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
    /// Binds them at first sign-in, once the provider has verified it
    #[arg(long, value_name = "E")]
    email: Option<String>,
    /// Their subject at the identity provider
    #[arg(long, value_name = "SUB")]
    subject: Option<String>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct EditArgs {
    /// The member
    name: String,
    #[command(flatten)]
    changes: Changes,
}

#[derive(Debug, clap::Args)]
#[group(required = true, multiple = true)]
struct Changes {
    /// Give the admin role
    #[arg(long)]
    admin: bool,
    /// Take the admin role away
    #[arg(long, conflicts_with = "admin")]
    no_admin: bool,
    /// Binds them at their next sign-in, if they have no subject
    #[arg(long, value_name = "E")]
    email: Option<String>,
    /// Forget their e-mail address
    #[arg(long, conflicts_with = "email")]
    no_email: bool,
    /// Their subject at the identity provider
    #[arg(long, value_name = "SUB")]
    subject: Option<String>,
    /// Forget their subject, so that their e-mail address binds them again
    #[arg(long, conflicts_with = "subject")]
    no_subject: bool,
}

pub(crate) async fn run(command: Command, context: &Context) -> Result<()> {
    match command {
        Command::Add(args) => add(args, context).await,
        Command::Edit(args) => edit(args, context).await,
        Command::Remove { name } => remove(name.into(), context).await,
        Command::List => {
            let members = context.view().await?.read().members(&Paging::all())?.items;
            let rows = members.iter().map(|it| {
                let teams: Vec<_> = it.teams.iter().map(|team| team.as_str()).collect();
                [
                    it.id.to_string(),
                    role(it).into(),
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
    let mut member = Member::new(args.name);
    member.admin = args.admin;
    member.email = args.email;
    member.subject = args.subject;
    let mut exists = false;
    let adding = context.add(|tx| {
        exists = tx.principal().admin && tx.catalog().member(&member.id).is_some();
        tx.add_member(member.clone())
    });
    match adding.await {
        Err(error) if exists => return Err(error.context("to change a member, use `member edit`")),
        added => added?,
    }
    context.show(&member, format!("Added {} {}.", role(&member), member.id))
}

async fn edit(EditArgs { name, changes }: EditArgs, context: &Context) -> Result<()> {
    let mut edit = MemberEdit::default();
    edit.admin = (changes.admin || changes.no_admin).then_some(changes.admin);
    edit.email = (changes.email.is_some() || changes.no_email).then_some(changes.email);
    edit.subject = (changes.subject.is_some() || changes.no_subject).then_some(changes.subject);
    let member = context.write(|tx| tx.edit_member(name.as_str(), &edit)).await?;
    let mut text = format!("Updated {} {name}.", role(&member));
    match (&member.subject, &member.email) {
        (Some(subject), _) if edit.email.is_some() && edit.subject.is_none() => {
            text +=
                &format!("\nThey still sign in as subject {subject:?}; --no-subject ends that.");
        }
        (None, Some(email)) if edit.subject.is_some() => {
            text += &format!("\nWhoever next signs in as {email} is bound to them.");
        }
        _ => {}
    }
    context.show(&member, text)
}

async fn remove(id: MemberId, context: &Context) -> Result<()> {
    let view = context.view().await?;
    view.library().remove_member(&context.caller(), &id).await?;
    let twins = view.catalog().twin_members(&id);
    let mut text = format!("Removed member {id}.{}", twins_left("member", id.as_str(), &twins));
    if view.catalog().member(&id).is_none() {
        text += "\nThey were not in the directory. While your host or identity provider admits \
                 them, grants to the organization and to their teams still apply.";
    }
    context.show(&json!({"removed": id, "twins": twins}), text)
}

fn role(member: &Member) -> &'static str {
    if member.admin { "admin" } else { "member" }
}
