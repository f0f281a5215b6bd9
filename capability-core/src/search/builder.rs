//! Builds segments: turns each document's terms into each term's documents.

use std::sync::Arc;

use foldhash::HashMap;

use super::dictionary::DictionaryWriter;
use super::document::AnalyzedDocument;
use super::lexicon::LexiconBuilder;
use super::segment::{MAX_DOCUMENTS, MAX_POSTINGS, Segment, SortKeys};
use super::spellings::SpellingsBuilder;
use super::term::Term;
use super::vector::{CONTEXT_WEIGHT, with_context};

/// At this many documents, the builder reserves room for all the postings that a segment can hold.
const RESERVE_AT_DOCUMENTS: usize = 256;

/// What is known of a term so far. It is one small struct, since each lookup is likely a cache
/// miss.
struct TermStats {
    number: u32,
    documents: u16,
    /// The last document that had the term, counted from 1.
    last_doc: u16,
}

/// Fills one segment after another. They share one lexicon.
pub(super) struct IndexBuilder {
    segment_size: usize,
    finished: Vec<Segment>,
    current: SegmentBuilder,
    lexicon: LexiconBuilder,
}

#[derive(Default)]
struct SegmentBuilder {
    /// All but its words, its dictionary and the order of its ties.
    segment: Segment,
    spellings: SpellingsBuilder,
    terms: HashMap<Term, TermStats>,
    /// `term number << 8 | weight`, for one document after another.
    postings: Vec<u32>,
    /// How many postings each document has.
    lengths: Vec<u32>,
}

impl IndexBuilder {
    /// Makes segments of equal size, if it gets this many documents.
    pub(super) fn new(expected: usize) -> Self {
        let segment_size = match expected.div_ceil(MAX_DOCUMENTS) {
            0 | 1 => MAX_DOCUMENTS,
            segments => expected.div_ceil(segments),
        };
        Self {
            segment_size,
            finished: Vec::new(),
            current: SegmentBuilder::default(),
            lexicon: LexiconBuilder::default(),
        }
    }

    pub(super) fn push(&mut self, entry: AnalyzedDocument<'_>) {
        let SegmentBuilder { segment, postings, .. } = &self.current;
        if segment.len() >= self.segment_size || postings.len() >= MAX_POSTINGS {
            self.finished.push(std::mem::take(&mut self.current).finish(&self.lexicon));
        }
        self.current.push(entry, &mut self.lexicon);
    }

    pub(super) fn finish(self) -> Vec<Segment> {
        let Self { mut finished, current, lexicon, .. } = self;
        if current.segment.len() > 0 {
            finished.push(current.finish(&lexicon));
        }
        let lexicon = Arc::new(lexicon.finish());
        finished.iter_mut().for_each(|segment| segment.lexicon = lexicon.clone());
        finished
    }
}

impl SegmentBuilder {
    fn push(&mut self, entry: AnalyzedDocument<'_>, lexicon: &mut LexiconBuilder) {
        let doc = self.segment.len() as u16;
        if self.segment.len() == RESERVE_AT_DOCUMENTS {
            // Pages that are never written cost nothing, and the allocator returns a block this
            // large to the system when it is freed.
            self.postings.reserve_exact(MAX_POSTINGS);
        }
        let Segment { names, origins, sort_keys, contexts, .. } = &mut self.segment;
        names.push(entry.name);
        origins.push(entry.origin.clone());
        let AnalyzedDocument { fingerprint, demoted, .. } = entry;
        sort_keys.push(SortKeys { fingerprint, demoted, text_order: 0 });
        if contexts.last().is_none_or(|(_, terms)| *terms != entry.context.terms) {
            contexts.push((doc, entry.context.terms.clone()));
        }
        let context_words = entry.context.spellings.iter().map(String::as_str);
        let words = entry.vector.spellings().chain(context_words);
        self.spellings.push(words.map(|word| lexicon.number(word)));

        let earlier_postings = self.postings.len();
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
        self.lengths.push((self.postings.len() - earlier_postings) as u32);
    }

    #[inline]
    fn add_posting(&mut self, term: Term, weight: u8) {
        let number = self.terms.len() as u32;
        let doc = self.segment.len() as u16;
        let stats =
            self.terms.entry(term).or_insert(TermStats { number, documents: 0, last_doc: 0 });
        if stats.last_doc != doc {
            stats.documents += 1;
            stats.last_doc = doc;
            self.postings.push(stats.number << 8 | u32::from(weight));
        }
        let body_weight = if term == term.word() { 0 } else { weight };
        self.segment.max_body_weight = self.segment.max_body_weight.max(body_weight);
    }

    fn finish(self, lexicon: &LexiconBuilder) -> Segment {
        let Self { mut segment, spellings, terms, postings, lengths } = self;
        segment.names.shrink_to_fit();
        segment.origins.shrink_to_fit();
        segment.sort_keys.shrink_to_fit();
        segment.posting_count = postings.len();

        let mut by_text: Vec<u16> = (0..segment.len() as u16).collect();
        by_text.sort_by_cached_key(|doc| (segment.title(*doc), segment.name(*doc)));
        for (text_order, doc) in (0..).zip(by_text) {
            segment.sort_keys[usize::from(doc)].text_order = text_order;
        }

        let mut counts = vec![0; terms.len()];
        terms.values().for_each(|stats| counts[stats.number as usize] = stats.documents);
        let numbered = terms.into_iter().map(|(term, stats)| (term, stats.number));
        let mut writer =
            DictionaryWriter::new(numbered, &counts, segment.len(), segment.max_body_weight);
        let mut rest = postings.iter();
        for (doc, length) in (0..).zip(lengths) {
            for posting in rest.by_ref().take(length as usize) {
                writer.add(posting >> 8, doc, *posting as u8);
            }
        }
        drop(postings);
        segment.dictionary = writer.finish();
        segment.spellings = spellings.finish(lexicon, &segment.dictionary);
        segment
    }
}
