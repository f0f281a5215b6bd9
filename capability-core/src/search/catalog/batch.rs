//! A batch of objects that are waiting to be indexed.

use std::fmt;
use std::sync::Arc;

use super::IndexShard;
use crate::search::TermVector;
use crate::search::builder::IndexBuilder;
use crate::search::document::{AnalyzedDocument, Context, Origin};
use crate::search::segment::MAX_DOCUMENTS;
use crate::{Catalog, Object, Status};

/// A batch's segments share a lexicon, and only the one in progress holds its postings twice. More
/// batches can use more threads.
const MAX_OBJECTS: usize = 6 * MAX_DOCUMENTS;

/// Objects that a [`CatalogIndex`](super::CatalogIndex) needs term vectors for. Batches are
/// independent, so they can be filled at the same time.
pub struct IndexBatch {
    catalog: Catalog,
    objects: Vec<Arc<Object>>,
    filled: usize,
    builder: IndexBuilder,
}

impl IndexBatch {
    /// Drops the objects that are out of service, and spreads the rest evenly over as few batches
    /// as possible. They go by marketplace and plugin, so that what a grant reaches lies together.
    pub(super) fn plan(catalog: &Catalog, mut objects: Vec<&Arc<Object>>) -> Vec<Self> {
        // An id's first 16 bytes as a number, which settles most comparisons without reading the
        // id.
        let prefix = |id: &str| {
            let bytes = id.bytes().chain(std::iter::repeat(0)).take(16);
            bytes.fold(0_u128, |number, byte| number << 8 | u128::from(byte))
        };
        objects.sort_by_cached_key(|object| {
            (prefix(object.plugin.as_str()), &object.plugin, &object.id)
        });
        objects.dedup_by_key(|object| Arc::as_ptr(object));
        let in_service = |siblings| {
            let siblings: &[&Arc<Object>] = siblings;
            let plugin = catalog.plugin(&siblings[0].plugin)?;
            catalog.is_in_service(plugin).then_some((&plugin.marketplaces, siblings))
        };
        let mut plugins: Vec<_> =
            objects.chunk_by(|a, b| a.plugin == b.plugin).filter_map(in_service).collect();
        plugins.sort_by_key(|(marketplaces, _)| *marketplaces);
        let objects = plugins.into_iter().flat_map(|(_, siblings)| siblings);
        let objects: Vec<_> = objects.filter(|object| !object.archived).collect();

        let batches = objects.len().div_ceil(MAX_OBJECTS).max(1);
        let size = objects.len().div_ceil(batches);
        let batch = |objects: &[&&Arc<Object>]| Self {
            catalog: catalog.clone(),
            objects: objects.iter().map(|object| Arc::clone(object)).collect(),
            filled: 0,
            builder: IndexBuilder::new(objects.len()),
        };
        objects.chunks(size.max(1)).map(batch).collect()
    }

    /// The objects, in the order that their vectors must come.
    pub fn objects(&self) -> &[Arc<Object>] {
        &self.objects
    }

    /// Takes the vectors of the next objects.
    pub fn fill(&mut self, vectors: impl IntoIterator<Item = TermVector>) {
        // Objects come plugin by plugin, so each plugin's words are analyzed once.
        let mut current_plugin = None;
        for (object, vector) in self.objects[self.filled..].iter().zip(vectors) {
            self.filled += 1;
            let Some(plugin) = self.catalog.plugin(&object.plugin) else { continue };
            current_plugin.take_if(|(id, _)| *id != &plugin.id);
            let (_, context) = current_plugin.get_or_insert_with(|| {
                let texts = [&plugin.name].into_iter().chain(&plugin.keywords);
                (&plugin.id, Context::new(texts.map(String::as_str)))
            });
            // Whether a member has signed in to a bound server is not known here.
            let usable = object.status() == Status::Ready || object.binding().is_some();
            let digest =
                object.content.as_ref().and_then(|content| content.digest.as_bytes().first_chunk());
            let fingerprint = digest.copied().map_or(0, u32::from_le_bytes);
            self.builder.push(AnalyzedDocument {
                name: &object.name().to_string(),
                vector: &vector,
                context,
                origin: Origin::Object(object.clone()),
                fingerprint,
                demoted: !usable,
            });
        }
    }

    /// Builds the shards of the objects that were filled.
    pub fn finish(self) -> Vec<IndexShard> {
        let segments = self.builder.finish().into_iter();
        segments.map(|segment| IndexShard::new(segment, &self.catalog)).collect()
    }
}

impl fmt::Debug for IndexBatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IndexBatch").field("objects", &self.objects.len()).finish_non_exhaustive()
    }
}
