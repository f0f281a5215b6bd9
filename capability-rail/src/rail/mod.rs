//! The [`Rail`]: one search and one way to execute, over every source.

mod builder;
mod embed;
mod execute;
mod report;
mod search;

use std::fmt;
use std::sync::Arc;

use capability_core::{Caller, Failure};

use self::builder::Limits;
pub use self::builder::RailBuilder;
use self::report::Report;
use crate::marketplace::Marketplace;
use crate::semantic::Semantic;
use crate::{Library, Observer, Operation, Source, View};

/// Searches and executes the capabilities of a [`Library`] and of any other [`Source`]. Cloning is
/// cheap.
#[derive(Clone)]
pub struct Rail(Arc<RailInner>);

struct RailInner {
    library: Library,
    marketplace: Marketplace,
    sources: Vec<Arc<dyn Source>>,
    observers: Vec<Box<dyn Observer>>,
    semantic: Option<Semantic>,
    limits: Limits,
}

impl Rail {
    /// A rail with the library's marketplace as its only source.
    pub fn new(library: Library) -> Self {
        Self::builder(library).build()
    }

    /// A rail with more sources, observers or other limits.
    pub fn builder(library: Library) -> RailBuilder {
        RailBuilder::new(library)
    }

    /// Its library.
    pub fn library(&self) -> &Library {
        &self.0.library
    }

    /// Tells the observers of a call that was refused before it reached the rail, such as one whose
    /// arguments did not parse. The view, where one was opened, names the member.
    pub fn record_refusal(
        &self,
        caller: &Caller,
        view: Option<&View>,
        operation: Operation,
        failure: &Failure,
    ) {
        let member = view.map_or(caller.named_member(), |view| view.principal().member.as_ref());
        Report::begin(self, operation, caller.org(), member).refused(failure);
    }

    async fn view_for(&self, caller: &Caller, operation: Operation) -> Result<View, Failure> {
        self.library().view(caller).await.map_err(|error| {
            let failure = crate::failure_from(error);
            self.record_refusal(caller, None, operation, &failure);
            failure
        })
    }
}

impl fmt::Debug for Rail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rail").field("limits", &self.0.limits).finish_non_exhaustive()
    }
}
