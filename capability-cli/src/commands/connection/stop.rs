//! `connection disable` and `connection remove`.

use anyhow::Result;
use capability_rail::{Connection, Error, Transaction};
use capability_sources::Network;
use serde_json::json;

use super::{explained, find, open};
use crate::Context;
use crate::output::{confirm, counted};

#[derive(Debug, clap::Args)]
pub(crate) struct RemoveArgs {
    /// The connection's name or id
    name: String,
    /// Do not ask before deleting stored credentials
    #[arg(long, short)]
    yes: bool,
}

pub(super) async fn disable(name: &str, context: &Context) -> Result<()> {
    let disabling = context.write(|tx| {
        let connection = find(tx.read(), name)?;
        tx.disable_connection(&connection.id)?;
        others(tx, &connection)
    });
    let others = disabling.await?;
    let text = format!("Disabled connection {name}.{}", still_through(&others));
    context.show(&json!({"disabled": name, "stillThrough": others}), text)
}

pub(super) async fn remove(RemoveArgs { name, yes }: RemoveArgs, context: &Context) -> Result<()> {
    let (source, connection) = open(&name, Network::public(), context).await?;
    let lost =
        source.secrets_lost(&context.caller(), &connection.id, None).await.map_err(explained)?;
    let credentials = counted(lost, "stored credential");
    confirm(&format!("Remove connection {name} with {credentials}?"), yes || lost == 0)?;
    let removing = context.write(|tx| {
        tx.remove_connection(&connection.id)?;
        others(tx, &connection)
    });
    let others = removing.await?;
    let text = format!(
        "Removed connection {name} with its grants and {credentials}.{}",
        still_through(&others)
    );
    context.show(&json!({"removed": name, "credentials": lost, "stillThrough": others}), text)
}

fn others(tx: &Transaction, connection: &Connection) -> Result<Vec<String>, Error> {
    let others = tx.read().other_connections_to_server(connection)?;
    Ok(others.into_iter().map(|other| other.name).collect())
}

fn still_through(others: &[String]) -> String {
    match others {
        [] => String::new(),
        _ => format!(" Its server is still reached through: {}.", others.join(", ")),
    }
}
