//! The source of `plugin:` names: the objects in the library.

use std::sync::Arc;

use async_trait::async_trait;
use capability_core::internal::{Presentation, asks_for_file};
use capability_core::{
    Action, ActionType, Connection, ExecuteRequest, Execution, Failure, Kind, Match, Name, Object,
    Readiness, Requirement, SearchType, Status,
};

use crate::contents::{blobs, text_and_files};
use crate::library::INLINE_BYTES;
use crate::{
    Description, Effect, Offer, Source, View, failure_from, linked_files, skipped_servers,
};

pub(crate) struct Marketplace {
    /// Asked for the state of the connections that plugins are bound to.
    other_sources: Vec<Arc<dyn Source>>,
    max_payload_bytes: usize,
}

#[async_trait]
impl Source for Marketplace {
    fn prefix(&self) -> Option<&str> {
        Some("plugin")
    }

    async fn offer(&self, view: &View, search_type: SearchType) -> Result<Offer, Failure> {
        if !is_wanted(search_type) || !view.catalog().is_switched_on() {
            return Ok(Offer::default());
        }
        let selecting = view.select_objects(search_type == SearchType::Skills);
        let selection = selecting.await.map_err(failure_from)?;
        let view = view.clone();
        Ok(Offer::default()
            .with(selection, move |name| match_of(&view, visible(&view, name)?, name)))
    }

    async fn resolve(&self, view: &View, name: &str) -> Result<Description, Failure> {
        let object = visible(view, name).ok_or_else(Failure::unknown_capability)?;
        Ok(Description::new(object.kind().as_str(), Effect::ReadOnly))
    }

    async fn describe(&self, view: &View, name: &str) -> Result<Match, Failure> {
        let object = visible(view, name).ok_or_else(Failure::unknown_capability)?;
        let shown = present(view, object, self.readiness_of(view, object).await);
        let mut found = shown.ok_or_else(Failure::unknown_capability)?.into_match(name);
        found.arguments_schema = Some(capability_core::internal::body_schema());
        Ok(found)
    }

    async fn execute(&self, view: &View, request: &ExecuteRequest) -> Result<Execution, Failure> {
        let object = resolved(view, &request.name).ok_or_else(Failure::unknown_capability)?;
        let readiness = self.readiness_of(view, object).await;
        let shown = present(view, object, readiness).ok_or_else(Failure::unknown_capability)?;

        let (text, files) = text_and_files(view, object).await?;
        let files = linked_files::served(view, object, files).await?;
        let text = String::from_utf8_lossy(&text);
        let (requirements, linked) = if asks_for_file(request) {
            (Vec::new(), Vec::new())
        } else {
            let linked = linked_files::capabilities(view, object, &text, &files);
            (self.requirements(view, object).await, linked)
        };
        let shown = shown.linking_to(linked);
        let mut execution =
            shown.execute(request, &text, &files, requirements, self.max_payload_bytes)?;
        if let Execution::File(file) = &mut execution
            && let Some(bytes) = blobs(view, file.digest.as_slice()).await?.pop()
        {
            let mut unfilled = file.clone();
            let is_large = bytes.len() > INLINE_BYTES;
            let fill = move || {
                unfilled.fill(bytes);
                unfilled
            };
            *file = if is_large { view.library().compute(view, fill).await? } else { fill() };
        }
        Ok(execution)
    }
}

impl Marketplace {
    pub(crate) fn new(other_sources: Vec<Arc<dyn Source>>, max_payload_bytes: usize) -> Self {
        Self { other_sources, max_payload_bytes }
    }

    /// Gives the `mcp` objects among some matches this member's state, which takes I/O to learn.
    pub(crate) async fn add_connection_states(&self, view: &View, matches: &mut [Match]) {
        for found in matches.iter_mut().filter(|it| it.kind.as_deref() == Some(Kind::Mcp.as_str()))
        {
            if let Some(server) = visible(view, &found.name)
                && let Some(shown) = present(view, server, self.readiness_of(view, server).await)
            {
                *found = shown.into_match(&found.name).scored(found.score);
            }
        }
    }

    async fn requirements(&self, view: &View, object: &Object) -> Vec<Requirement> {
        let catalog = view.catalog();
        let declared = catalog.servers_of(object.plugin()).filter(|_| object.kind() != Kind::Mcp);
        let servers: Vec<_> = declared.filter(|it| catalog.shows(view.principal(), it)).collect();
        let mut requirements = Vec::new();
        for server in servers {
            requirements
                .push(Requirement::new(server.title(), self.readiness_of(view, server).await));
        }
        for server in
            skipped_servers::of(view, object).iter().filter(|_| object.kind() != Kind::Mcp)
        {
            let stand_in = skipped_servers::connection(view, server);
            let mut readiness = self.readiness_through(view, stand_in, &server.name).await;
            if server.local && readiness.status == Status::NeedsAdminSetup {
                readiness = Status::NeedsInstall.into();
            }
            if requirements.iter().all(|installed| installed.name != server.name) {
                requirements.push(Requirement::new(&server.name, readiness));
            }
        }
        requirements.sort_by(|a, b| a.name.cmp(&b.name));
        requirements
    }

    async fn readiness_of(&self, view: &View, object: &Object) -> Readiness {
        if object.status() != Status::NeedsAdminSetup {
            return object.status().into();
        }
        let bound = object.binding().and_then(|id| view.catalog().connection(id));
        self.readiness_through(view, bound, object.title()).await
    }

    async fn readiness_through(
        &self,
        view: &View,
        bound: Option<&Connection>,
        server: &str,
    ) -> Readiness {
        // A connection that the caller does not reach shows as none at all.
        if let Some(connection) = bound
            && connection.enabled
            && view.catalog().reaches_connection(view.principal(), &connection.id)
        {
            for source in &self.other_sources {
                if let Some(readiness) = source.readiness(view, connection).await {
                    return readiness;
                }
            }
        }
        let set_up = || Action::new(ActionType::SetupConnection, format!("Set up {server}"), None);
        Readiness::new(Status::NeedsAdminSetup, view.principal().admin.then(set_up))
    }
}

fn visible<'a>(view: &'a View, name: &str) -> Option<&'a Object> {
    view.catalog().visible_object(view.principal(), &name.parse::<Name>().ok()?)
}

/// The rail executes only a name that it has resolved in the same view, so the grant is checked.
fn resolved<'a>(view: &'a View, name: &str) -> Option<&'a Object> {
    let Ok(Name::Object(_, id)) = name.parse() else { return None };
    view.catalog().object(&id)
}

/// An object's entry in a search or a listing.
pub(crate) fn match_of(view: &View, object: &Object, name: &str) -> Option<Match> {
    Some(present(view, object, object.status().into())?.into_match(name))
}

/// The same for an object that the index has found, whose grant is checked once more.
pub(crate) fn match_if_shown(view: &View, object: &Object, name: &str) -> Option<Match> {
    view.catalog().shows(view.principal(), object).then(|| match_of(view, object, name))?
}

/// Whether a search of this type covers the library's objects.
pub(crate) fn is_wanted(search_type: SearchType) -> bool {
    matches!(search_type, SearchType::All | SearchType::Marketplace | SearchType::Skills)
}

fn present<'a>(
    view: &'a View,
    object: &'a Object,
    readiness: Readiness,
) -> Option<Presentation<'a>> {
    let plugin = view.catalog().plugin(object.plugin())?;
    let marketplace = view.catalog().marketplace_shown(view.principal(), plugin);
    Some(Presentation::of_object(
        object,
        &plugin.name,
        marketplace.map(|it| it.name.as_str()),
        readiness,
    ))
}
