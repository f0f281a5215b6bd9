//! A segment of a catalog's objects, and which of them each grant reaches.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::Cache;
use crate::catalog::HeldGrants;
use crate::search::collection::Part;
use crate::search::doc_set::{DocSet, DocSetBuilder};
use crate::search::segment::Segment;
use crate::{Catalog, Kind, Object, Subject, Target};

/// A subject with no more grants than this is looked up again each time.
const MAX_UNCACHED_GRANTS: usize = 16;
/// Each takes one bit for each object.
pub(super) const MAX_CACHED_SUBJECTS: usize = 512;

/// A finished piece of a [`CatalogIndex`](super::CatalogIndex).
#[derive(Clone)]
pub struct IndexShard {
    /// Objects that changed or left since it was built are not visible in it.
    pub(super) part: Part,
    pub(super) layout: Arc<Layout>,
}

pub(super) struct Layout {
    /// The documents under each target of the plugins' [cascades](Catalog::cascade). A plugin whose
    /// cascade changes is indexed again, so this stays true of every visible document.
    reach: HashMap<Target, SmallVec<[Range<u16>; 2]>>,
    pub(super) skills: DocSet,
    /// The documents that a subject's grants reach, for as long as it holds those very grants. They
    /// outlive every change to anything else.
    by_subject: Mutex<Cache<Subject, (HeldGrants, DocSet)>>,
}

impl IndexShard {
    /// The segment holds each plugin's objects together, in the order of their ids.
    pub(super) fn new(segment: Segment, catalog: &Catalog) -> Self {
        let part = Part::whole(segment);
        let objects: Vec<_> =
            part.visible.iter().filter_map(|doc| part.segment.object(doc)).collect();
        let mut reach: HashMap<_, SmallVec<[Range<u16>; 2]>> = HashMap::default();
        let mut docs = 0..0;
        for siblings in objects.chunk_by(|a, b| a.plugin == b.plugin) {
            docs = docs.end..docs.end + siblings.len() as u16;
            for target in catalog.cascade(&Target::from(&siblings[0].plugin)) {
                let ranges = reach.entry(target).or_default();
                match ranges.last_mut() {
                    Some(last) if last.end == docs.start => last.end = docs.end,
                    _ => ranges.push(docs.clone()),
                }
            }
        }
        let skills = part.visible.filter(|doc| objects[usize::from(doc)].kind == Kind::Skill);
        let by_subject = Mutex::new(super::cache(MAX_CACHED_SUBJECTS));
        Self { layout: Arc::new(Layout { reach, skills, by_subject }), part }
    }

    pub(super) fn live_count(&self) -> usize {
        self.part.visible.count()
    }

    /// Adds the documents that a subject's grants reach, whether or not they were removed.
    pub(super) fn add_granted(
        &self,
        catalog: &Catalog,
        subject: &Subject,
        grants: &HeldGrants,
        docs: &mut DocSetBuilder,
    ) {
        if grants.len() <= MAX_UNCACHED_GRANTS {
            return self.add_reach(catalog, grants, docs);
        }
        if let Some((cached_for, reached)) = self.layout.by_subject.lock().get(subject)
            && cached_for.ptr_eq(grants)
        {
            return docs.add_all(reached);
        }
        let mut reached = DocSetBuilder::new(self.part.segment.len());
        self.add_reach(catalog, grants, &mut reached);
        let reached = reached.finish();
        docs.add_all(&reached);
        self.layout.by_subject.lock().insert(subject.clone(), (grants.clone(), reached));
    }

    fn add_reach(&self, catalog: &Catalog, grants: &HeldGrants, docs: &mut DocSetBuilder) {
        for target in grants.keys() {
            if let Target::Object(id) = target {
                if let Some(doc) = catalog.object(id).and_then(|object| self.find(object)) {
                    docs.add(doc);
                }
            } else if let Some(ranges) = self.layout.reach.get(target) {
                ranges
                    .iter()
                    .for_each(|range| docs.add_range(range.start.into()..range.end.into()));
            }
        }
    }

    /// The document of any version of an object, even if it was removed.
    fn find(&self, object: &Object) -> Option<u16> {
        let siblings = self.layout.reach.get(&Target::from(&object.plugin))?.first()?;
        let origins = &self.part.segment.origins[siblings.start.into()..siblings.end.into()];
        let id = Some(&object.id);
        let at =
            origins.binary_search_by_key(&id, |origin| origin.object().map(|it| &it.id)).ok()?;
        Some(siblings.start + at as u16)
    }

    pub(super) fn remove(&mut self, object: &Object) {
        if let Some(doc) = self.find(object).filter(|doc| self.part.visible.contains(*doc)) {
            Arc::make_mut(&mut self.part.visible).remove(doc);
        }
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.part.visible.iter().filter_map(|doc| self.part.segment.object(doc))
    }

    pub(super) fn bytes(&self) -> usize {
        let entry = size_of::<(Target, SmallVec<[Range<u16>; 2]>)>();
        self.part.segment.bytes() + self.layout.reach.capacity() * entry
    }
}

impl fmt::Debug for IndexShard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IndexShard").field("objects", &self.live_count()).finish_non_exhaustive()
    }
}
