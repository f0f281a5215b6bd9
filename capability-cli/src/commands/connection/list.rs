//! `connection list`.

use anyhow::Result;
use capability_rail::{Connection, Paging, Status, url_secrets};
use serde::Serialize;
use serde_json::json;

use crate::Context;
use crate::connections::with_keys;
use crate::output::{Table, note};

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    connection: Connection,
    /// `None` while the kill switch is off.
    status: Option<Status>,
}

pub(super) async fn run(context: &Context) -> Result<()> {
    let view = context.view().await?;
    let states = with_keys(view.library().clone())?.build().connections(&context.caller()).await?;
    let row = |connection: Connection| {
        let state = states.iter().find(|state| state.id == connection.id);
        Row { status: state.map(|state| state.readiness.status), connection }
    };
    let mut rows: Vec<_> =
        view.read().connections(&Paging::all()).items.into_iter().map(row).collect();
    rows.sort_by(|a, b| a.connection.name.cmp(&b.connection.name));
    if !view.catalog().is_switched_on() {
        note("The kill switch is off, so no connection is in use.");
    }
    let is_in_clear = |stored: &Connection| !url_secrets::in_clear(&stored.settings.url).is_empty();
    if view.principal().admin && view.catalog().connections().any(is_in_clear) {
        note("An earlier release stored a URL's secret in clear; `connection reseal` seals it.");
    }
    let cells = rows.iter().map(|Row { connection, status }| {
        let settings = &connection.settings;
        let auth = json!(settings.auth).as_str().unwrap_or_default().to_owned();
        let status = match status {
            _ if !connection.enabled => "disabled".into(),
            Some(_) if settings.per_member && context.member.is_none() => "per member".into(),
            Some(status) => status.to_string(),
            None => "switched off".into(),
        };
        [connection.name.clone(), connection.id.to_string(), auth, status, settings.url.clone()]
    });
    context
        .show(&rows, Table::new(["name", "id", "auth", "status", "url"], cells, "No connections."))
}
