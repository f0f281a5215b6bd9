//! Inverting term vectors into a segment.

use foldhash::HashMap;

use super::bits::Bits;
use super::document::{Entry, Traits};
use super::lexicon::LexiconBuilder;
use super::segment::{COLUMN_BITS, Column, MAX_DOCUMENTS, MAX_TERMS, Segment, bucket_of};
use super::strings::Strings;
use super::term::Term;
use super::vector::CONTEXT_WEIGHT;

/// A term gets a column when more than one document in this many has it.
const COLUMN_SHARE: usize = 4;
/// Below this a list is as good, and lighter.
const MIN_COLUMN_POSTINGS: usize = 32;

#[derive(Default)]
pub(super) struct SegmentBuilder {
    names: Strings,
    titles: Strings,
    traits: Vec<Traits>,
    lexicon: LexiconBuilder,
    numbers: HashMap<Term, u32>,
    /// By term number: how many documents have it, and the last that did, from 1.
    uses: Vec<(u16, u16)>,
    /// Document after document, a term's number above its weight.
    postings: Vec<u32>,
    ends: Vec<usize>,
}

impl SegmentBuilder {
    pub(super) fn len(&self) -> usize {
        self.traits.len()
    }

    pub(super) fn is_full(&self) -> bool {
        self.len() >= MAX_DOCUMENTS || self.uses.len() >= MAX_TERMS
    }

    pub(super) fn push(&mut self, entry: Entry<'_>) {
        let doc = self.len() as u16;
        self.names.push(entry.name);
        self.titles.push(entry.title);
        self.traits.push(entry.traits.clone());
        let around = entry.context.spellings.iter().map(String::as_str);
        entry.vector.spellings().chain(around).for_each(|word| self.lexicon.add(word, doc));

        let mut context = entry.context.terms.iter().copied().peekable();
        for (term, mut weight) in entry.vector.postings() {
            while let Some(shared) = context.next_if(|it| *it <= term) {
                if shared == term.word() {
                    weight = weight.saturating_add(CONTEXT_WEIGHT);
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
        let number = *self.numbers.entry(term).or_insert_with(|| {
            self.uses.push((0, 0));
            self.uses.len() as u32 - 1
        });
        let (count, last) = &mut self.uses[number as usize];
        if usize::from(*last) != self.traits.len() {
            (*count, *last) = (*count + 1, self.traits.len() as u16);
            self.postings.push(number << 8 | u32::from(weight));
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
            ..Segment::default()
        };
        let mut cursors = self.lay_out(&mut segment);
        for (doc, pushed) in order.into_iter().enumerate() {
            let start = pushed.checked_sub(1).map_or(0, |before| self.ends[before]);
            for posting in &self.postings[start..self.ends[pushed]] {
                let (cursor, weight) = (&mut cursors[(posting >> 8) as usize], *posting as u8);
                if let Some(column) = segment.columns.get_mut(!*cursor as usize) {
                    column.weights[doc] = weight;
                    column.present.set(doc as u16, true);
                } else {
                    segment.docs[*cursor as usize] = doc as u16;
                    segment.weights[*cursor as usize] = weight;
                    *cursor += 1;
                }
            }
        }
        (segment, places)
    }

    /// Fills the dictionary and makes room for the postings. Returns, by term number, where its
    /// list starts, or the complement of its column's index.
    fn lay_out(&mut self, segment: &mut Segment) -> Vec<u32> {
        let numbered = |(term, number): (Term, u32)| term.0 << COLUMN_BITS | u64::from(number);
        segment.terms = std::mem::take(&mut self.numbers).into_iter().map(numbered).collect();
        segment.terms.sort_unstable();
        let buckets = segment.terms.len() / 4 + 1;
        segment.directory = vec![0; buckets + 1];
        segment.starts.reserve_exact(segment.terms.len() + 1);

        let mut cursors = vec![0; segment.terms.len()];
        let mut listed = 0;
        for slot in &mut segment.terms {
            let (term, number) = (Term(*slot >> COLUMN_BITS), *slot as usize % (1 << COLUMN_BITS));
            segment.directory[bucket_of(term, buckets) + 1] += 1;
            segment.starts.push(listed);
            *slot = term.0 << COLUMN_BITS;
            let count = self.uses[number].0;
            if usize::from(count) > MIN_COLUMN_POSTINGS.max(self.len() / COLUMN_SHARE) {
                cursors[number] = !(segment.columns.len() as u32);
                let (weights, present) = (vec![0; self.len()], Bits::none(self.len()));
                segment.columns.push(Column { weights, present });
                *slot |= segment.columns.len() as u64;
            } else {
                cursors[number] = listed;
                listed += u32::from(count);
            }
        }
        segment.starts.push(listed);
        (1..=buckets).for_each(|at| segment.directory[at] += segment.directory[at - 1]);
        (segment.docs, segment.weights) = (vec![0; listed as usize], vec![0; listed as usize]);
        cursors
    }
}
