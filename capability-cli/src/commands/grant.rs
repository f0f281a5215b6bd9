//! `grant`, `revoke` and `grants`.

use anyhow::{Result, anyhow};
use capability_rail::{
    Conflict, Entity, Error, Grant, MemberId, Paging, Reader, Role, Subject, Target,
};
use serde::Serialize;
use serde_json::json;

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
            tx.read().require_listed(&who)?;
        }
        Ok(Shown { who: who.clone(), what, role, target })
    });
    let shown = writing.await?;
    context.show(&shown, format!("Granted: {shown}."))
}

/// Whatever still gets through after a removal.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Remaining {
    still_admitting: Vec<Shown>,
    still_admins: Vec<MemberId>,
}

impl Remaining {
    const MAX_LINES: usize = 20;

    pub(super) fn new(read: Reader<'_>, people: &[Subject], targets: &[Target]) -> Self {
        let remaining = read.remaining_access(people, targets);
        let grants = remaining.grants.into_iter().map(|grant| Shown::new(read, grant));
        Self { still_admitting: grants.collect(), still_admins: remaining.admins }
    }

    /// Adds its fields to a command's JSON object.
    pub(super) fn beside(&self, result: impl Serialize) -> serde_json::Value {
        let mut fields = serde_json::Map::new();
        for part in [json!(result), json!(self)] {
            if let serde_json::Value::Object(part) = part {
                fields.extend(part);
            }
        }
        fields.into()
    }
}

impl std::fmt::Display for Remaining {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for grant in self.still_admitting.iter().take(Self::MAX_LINES) {
            write!(f, "\nStill admitted: {grant}.")?;
        }
        let more = self.still_admitting.len().saturating_sub(Self::MAX_LINES);
        if more > 0 {
            write!(f, "\nStill admitted by {more} more; `capability grants` lists all grants.")?;
        }
        if !self.still_admins.is_empty() {
            let admins: Vec<_> = self.still_admins.iter().map(MemberId::as_str).collect();
            write!(f, "\nStill admitted by the admin role: {}.", admins.join(", "))?;
        }
        Ok(())
    }
}

pub(crate) async fn revoke(Pair { who, what }: Pair, context: &Context) -> Result<()> {
    let mut remaining = Remaining::default();
    let writing = context.write(|tx| {
        let target = tx.read().find(&what)?;
        let label = tx.read().label(&target);
        let revoked = tx.revoke(&who, &target);
        if revoked.is_err() && tx.principal().admin {
            tx.read().require_known(&who)?;
        }
        remaining = Remaining::new(tx.read(), std::slice::from_ref(&who), &[target]);
        revoked.map(|()| label)
    });
    let revoked = writing.await;
    let what = revoked.map_err(|error| match error.downcast_ref() {
        Some(Error::NotFound { what: Entity::Grant, .. }) => {
            anyhow!(Error::from(Conflict::NotGranted {
                subject: who.clone(),
                what: what.clone(),
                remaining: remaining.to_string()
            }))
        }
        _ => error,
    })?;
    let json = remaining.beside(json!({"who": who, "what": what}));
    context.show(&json, format!("Revoked {what} from {who}.{remaining}"))
}

pub(crate) async fn list(context: &Context) -> Result<()> {
    let view = context.view().await?;
    let grants = view.read().grants(&Paging::all()).items.into_iter();
    let mut grants: Vec<_> = grants.map(|grant| Shown::new(view.read(), grant)).collect();
    grants.sort_by(|a, b| (&a.who, &a.what).cmp(&(&b.who, &b.what)));
    let rows = grants.iter().map(|it| [it.who.to_string(), it.what.clone(), it.role.to_string()]);
    context.show(&grants, Table::new(["who", "what", "role"], rows, "No grants."))
}
