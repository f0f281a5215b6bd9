//! Inverting term vectors into a segment.

use foldhash::HashMap;

use super::bits::Bits;
use super::document::{Entry, Traits};
use super::lexicon::LexiconBuilder;
use super::postings::{Column, Posting};
use super::segment::{MAX_DOCUMENTS, MAX_POSTINGS, PLACE_BITS, Segment, bucket_of};
use super::strings::Strings;
use super::term::Term;
use super::vector::{CONTEXT_WEIGHT, with_context};

/// A term gets a column when more than one document in this many has it.
const COLUMN_SHARE: usize = 4;
/// From this many documents on, building is worth its own block of memory.
const LARGE: usize = 256;
/// Below this a list is as good, and lighter.
const MIN_COLUMN_POSTINGS: usize = 32;

/// Kept together, since each visit to a term is likely to miss the processor's caches.
struct Use {
    number: u32,
    documents: u16,
    /// The last document that had it, from 1.
    last: u16,
}

#[derive(Default)]
pub(super) struct SegmentBuilder {
    names: Strings,
    titles: Strings,
    traits: Vec<Traits>,
    lexicon: LexiconBuilder,
    terms: HashMap<Term, Use>,
    /// Document after document, a term's number above its weight.
    postings: Vec<u32>,
    ends: Vec<usize>,
}

impl SegmentBuilder {
    pub(super) fn len(&self) -> usize {
        self.traits.len()
    }

    pub(super) fn is_full(&self) -> bool {
        self.len() >= MAX_DOCUMENTS || self.postings.len() >= MAX_POSTINGS
    }

    pub(super) fn push(&mut self, entry: Entry<'_>) {
        let doc = self.len() as u16;
        if self.len() == LARGE {
            // Untouched room costs nothing, and so large a block goes back to the system when freed.
            self.postings.reserve_exact(MAX_POSTINGS);
        }
        self.names.push(entry.name);
        self.titles.push(entry.title);
        self.traits.push(entry.traits.clone());
        let around = entry.context.spellings.iter().map(String::as_str);
        entry.vector.spellings().chain(around).for_each(|word| self.lexicon.add(word, doc));

        let mut context = entry.context.terms.iter().copied().peekable();
        for (term, mut weight) in entry.vector.postings() {
            while let Some(shared) = context.next_if(|it| *it <= term) {
                if shared == term.word() {
                    weight = with_context(term, weight);
                } else {
                    self.post(shared.in_passing(), CONTEXT_WEIGHT);
                }
            }
            self.post(term, weight);
        }
        context.for_each(|term| self.post(term.in_passing(), CONTEXT_WEIGHT));
        entry.labels().for_each(|term| self.post(term, 1));
        self.ends.push(self.postings.len());
    }

    #[inline]
    fn post(&mut self, term: Term, weight: u8) {
        let (number, doc) = (self.terms.len() as u32, self.traits.len() as u16);
        let used = self.terms.entry(term).or_insert(Use { number, documents: 0, last: 0 });
        if used.last != doc {
            (used.documents, used.last) = (used.documents + 1, doc);
            self.postings.push(used.number << 8 | u32::from(weight));
        }
    }

    /// The segment, and the number in it of each document in the order pushed.
    pub(super) fn finish(mut self) -> (Segment, Vec<u16>) {
        let mut order: Vec<usize> = (0..self.len()).collect();
        order.sort_by_key(|it| (self.titles.get(*it), self.names.get(*it)));
        let mut places = vec![0; order.len()];
        order.iter().enumerate().for_each(|(place, pushed)| places[*pushed] = place as u16);

        let mut segment = Segment {
            names: order.iter().map(|it| self.names.get(*it)).collect(),
            titles: order.iter().map(|it| self.titles.get(*it)).collect(),
            traits: order.iter().map(|it| self.traits[*it].clone()).collect(),
            lexicon: std::mem::take(&mut self.lexicon).finish(&places),
            posted: self.postings.len(),
            ..Segment::default()
        };
        let mut cursors = self.lay_out(&mut segment);
        for (doc, pushed) in order.into_iter().enumerate() {
            let start = pushed.checked_sub(1).map_or(0, |before| self.ends[before]);
            for posting in &self.postings[start..self.ends[pushed]] {
                let (cursor, weight) = (&mut cursors[(posting >> 8) as usize], *posting as u8);
                if let Some((_, column)) = segment.columns.get_mut(!*cursor as usize) {
                    column.weights[doc] = weight;
                } else {
                    segment.lists[*cursor as usize] = Posting::new(doc as u16, weight);
                    *cursor += 1;
                }
            }
        }
        segment.columns.iter_mut().for_each(|(_, it)| it.present = Bits::of_nonzero(&it.weights));
        (segment, places)
    }

    /// Fills the dictionary and makes room for the postings. Returns, by term number, where its
    /// list starts, or the complement of its column's index.
    fn lay_out(&mut self, segment: &mut Segment) -> Vec<u32> {
        let mut counts = vec![0; self.terms.len()];
        segment.terms.reserve_exact(self.terms.len() + 1);
        for (term, Use { number, documents, .. }) in std::mem::take(&mut self.terms) {
            counts[number as usize] = documents;
            segment.terms.push(term.0 << PLACE_BITS | u64::from(number));
        }
        segment.terms.sort_unstable();
        let buckets = segment.terms.len() / 4 + 1;
        segment.directory = vec![0; buckets + 1];

        let mut cursors = vec![0; segment.terms.len()];
        let mut listed = 0;
        for slot in &mut segment.terms {
            let (term, number) = (Term(*slot >> PLACE_BITS), *slot as usize % (1 << PLACE_BITS));
            segment.directory[bucket_of(term, buckets) + 1] += 1;
            *slot = term.0 << PLACE_BITS | u64::from(listed);
            let count = counts[number];
            if usize::from(count) > MIN_COLUMN_POSTINGS.max(self.len() / COLUMN_SHARE) {
                cursors[number] = !(segment.columns.len() as u32);
                let (weights, present) = (vec![0; self.len()], Bits::default());
                segment.columns.push((term, Column { weights, present }));
            } else {
                cursors[number] = listed;
                listed += u32::from(count);
            }
        }
        segment.terms.push(listed.into());
        (1..=buckets).for_each(|at| segment.directory[at] += segment.directory[at - 1]);
        segment.lists = vec![Posting::default(); listed as usize];
        cursors
    }
}
