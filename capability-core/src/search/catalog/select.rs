//! Selects the documents that a caller's grants let them see.

use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::shard::MAX_CACHED_SUBJECTS;
use super::{Cache, CatalogIndex, IndexShard};
use crate::catalog::HeldGrants;
use crate::search::Selection;
use crate::search::collection::Part;
use crate::search::doc_set::DocSetBuilder;
use crate::{Principal, Subject};

/// A selection takes at most one bit for each object.
const MAX_CACHED: usize = 2048;

/// All that a selection depends on. Members of the same teams have the same audience, unless they
/// hold grants of their own.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Audience {
    /// `None` for an admin, who sees everything.
    subjects: Option<SmallVec<[Subject; 8]>>,
    skills_only: bool,
}

/// Entries never go stale, because a change to the catalog makes a new index with an empty cache.
/// Filling it again is cheap, since each shard keeps what a subject's grants reach.
#[derive(Debug)]
pub(super) struct SelectionCache(Mutex<Cache<Audience, Selection>>);

impl Default for SelectionCache {
    fn default() -> Self {
        Self(Mutex::new(super::cache(MAX_CACHED)))
    }
}

impl CatalogIndex {
    /// The objects for which [`Catalog::shows`](crate::Catalog::shows) holds, or the skills among
    /// them.
    pub fn select(&self, who: &Principal, skills_only: bool) -> Selection {
        let grants = &self.catalog.grants;
        let is_shared_or_has_grants = |subject: &Subject| {
            !matches!(subject, Subject::Member(_)) || grants.has_subject(subject)
        };
        let subjects =
            (!who.admin).then(|| who.subjects().filter(is_shared_or_has_grants).collect());
        let audience = Audience { subjects, skills_only };
        if let Some(selection) = self.selections.0.lock().get(&audience) {
            return selection.clone();
        }
        let held: Option<Vec<_>> = audience.subjects.as_ref().map(|subjects| {
            subjects
                .iter()
                .filter_map(|subject| Some((subject, grants.held_by(subject)?)))
                .collect()
        });
        let shards = self.shards.iter().filter(|_| self.catalog.is_switched_on());
        let parts = shards.filter_map(|shard| self.narrow(shard, held.as_deref(), skills_only));
        let selection = Selection { parts: parts.collect() };
        self.selections.0.lock().insert(audience, selection.clone());
        selection
    }

    /// What the cached selections and the shards' cached grants come to, if every member searches.
    pub(super) fn selection_bytes(&self) -> usize {
        let directory = &self.catalog.directory;
        let sets = directory.members.len().min(MAX_CACHED)
            + directory.teams.len().min(MAX_CACHED_SUBJECTS);
        sets * self.shards.iter().map(IndexShard::live_count).sum::<usize>() / 8
    }

    /// The part of a shard that some subjects' grants reach, if any. `None` stands for an admin's.
    fn narrow(
        &self,
        shard: &IndexShard,
        held: Option<&[(&Subject, &HeldGrants)]>,
        skills_only: bool,
    ) -> Option<Part> {
        let live = &shard.part.visible;
        let mut docs = DocSetBuilder::new(shard.part.segment.len());
        match held {
            Some(held) => {
                for (subject, grants) in held {
                    shard.add_granted(&self.catalog, subject, grants, &mut docs);
                }
                docs.keep_only(live);
            }
            None => docs.add_all(live),
        }
        if skills_only {
            docs.keep_only(&shard.layout.skills);
        }
        let visible = docs.finish();
        match visible.count() {
            0 => None,
            count if count == live.count() => Some(shard.part.clone()),
            _ => Some(Part { segment: shard.part.segment.clone(), visible: Arc::new(visible) }),
        }
    }
}
