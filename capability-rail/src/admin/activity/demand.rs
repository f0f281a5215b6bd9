//! What people looked for and did not get.
//!
//! Their searches saw only what was granted. So the cause is found afterwards, by searching again
//! as the admin who asks.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use capability_core::store::Day;
use capability_core::{Caller, Error, Principal, SearchRequest, SearchResult, Target};
use schemars::JsonSchema;
use serde::Deserialize;

use super::first_day;
use super::grouping::group;
use super::searches::{PastSearch, past_searches};
use crate::titles::Titles;
use crate::usage::{DemandCause, DemandEntry};
use crate::{Rail, View};

/// A search whose result was among this many first matches has done its job.
const GOOD_RANKS: usize = 3;
/// Each group costs one search.
const MAX_GROUPS: usize = 100;
/// A source that is slow to answer would make every one of them wait.
const TIME_FOR_SEARCHES: Duration = Duration::from_secs(20);
const MATCHES_PER_SEARCH: usize = 20;
const SIMILAR_SHOWN: usize = 5;

/// The request of [`Rail::demand`]. The default asks about all the days that are kept.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ListDemand {
    /// Only the last so many days in UTC, of which today is one.
    pub days: Option<u32>,
    /// Only this cause.
    pub cause: Option<DemandCause>,
}

/// A cause, and the name of the capability that it is about.
type Finding = (DemandCause, Option<String>);

impl Rail {
    /// What members looked for and did not get, with similar queries grouped and the most asked
    /// first. It reads the newest 100,000 records, at most 4,000 of each member, and explains up
    /// to 100 groups. It is empty unless queries are kept. For admins.
    pub async fn demand(
        &self,
        caller: &Caller,
        request: &ListDemand,
    ) -> Result<Vec<DemandEntry>, Error> {
        let view = self.library().admin(caller).activity_view().await?;
        let since = first_day(&view, request.days)?;
        let mut entries = self.demand_since(&view, since, MAX_GROUPS).await?;
        entries.retain(|entry| request.cause.is_none_or(|cause| cause == entry.cause));
        Ok(entries)
    }

    pub(super) async fn demand_since(
        &self,
        view: &View,
        since: Day,
        max_groups: usize,
    ) -> Result<Vec<DemandEntry>, Error> {
        let mut searches = past_searches(view, since).await?;
        searches.retain(|search| !is_met(search));
        let mut groups = self.library().compute(view, move || group(searches)).await?;
        // A search that found good matches and ran nothing is the least likely to have failed.
        groups.sort_by_cached_key(|group| {
            let failed = group.iter().filter(|one| one.kept.weak || one.led_to.is_some()).count();
            Reverse((failed, group.len()))
        });
        groups.truncate(max_groups);

        let began = Instant::now();
        let mut entries: Vec<DemandEntry> = Vec::new();
        for group in &groups {
            let Some(first) = group.first().filter(|_| began.elapsed() < TIME_FOR_SEARCHES) else {
                break;
            };
            let request = SearchRequest::new(first.kept.query.as_str()).limit(MATCHES_PER_SEARCH);
            if let Ok(everything) = self.best_matches(view, &request).await {
                entries.extend(explain(view, group, &everything));
            }
        }
        entries.sort_by_key(|entry| Reverse((entry.count, entry.members, entry.last_asked)));
        entries.truncate(max_groups);
        Ok(entries)
    }
}

fn is_met(search: &PastSearch) -> bool {
    let mut first_matches = search.kept.matches.iter().take(GOOD_RANKS);
    first_matches.any(|name| Some(name) == search.led_to.as_ref())
}

/// One entry for each cause in a group. `everything` is what an admin finds for its query.
fn explain(view: &View, group: &[PastSearch], everything: &SearchResult) -> Vec<DemandEntry> {
    let good_ranks = if everything.weak { 0 } else { GOOD_RANKS };
    let good: Vec<&String> =
        everything.matches.iter().take(good_ranks).map(|found| &found.name).collect();
    let best = good.first().copied();
    let target = best.and_then(|name| view.read().find(name).ok());
    let mut by_finding = BTreeMap::<Finding, Vec<&PastSearch>>::new();
    for search in group {
        let fits = |name: &&String| {
            search.kept.matches.contains(name)
                || everything.matches.iter().any(|found| found.name == **name)
        };
        let ran = search.led_to.as_ref().filter(fits);
        let is_withheld = best.is_some_and(|name| !search.kept.matches.contains(name))
            && target
                .as_ref()
                .map_or(search.kept.weak, |target| is_hidden_from(view, search, target));
        // What ran after a weak search was a makeshift. What has been added, granted or given
        // words since is no longer wanted.
        let finding = if is_withheld && (search.kept.weak || ran.is_none()) {
            Some((DemandCause::NotGranted, best.cloned()))
        } else if let Some(name) = ran {
            (!good.contains(&name)).then(|| (DemandCause::RankedLow, Some(name.clone())))
        } else {
            (search.kept.weak && best.is_none()).then_some((DemandCause::Missing, None))
        };
        if let Some(finding) = finding {
            by_finding.entry(finding).or_default().push(search);
        }
    }
    by_finding.into_iter().map(|(finding, searches)| entry(view, finding, &searches)).collect()
}

/// Of a host's own user, only the name is known and not the teams.
fn is_hidden_from(view: &View, search: &PastSearch, target: &Target) -> bool {
    let Some((uid, name)) = &search.member else { return false };
    let catalog = view.catalog();
    let org = &view.principal().org;
    let who = match catalog.member_by_uid(*uid) {
        Some(member) => Ok(Principal::of_member(org, member)),
        None => Caller::asserted(org, name, [], false).resolve(catalog),
    };
    who.is_ok_and(|who| catalog.access(&who, target).is_none())
}

fn entry(view: &View, (cause, name): Finding, searches: &[&PastSearch]) -> DemandEntry {
    let mut queries: Vec<String> = Vec::new();
    for query in searches.iter().map(|search| search.kept.query.trim()) {
        let is_new = || queries.iter().all(|known| known.to_lowercase() != query.to_lowercase());
        if queries.len() <= SIMILAR_SHOWN && is_new() {
            queries.push(query.into());
        }
    }
    let mut queries = queries.into_iter();
    let members = searches.iter().filter_map(|search| search.member.as_ref());
    let members: BTreeSet<_> = members.map(|(uid, _)| uid).collect();
    DemandEntry {
        query: queries.next().unwrap_or_default(),
        count: searches.len(),
        cause,
        members: members.len(),
        last_asked: searches.iter().map(|search| search.at).max().unwrap_or_default(),
        similar: queries.collect(),
        title: name.as_ref().and_then(|name| Titles::of(view.catalog(), name).title),
        name,
    }
}
