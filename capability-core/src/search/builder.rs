//! Builds a segment: turns each document's terms into each term's documents.

use foldhash::HashMap;

use super::doc_set::DocSet;
use super::document::{AnalyzedDocument, Attributes};
use super::lexicon::LexiconBuilder;
use super::postings::{Column, Posting};
use super::segment::{MAX_DOCUMENTS, MAX_POSTINGS, OFFSET_BITS, Segment, bucket_of};
use super::strings::Strings;
use super::term::Term;
use super::vector::{CONTEXT_WEIGHT, with_context};

/// A term is stored as a column, not a list, when more than one document in this many has it.
const COLUMN_SHARE: usize = 4;
/// At this many documents, the builder reserves room for all the postings that a segment can hold.
const RESERVE_AT_DOCUMENTS: usize = 256;
/// A term with no more postings than this stays a list, which is as fast and smaller.
const MIN_COLUMN_POSTINGS: usize = 32;

/// What is known of a term so far. It is one small struct, since each lookup is likely a cache
/// miss.
struct TermStats {
    number: u32,
    documents: u16,
    /// The last document that had the term, counted from 1.
    last_doc: u16,
}

#[derive(Default)]
pub(super) struct SegmentBuilder {
    names: Strings,
    titles: Strings,
    attributes: Vec<Attributes>,
    lexicon: LexiconBuilder,
    terms: HashMap<Term, TermStats>,
    /// `term number << 8 | weight`, for one document after another.
    postings: Vec<u32>,
    /// Where each document's postings end.
    ends: Vec<usize>,
}

impl SegmentBuilder {
    pub(super) fn len(&self) -> usize {
        self.attributes.len()
    }

    pub(super) fn is_full(&self) -> bool {
        self.len() >= MAX_DOCUMENTS || self.postings.len() >= MAX_POSTINGS
    }

    pub(super) fn push(&mut self, entry: AnalyzedDocument<'_>) {
        let doc = self.len() as u16;
        if self.len() == RESERVE_AT_DOCUMENTS {
            // Pages that are never written cost nothing, and the allocator returns a block this
            // large to the system when it is freed.
            self.postings.reserve_exact(MAX_POSTINGS);
        }
        self.names.push(entry.name);
        self.titles.push(entry.title);
        self.attributes.push(entry.attributes.clone());
        let context_words = entry.context.spellings.iter().map(String::as_str);
        for word in entry.vector.spellings().chain(context_words) {
            self.lexicon.add(word, doc);
        }

        // Both are sorted by term, so one pass merges them.
        let mut context = entry.context.terms.iter().copied().peekable();
        for (term, mut weight) in entry.vector.postings() {
            while let Some(context_term) = context.next_if(|next| *next <= term) {
                if context_term == term.word() {
                    weight = with_context(term, weight);
                } else {
                    self.add_posting(context_term.body_only(), CONTEXT_WEIGHT);
                }
            }
            self.add_posting(term, weight);
        }
        context.for_each(|term| self.add_posting(term.body_only(), CONTEXT_WEIGHT));
        entry.exact_terms().for_each(|term| self.add_posting(term, 1));
        self.ends.push(self.postings.len());
    }

    #[inline]
    fn add_posting(&mut self, term: Term, weight: u8) {
        let number = self.terms.len() as u32;
        let doc = self.attributes.len() as u16;
        let stats =
            self.terms.entry(term).or_insert(TermStats { number, documents: 0, last_doc: 0 });
        if stats.last_doc != doc {
            stats.documents += 1;
            stats.last_doc = doc;
            self.postings.push(stats.number << 8 | u32::from(weight));
        }
    }

    /// Returns the segment and, in the order they were pushed, the documents' numbers in it.
    pub(super) fn finish(mut self) -> (Segment, Vec<u16>) {
        let mut order: Vec<usize> = (0..self.len()).collect();
        order.sort_by_key(|pushed| (self.titles.get(*pushed), self.names.get(*pushed)));
        let mut doc_numbers = vec![0; order.len()];
        for (doc, pushed) in order.iter().enumerate() {
            doc_numbers[*pushed] = doc as u16;
        }

        let mut segment = Segment {
            names: order.iter().map(|pushed| self.names.get(*pushed)).collect(),
            titles: order.iter().map(|pushed| self.titles.get(*pushed)).collect(),
            attributes: order.iter().map(|pushed| self.attributes[*pushed].clone()).collect(),
            lexicon: std::mem::take(&mut self.lexicon).finish(&doc_numbers),
            posting_count: self.postings.len(),
            ..Segment::default()
        };
        let mut cursors = self.lay_out(&mut segment);
        for (doc, pushed) in order.into_iter().enumerate() {
            let start = pushed.checked_sub(1).map_or(0, |before| self.ends[before]);
            for posting in &self.postings[start..self.ends[pushed]] {
                let cursor = &mut cursors[(posting >> 8) as usize];
                let weight = *posting as u8;
                if let Some((_, column)) = segment.columns.get_mut(!*cursor as usize) {
                    column.weights[doc] = weight;
                } else {
                    segment.lists[*cursor as usize] = Posting::new(doc as u16, weight);
                    *cursor += 1;
                }
            }
        }
        for (_, column) in &mut segment.columns {
            column.present = DocSet::of_nonzero(&column.weights);
        }
        (segment, doc_numbers)
    }

    /// Fills the dictionary and makes room for the postings. Returns, by term number, where its
    /// list starts, or the bitwise NOT of its column's index.
    fn lay_out(&mut self, segment: &mut Segment) -> Vec<u32> {
        let mut counts = vec![0; self.terms.len()];
        segment.terms.reserve_exact(self.terms.len() + 1);
        for (term, TermStats { number, documents, .. }) in std::mem::take(&mut self.terms) {
            counts[number as usize] = documents;
            segment.terms.push(term.0 << OFFSET_BITS | u64::from(number));
        }
        segment.terms.sort_unstable();
        let buckets = segment.terms.len() / 4 + 1;
        segment.directory = vec![0; buckets + 1];

        let mut cursors = vec![0; segment.terms.len()];
        let mut listed = 0;
        for slot in &mut segment.terms {
            let term = Term(*slot >> OFFSET_BITS);
            let number = *slot as usize % (1 << OFFSET_BITS);
            segment.directory[bucket_of(term, buckets) + 1] += 1;
            *slot = term.0 << OFFSET_BITS | u64::from(listed);
            let count = counts[number];
            if usize::from(count) > MIN_COLUMN_POSTINGS.max(self.len() / COLUMN_SHARE) {
                cursors[number] = !(segment.columns.len() as u32);
                let column = Column { weights: vec![0; self.len()], present: DocSet::default() };
                segment.columns.push((term, column));
            } else {
                cursors[number] = listed;
                listed += u32::from(count);
            }
        }
        segment.terms.push(listed.into());
        for bucket in 1..=buckets {
            segment.directory[bucket] += segment.directory[bucket - 1];
        }
        segment.lists = vec![Posting::default(); listed as usize];
        cursors
    }
}
