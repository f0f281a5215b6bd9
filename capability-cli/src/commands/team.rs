//! `team`.

use std::collections::BTreeMap;

use anyhow::Result;
use capability_rail::{Error, Paging, Reader, TeamId};
use serde::Serialize;
use serde_json::json;

use crate::Context;
use crate::output::Table;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Add a team, or put members on one
    Add(Args),
    /// Take members off a team; with none named, remove the team and its grants
    Remove(Args),
    /// List the teams and their members
    List,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The team
    team: String,
    /// Members, as `member add` named them
    #[arg(value_name = "MEMBER")]
    members: Vec<String>,
}

#[derive(Serialize)]
struct Roster {
    id: TeamId,
    members: Vec<String>,
}

pub(crate) async fn run(command: Command, context: &Context) -> Result<()> {
    let changed = match command {
        Command::List => {
            let teams = rosters(context.view().await?.read())?;
            let rows = teams.iter().map(|it| [it.id.to_string(), it.members.join(", ")]);
            return context.show(&teams, Table::new(["team", "members"], rows, "No teams."));
        }
        Command::Remove(Args { team, members }) if members.is_empty() => {
            context.write(|tx| tx.remove_team(team.as_str())).await?;
            return context
                .show(&json!({"removed": team}), format!("Removed team {team} and its grants."));
        }
        Command::Add(Args { team, members }) => {
            let writing = context.add(|tx| {
                tx.add_team(team.as_str())?;
                members.iter().try_for_each(|it| tx.join_team(team.as_str(), it.as_str()))?;
                roster(tx.read(), &team)
            });
            writing.await?
        }
        Command::Remove(Args { team, members }) => {
            let writing = context.write(|tx| {
                members.iter().try_for_each(|it| tx.leave_team(team.as_str(), it.as_str()))?;
                roster(tx.read(), &team)
            });
            writing.await?
        }
    };
    let members =
        if changed.members.is_empty() { "no members".into() } else { changed.members.join(", ") };
    context.show(&changed, format!("Team {}: {members}.", changed.id))
}

fn roster(read: Reader<'_>, team: &str) -> Result<Roster, Error> {
    rosters(read)?
        .into_iter()
        .find(|it| it.id.as_str() == team)
        .ok_or_else(|| Error::not_found("team", team))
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
