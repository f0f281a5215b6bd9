//! What a search sees of each connection: its tools, or a row that says why not.

use std::sync::Arc;

use capability_rail::{Failure, Offer, Principal, Status, View};
use futures::future::join_all;

use super::Shared;
use super::cache::{State, ToolList};
use super::secrets::{Holder, now};
use super::standing::Standing;
use super::status::Trouble;
use super::upstream::Fault;

/// A connection's tools as last listed, and what keeps the caller from them now.
pub(super) struct Sighting {
    state: State,
    pub(super) trouble: Option<Trouble>,
}

impl Shared {
    pub(super) async fn offer(self: &Arc<Self>, view: &View) -> Result<Offer, Failure> {
        let who = view.principal();
        // Admins reach every server that an import has declared. Those that nobody has enabled are
        // already found as `mcp` objects.
        let reached = view.catalog().visible_connections(who);
        let reached = reached.filter(|connection| connection.enabled || !who.admin).collect();
        let standings = self.standings(view, reached).await?;
        let sightings = join_all(standings.iter().map(|standing| self.sight(standing))).await;
        let both = standings.into_iter().zip(sightings);
        Ok(both.fold(Offer::default(), |offer, (standing, sighting)| {
            self.extend(offer, who, standing.holder, sighting)
        }))
    }

    /// Waits only for a list that has never been read, and only briefly.
    pub(super) async fn sight(self: &Arc<Self>, standing: &Standing) -> Sighting {
        let credential = match &standing.credential {
            Ok(credential) => credential.as_ref(),
            Err(trouble) => {
                return Sighting { state: State::default(), trouble: Some(trouble.clone()) };
            }
        };
        let slot = self.slot(&standing.holder, credential);
        if slot.is_due(&self.limits) {
            self.read_tools(&slot, credential);
        }
        let state = slot.first_reading(self.limits.cold_wait).await;
        let trouble = if credential.is_some_and(|credential| credential.is_dead(now())) {
            Some(Fault::Unauthorized.into())
        } else if state.read_at.is_none() {
            Some(Trouble::Slow)
        } else {
            state.fault.clone().map(Trouble::from)
        };
        Sighting { state, trouble }
    }

    fn extend(&self, mut offer: Offer, who: &Principal, holder: Holder, seen: Sighting) -> Offer {
        let (connection, tools): (_, Arc<ToolList>) = (holder.connection, seen.state.tools);
        if let Some(trouble) = seen.trouble {
            let report = self.report(who, &connection, &trouble);
            if report.status == Status::ConnectionFailed {
                offer = offer.note(report.message.clone());
            }
            let row = report.row(&connection);
            return offer.with(tools.stand_in(&connection), move |_: &str| Some(row.clone()));
        }
        if let Some(reason) = seen.state.cut_short {
            let name = &connection.name;
            offer = offer.note(format!(
                "The tool list of connection {name:?} may be incomplete or out of date: {reason}."
            ));
        }
        offer.with(tools.admitted(&connection), move |name: &str| tools.describe(&connection, name))
    }
}
