//! Indexed documents, and the part of them that one caller sees.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::builder::IndexBuilder;
use super::doc_set::DocSet;
use super::document::{Document, Origin};
use super::segment::Segment;
use super::tuning::TextTuning;

/// Indexed documents. Build one by collecting [`Document`]s, and keep it: cloning is cheap.
#[derive(Debug, Clone, Default)]
pub struct Collection(Selection);

/// The documents of a [`Collection`] that one caller may see. The others have no effect on a
/// ranking, not even on its scores.
#[derive(Clone, Default)]
pub struct Selection {
    pub(super) parts: Arc<[Part]>,
}

/// A segment, and which of its documents the caller may see.
#[derive(Clone)]
pub(super) struct Part {
    pub(super) segment: Arc<Segment>,
    pub(super) visible: Arc<DocSet>,
}

impl Part {
    pub(super) fn whole(segment: Segment) -> Self {
        Self { visible: Arc::new(DocSet::all(segment.len())), segment: Arc::new(segment) }
    }

    /// Tells its segment from every other that is alive.
    pub(super) fn address(&self) -> usize {
        Arc::as_ptr(&self.segment).addr()
    }
}

/// The parts that have a visible document, each with the index of its selection.
pub(super) fn visible_parts(selections: &[Selection]) -> SmallVec<[(usize, &Part); 8]> {
    let numbered = selections.iter().enumerate();
    let parts = numbered
        .flat_map(|(index, selection)| selection.parts.iter().map(move |part| (index, part)));
    parts.filter(|(_, part)| part.visible.count() > 0).collect()
}

impl FromIterator<Document> for Collection {
    fn from_iter<I: IntoIterator<Item = Document>>(documents: I) -> Self {
        tuned_collection(documents, &TextTuning::DEFAULT)
    }
}

/// Indexes documents with other parameters than the default ones.
pub fn tuned_collection(
    documents: impl IntoIterator<Item = Document>,
    tuning: &TextTuning,
) -> Collection {
    let documents = documents.into_iter();
    let mut builder = IndexBuilder::new(documents.size_hint().0);
    documents.for_each(|document| document.analyze(tuning, |entry| builder.push(entry)));
    Collection(Selection { parts: builder.finish().into_iter().map(Part::whole).collect() })
}

impl Collection {
    /// Every document.
    pub fn all(&self) -> Selection {
        self.0.clone()
    }

    /// The documents for whose name `shows` returns `true`.
    pub fn select(&self, mut shows: impl FnMut(&str) -> bool) -> Selection {
        let narrow = |part: &Part| {
            let visible = part.visible.filter(|doc| shows(part.segment.name(doc)));
            Part { segment: part.segment.clone(), visible: Arc::new(visible) }
        };
        Selection { parts: self.0.parts.iter().map(narrow).collect() }
    }

    /// Roughly how much memory it holds, in bytes.
    pub fn bytes(&self) -> usize {
        let text = |origin: &Origin| origin.title().len() + origin.description().len();
        let bytes = |part: &Part| {
            part.segment.bytes() + part.segment.origins.iter().map(text).sum::<usize>()
        };
        self.0.parts.iter().map(bytes).sum()
    }
}

impl Selection {
    /// Those of its documents whose names pass a test.
    pub fn select(&self, shows: impl FnMut(&str) -> bool) -> Self {
        Collection(self.clone()).select(shows)
    }

    /// The documents' names, in no promised order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().flat_map(|part| part.visible.iter().map(|doc| part.segment.name(doc)))
    }

    /// How many documents it has.
    pub fn len(&self) -> usize {
        self.parts.iter().map(|part| part.visible.count()).sum()
    }

    /// Whether it has no document.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl fmt::Debug for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Selection").field("len", &self.len()).finish_non_exhaustive()
    }
}
