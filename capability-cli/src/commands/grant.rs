//! `grant`, `revoke` and `grants`.

use anyhow::{Result, anyhow};
use capability_rail::{Catalog, Error, Grant, Paging, Reader, Role, Subject, Target};
use serde::Serialize;

use crate::Context;
use crate::output::Table;

#[derive(Debug, clap::Args)]
pub(crate) struct Pair {
    /// org, team:NAME or member:NAME
    who: Subject,
    /// marketplace:NAME, plugin:NAME, plugin:MARKETPLACE/NAME, connection:NAME or a capability
    what: String,
}

#[derive(Debug, clap::Args)]
pub(crate) struct GrantArgs {
    #[command(flatten)]
    pair: Pair,
    /// viewer; editor, who also publishes; or manager, who also grants
    #[arg(long, value_name = "R", default_value = "viewer")]
    role: Role,
    /// WHO is not in the directory, but comes from the identity provider's claims or the host
    #[arg(long)]
    unlisted: bool,
}

/// A grant in the words that `grant` takes, and with its target's id.
#[derive(Serialize)]
pub(super) struct Shown {
    who: Subject,
    what: String,
    role: Role,
    target: Target,
}

impl Shown {
    pub(super) fn new(read: Reader<'_>, grant: Grant) -> Self {
        Self {
            what: read.label(&grant.target),
            who: grant.subject,
            role: grant.role,
            target: grant.target,
        }
    }
}

impl std::fmt::Display for Shown {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} is {} of {}", self.who, self.role, self.what)
    }
}

pub(crate) async fn grant(args: GrantArgs, context: &Context) -> Result<()> {
    let GrantArgs { pair: Pair { who, what }, role, unlisted } = args;
    let writing = context.write(|tx| {
        let target = tx.read().find(&what)?;
        let what = tx.read().label(&target);
        tx.grant(who.clone(), &target, role)?;
        if !unlisted {
            check_listed(tx.catalog(), &who)?;
        }
        Ok(Shown { who: who.clone(), what, role, target })
    });
    let shown = writing.await?;
    context.show(&shown, format!("Granted: {shown}."))
}

/// A mistyped name would wait for whoever is given that name later.
fn check_listed(catalog: &Catalog, who: &Subject) -> Result<(), Error> {
    match who {
        Subject::Team(id) if catalog.team(id).is_none() => Err(Error::not_found("team", id)),
        Subject::Member(id) if catalog.member(id).is_none() => Err(Error::not_found("member", id)),
        _ => Ok(()),
    }
}

pub(crate) async fn revoke(Pair { who, what }: Pair, context: &Context) -> Result<()> {
    let mut remaining: Vec<Shown> = Vec::new();
    let writing = context.write(|tx| {
        let target = tx.read().find(&what)?;
        let label = tx.read().label(&target);
        let revoked = tx.revoke(&who, &target);
        let admitting = tx.read().grants_admitting(&who, &target);
        remaining = admitting.into_iter().map(|grant| Shown::new(tx.read(), grant)).collect();
        revoked.map(|()| label)
    });
    let revoked = writing.await;
    let still: String =
        remaining.iter().map(|grant| format!("\nStill admitted: {grant}.")).collect();
    let what = revoked.map_err(|error| match error.downcast_ref() {
        Some(Error::NotFound { what: "grant", .. }) => {
            anyhow!(Error::conflict(&who, format!("holds no grant on {what} itself.{still}")))
        }
        _ => error,
    })?;
    let json = serde_json::json!({"who": who, "what": what, "stillAdmitting": remaining});
    context.show(&json, format!("Revoked {what} from {who}.{still}"))
}

pub(crate) async fn list(context: &Context) -> Result<()> {
    let view = context.view().await?;
    let grants = view.read().grants(&Paging::all()).items.into_iter();
    let mut grants: Vec<_> = grants.map(|grant| Shown::new(view.read(), grant)).collect();
    grants.sort_by(|a, b| (&a.who, &a.what).cmp(&(&b.who, &b.what)));
    let rows = grants.iter().map(|it| [it.who.to_string(), it.what.clone(), it.role.to_string()]);
    context.show(&grants, Table::new(["who", "what", "role"], rows, "No grants."))
}
