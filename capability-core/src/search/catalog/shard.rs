//! A segment of a catalog's objects, with a lookup from an object's id to its document.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use crate::search::builder::SegmentBuilder;
use crate::search::collection::Part;
use crate::search::doc_set::DocSet;
use crate::{Kind, Object, PluginId};

/// A finished piece of a [`CatalogIndex`](super::CatalogIndex).
#[derive(Clone)]
pub struct IndexShard {
    /// Objects that changed or left since it was built are not visible in it.
    pub(super) part: Part,
    pub(super) layout: Arc<Layout>,
}

pub(super) struct Layout {
    /// Documents by plugin, then object id.
    docs: Vec<u16>,
    plugins: HashMap<PluginId, Range<usize>>,
    pub(super) skills: DocSet,
}

impl IndexShard {
    /// The builder holds objects in the order of [`sort_key`](super::sort_key).
    pub(super) fn new(builder: SegmentBuilder) -> Self {
        let (segment, docs) = builder.finish();
        let mut plugins: HashMap<_, Range<usize>> = HashMap::default();
        let mut skills = DocSet::none(segment.len());
        for (at, doc) in docs.iter().enumerate() {
            if let Some(object) = segment.object(*doc) {
                plugins.entry(object.plugin.clone()).or_insert(at..at).end = at + 1;
                skills.set(*doc, object.kind == Kind::Skill);
            }
        }
        Self { part: Part::whole(segment), layout: Arc::new(Layout { docs, plugins, skills }) }
    }

    pub(super) fn live_count(&self) -> usize {
        self.part.visible.count()
    }

    pub(super) fn docs_of(&self, plugin: &PluginId) -> &[u16] {
        self.layout.plugins.get(plugin).map_or(&[], |range| &self.layout.docs[range.clone()])
    }

    /// The object's document, unless it was removed.
    pub(super) fn find(&self, object: &Object) -> Option<u16> {
        let docs = self.docs_of(&object.plugin);
        let id = |doc: &u16| self.part.segment.object(*doc).map(|object| &object.id);
        let at = docs.binary_search_by_key(&Some(&object.id), id).ok()?;
        Some(docs[at]).filter(|doc| self.part.visible.contains(*doc))
    }

    pub(super) fn remove(&mut self, object: &Object) {
        if let Some(doc) = self.find(object) {
            Arc::make_mut(&mut self.part.visible).set(doc, false);
        }
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.part.visible.iter().filter_map(|doc| self.part.segment.object(doc))
    }

    pub(super) fn bytes(&self) -> usize {
        self.part.segment.bytes() + self.layout.docs.len() * 2 + self.layout.plugins.capacity() * 33
    }
}

impl fmt::Debug for IndexShard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IndexShard").field("objects", &self.live_count()).finish_non_exhaustive()
    }
}
