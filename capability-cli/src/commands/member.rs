//! `member`.

use anyhow::Result;
use capability_rail::admin::{AddMember, EditMember};
use capability_rail::{Member, MemberId, TeamId};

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
        Command::List => list(context).await,
    }
}

async fn add(args: AddArgs, context: &Context) -> Result<()> {
    let mut request = AddMember::new(args.name);
    request.admin = args.admin;
    request.email = args.email;
    request.subject = args.subject;
    let member = context.adding(async |admin| admin.add_member(&request).await).await?;
    context.show(&member, format!("Added {} {}.", role(&member), member.id))
}

async fn edit(EditArgs { name, changes }: EditArgs, context: &Context) -> Result<()> {
    let mut request = EditMember::new(name);
    if changes.admin || changes.no_admin {
        request.admin = Some(changes.admin);
    }
    if changes.email.is_some() || changes.no_email {
        request.email = Some(changes.email);
    }
    if changes.subject.is_some() || changes.no_subject {
        request.subject = Some(changes.subject);
    }
    let edited = context.admin().await?.edit_member(&request).await?;
    let mut text = format!("Updated {} {}.", role(&edited.member), edited.member.id);
    if let Some(subject) = &edited.still_signs_in_as {
        text += &format!("\nThey still sign in as subject {subject:?}; --no-subject ends that.");
    }
    if let Some(email) = &edited.binds_again_by {
        text += &format!("\nWhoever next signs in as {email} is bound to them.");
    }
    context.show(&edited, text)
}

async fn remove(id: MemberId, context: &Context) -> Result<()> {
    let removed = context.admin().await?.remove_member(&id).await?;
    let twins = twins_left("member", id.as_str(), &removed.twins);
    let mut text = format!("Removed member {id}.{twins}");
    if !removed.was_listed {
        text += "\nThey were not in the directory. While your host or identity provider admits \
                 them, grants to the organization and to their teams still apply.";
    }
    context.show(&removed, text)
}

async fn list(context: &Context) -> Result<()> {
    let members = context.admin().await?.members().await?;
    let rows = members.iter().map(|member| {
        let teams: Vec<_> = member.teams.iter().map(TeamId::as_str).collect();
        let email = member.email.clone().unwrap_or_default();
        [member.id.to_string(), role(member).into(), teams.join(", "), email]
    });
    context.show(&members, Table::new(["member", "role", "teams", "email"], rows, "No members."))
}

fn role(member: &Member) -> &'static str {
    if member.admin { "admin" } else { "member" }
}
