//! Gathers what every source offers, and ranks or lists it.

use std::panic::AssertUnwindSafe;

use capability_core::internal::object_of;
use capability_core::search::MatchExplanation;
use capability_core::{Caller, Failure, SearchRequest, SearchResult, SearchType};
use futures::FutureExt;
use futures::future::{join, join_all};

use super::{Rail, Report};
use crate::ranking::Ranker;
use crate::source::panicked;
use crate::{Offer, Operation, Source, View, marketplace};

const NO_MATCH: &str = "Nothing matched. Try other words or a broader type, search for * to see your plugins, or ask an admin for access.";
const WEAK_MATCH: &str = "Even the best match fits poorly, so what you want may not exist here. Do not run a match unless its summary fits the task. Otherwise try other words, or tell the user that nothing fits.";

/// A search, with the reasons for its order.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ExplainedSearch {
    /// What the search returns.
    #[serde(flatten)]
    pub result: SearchResult,
    /// One for each match, in the same order.
    pub explanations: Vec<MatchExplanation>,
    /// The words of the query that nothing which the caller sees has.
    pub unmatched_words: Vec<String>,
}

impl Rail {
    /// Finds the caller's best matches across all sources, as `search_capabilities` does.
    pub async fn search(
        &self,
        caller: &Caller,
        request: impl Into<SearchRequest>,
    ) -> Result<SearchResult, Failure> {
        self.search_in(&self.view_for(caller, Operation::Search).await?, request).await
    }

    /// The same, in a view that the request has already opened.
    #[tracing::instrument(name = "search", level = "debug", skip_all, fields(outcome))]
    pub async fn search_in(
        &self,
        view: &View,
        request: impl Into<SearchRequest>,
    ) -> Result<SearchResult, Failure> {
        let request = request.into();
        let report = Report::in_view(self, Operation::Search, view).of_query(&request.query);
        let searching = AssertUnwindSafe(self.best_matches(view, &request)).catch_unwind();
        let outcome = searching.await.unwrap_or_else(|_| Err(panicked()));
        match &outcome {
            Ok(result) => report.found(result),
            Err(failure) => report.refused(failure),
        }
        outcome
    }

    pub(crate) async fn best_matches(
        &self,
        view: &View,
        request: &SearchRequest,
    ) -> Result<SearchResult, Failure> {
        Ok(self.ranked(Ranker { view, request, explain: false }).await?.result)
    }

    /// Searches as a view's caller, and says which words and fields gave each match its score.
    /// Observers and the activity log are not told, so an admin can try a search as a member.
    ///
    /// # Errors
    ///
    /// As for [`search`](Self::search).
    pub async fn explain_search(
        &self,
        view: &View,
        request: impl Into<SearchRequest>,
    ) -> Result<ExplainedSearch, Failure> {
        let request = request.into();
        self.ranked(Ranker { view, request: &request, explain: true }).await
    }

    async fn ranked(&self, ranker: Ranker<'_>) -> Result<ExplainedSearch, Failure> {
        let Ranker { view, request, .. } = ranker;
        request.check(self.0.limits.query_bytes)?;
        if request.is_overview() {
            let result = self.overview(view, request).await?;
            return Ok(ExplainedSearch { result, ..ExplainedSearch::default() });
        }
        let mut offer = self.offers(view, request.search_type).await;
        let ranking = match &self.0.semantic {
            Some(semantic) => semantic.rank(ranker, &mut offer).await?,
            None => ranker.by_words(&offer.selections).await?,
        };
        let mut result = SearchResult::default();
        result.matches.reserve_exact(ranking.hits.len());
        let mut explanations = Vec::new();
        let mut of_hits = ranking.explanations.into_iter();
        for hit in ranking.hits {
            let explanation = of_hits.next();
            let found = match object_of(&hit) {
                Some(object) => marketplace::match_if_shown(view, object, &hit.name),
                None => offer.describe(hit.selection, &hit.name),
            };
            if let Some(found) = found {
                result.matches.push(found.scored(hit.score));
                explanations.extend(explanation);
            }
        }
        self.0.marketplace.add_connection_states(view, &mut result.matches).await;
        result.weak = ranking.weak || result.matches.is_empty();
        if result.weak {
            let advice = if result.matches.is_empty() { NO_MATCH } else { WEAK_MATCH };
            offer.notes.insert(0, advice.to_owned());
        }
        result.hint = (!offer.notes.is_empty()).then(|| offer.notes.join(" "));
        Ok(ExplainedSearch { result, explanations, unmatched_words: ranking.unmatched_words })
    }

    pub(super) async fn offers(&self, view: &View, search_type: SearchType) -> Offer {
        // The marketplace has no deadline: loading its index is the wait, and it happens once.
        let marketplace = self.0.marketplace.offer(view, search_type);
        let (own, added) = join(marketplace, self.offers_of_added_sources(view, search_type)).await;
        own.unwrap_or_else(|failure| missing(&*self.0.marketplace, &failure.message)).and(added)
    }

    pub(crate) async fn offers_of_added_sources(
        &self,
        view: &View,
        search_type: SearchType,
    ) -> Offer {
        let added = self.0.sources.all();
        let offers = added.iter().map(|added| self.offer_of(&*added.source, view, search_type));
        join_all(offers).await.into_iter().fold(Offer::default(), Offer::and)
    }

    /// A source that fails, panics or is slow loses only its own matches.
    pub(super) async fn offer_of(
        &self,
        source: &dyn Source,
        view: &View,
        search_type: SearchType,
    ) -> Offer {
        let offering = AssertUnwindSafe(source.offer(view, search_type)).catch_unwind();
        match tokio::time::timeout(self.0.limits.source_deadline, offering).await {
            Ok(Ok(Ok(offer))) => offer,
            Ok(Ok(Err(failure))) => missing(source, &failure.message),
            Ok(Err(_)) => missing(source, &panicked().message),
            Err(_) => missing(source, "It took too long."),
        }
    }
}

fn missing(source: &dyn Source, why: &str) -> Offer {
    let source = source.prefix().unwrap_or("api");
    metrics::counter!("capability_source_failures_total", "source" => source.to_owned())
        .increment(1);
    Offer::default()
        .note(format!("The {source} source could not answer, so its matches are missing. {why}"))
}
