//! A source of a host plugin, narrowed to what the caller's organization lets them use.

use std::sync::Arc;

use async_trait::async_trait;
use capability_core::{ExecuteRequest, Execution, Failure, Match, SearchType};

use crate::{Description, Offer, Source, View};

pub(crate) struct Granted {
    plugin: String,
    source: Arc<dyn Source>,
    /// What stands before the title in each of its names.
    name_start: String,
    calls_out: bool,
}

impl Granted {
    pub(crate) fn new(plugin: &str, source: Arc<dyn Source>) -> Self {
        let name_start = match source.prefix() {
            Some("host") => format!("host:{plugin}:"),
            Some(prefix) => format!("{prefix}:"),
            None => String::new(),
        };
        let calls_out = source.manifest().is_some_and(|manifest| manifest.calls_out);
        Self { plugin: plugin.to_owned(), source, name_start, calls_out }
    }

    fn is_stopped(&self, view: &View) -> bool {
        self.calls_out && !view.catalog().is_switched_on()
    }

    fn shows(&self, view: &View, name: &str) -> bool {
        let title = name.strip_prefix(&self.name_start).filter(|_| !self.is_stopped(view));
        title.is_some_and(|title| {
            view.catalog().shows_host_capability(view.principal(), &self.plugin, title)
        })
    }

    fn source_of(&self, view: &View, name: &str) -> Result<&dyn Source, Failure> {
        if self.shows(view, name) { Ok(&*self.source) } else { Err(Failure::unknown_capability()) }
    }
}

#[async_trait]
impl Source for Granted {
    fn prefix(&self) -> Option<&str> {
        self.source.prefix()
    }

    async fn offer(&self, view: &View, search_type: SearchType) -> Result<Offer, Failure> {
        let shows_all = view.catalog().shows_whole_host_plugin(view.principal(), &self.plugin);
        if shows_all == Some(false) || self.is_stopped(view) {
            return Ok(Offer::default());
        }
        let mut offer = self.source.offer(view, search_type).await?;
        if shows_all.is_none() {
            for selection in &mut offer.selections {
                *selection = selection.select(|name| self.shows(view, name));
            }
            // A note may be about something that the caller does not see.
            offer.notes.clear();
        }
        Ok(offer)
    }

    async fn resolve(&self, view: &View, name: &str) -> Result<Description, Failure> {
        self.source_of(view, name)?.resolve(view, name).await
    }

    async fn describe(&self, view: &View, name: &str) -> Result<Match, Failure> {
        self.source_of(view, name)?.describe(view, name).await
    }

    async fn execute(&self, view: &View, request: &ExecuteRequest) -> Result<Execution, Failure> {
        self.source_of(view, &request.name)?.execute(view, request).await
    }
}
