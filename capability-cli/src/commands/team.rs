//! `team`.

use std::collections::BTreeMap;

use anyhow::Result;
use capability_rail::{Error, MemberId, Paging, Reader, Subject, TeamId};
use serde::Serialize;
use serde_json::json;

use super::grant::Remaining;
use crate::Context;
use crate::output::{Table, confirm, counted, twins_left};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Add a team, or put members on one
    Add {
        /// The team
        team: TeamId,
        /// Members, as `member add` named them
        #[arg(value_name = "MEMBER")]
        members: Vec<MemberId>,
    },
    /// Take members off a team
    Remove {
        /// The team
        team: TeamId,
        /// The members; `team delete` deletes the team itself
        #[arg(value_name = "MEMBER", required = true)]
        members: Vec<MemberId>,
    },
    /// Delete a team and its grants; its members stay
    Delete {
        /// The team
        team: TeamId,
        /// Do not ask first
        #[arg(long)]
        yes: bool,
    },
    /// List the teams and their members
    List,
}

#[derive(Serialize)]
struct Roster {
    id: TeamId,
    members: Vec<String>,
}

impl Roster {
    fn new(read: Reader<'_>, team: &TeamId) -> Self {
        let members = read.members_of(team).iter().map(MemberId::to_string).collect();
        Self { id: team.clone(), members }
    }
}

impl std::fmt::Display for Roster {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.members.as_slice() {
            [] => write!(f, "Team {}: no members.", self.id),
            members => write!(f, "Team {}: {}.", self.id, members.join(", ")),
        }
    }
}

pub(crate) async fn run(command: Command, context: &Context) -> Result<()> {
    match command {
        Command::Add { team, members } => {
            let adding = context.add(|tx| {
                tx.add_to_team(&team, &members)?;
                Ok(Roster::new(tx.read(), &team))
            });
            let roster = adding.await?;
            context.show(&roster, &roster)
        }
        Command::Remove { team, members } => remove(&team, &members, context).await,
        Command::Delete { team, yes } => delete(&team, yes, context).await,
        Command::List => {
            let teams = rosters(context.view().await?.read())?;
            let rows = teams.iter().map(|team| [team.id.to_string(), team.members.join(", ")]);
            context.show(&teams, Table::new(["team", "members"], rows, "No teams."))
        }
    }
}

async fn remove(team: &TeamId, members: &[MemberId], context: &Context) -> Result<()> {
    let people: Vec<_> = members.iter().map(Subject::member).collect();
    let writing = context.write(|tx| {
        members.iter().try_for_each(|member| tx.leave_team(team, member))?;
        let read = tx.read();
        let targets = read.targets_granted_to(&Subject::team(team));
        let roster = Roster::new(read, team);
        let mut twins = String::new();
        for member in members {
            let mut on_team = tx.catalog().twin_members(member);
            on_team.retain(|twin| roster.members.iter().any(|name| name == twin.as_str()));
            twins += &twins_left("member", member.as_str(), &on_team);
        }
        Ok((roster, Remaining::new(read, &people, &targets), twins))
    });
    let (roster, remaining, twins) = writing.await?;
    context.show(&remaining.beside(&roster), format!("{roster}{remaining}{twins}"))
}

async fn delete(team: &TeamId, yes: bool, context: &Context) -> Result<()> {
    let subject = Subject::team(team);
    let view = context.view().await?;
    view.principal().require_admin()?;
    view.read().require_known(&subject)?;
    let members = counted(view.read().members_of(team).len(), "member");
    let grants = counted(view.read().targets_granted_to(&subject).len(), "grant");
    confirm(&format!("Delete team {team}, which has {members}, and its {grants}?"), yes)?;

    let writing = context.write(|tx| {
        let people: Vec<_> = tx.read().members_of(team).into_iter().map(Subject::Member).collect();
        let targets = tx.read().targets_granted_to(&subject);
        tx.remove_team(team)?;
        Ok(Remaining::new(tx.read(), &people, &targets))
    });
    let remaining = writing.await?;
    let twins = view.catalog().twin_teams(team);
    let left = twins_left("team", team.as_str(), &twins);
    let json = remaining.beside(json!({"deleted": team, "twins": twins}));
    context.show(&json, format!("Deleted team {team} and its grants.{remaining}{left}"))
}

fn rosters(read: Reader<'_>) -> Result<Vec<Roster>, Error> {
    let teams = read.teams(&Paging::all())?.items.into_iter();
    let mut rosters: BTreeMap<_, Vec<_>> = teams.map(|team| (team.id, Vec::new())).collect();
    for member in read.members(&Paging::all())?.items {
        for team in member.teams {
            rosters.entry(team).or_default().push(member.id.to_string());
        }
    }
    Ok(rosters.into_iter().map(|(id, members)| Roster { id, members }).collect())
}
