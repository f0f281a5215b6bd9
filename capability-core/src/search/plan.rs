//! A query's terms, looked up and weighted by statistics of the visible documents alone.

use std::sync::Arc;

use smallvec::SmallVec;

use super::bitmap::Bitmap;
use super::collection::Part;
use super::corrections::corrections;
use super::doc_set::DocSet;
use super::idf::Idf;
use super::postings::Postings;
use super::query::Query;
use super::term::{Term, Word};
use super::top_k::Scored;
use super::tuning::Tuning;
use super::vector::FULL_WEIGHT;
use super::word_index::Overlay;

/// The weight of a word that a prefix or a typo may stand for. A typed word has 1.
pub(super) const CORRECTION_BOOST: f64 = 0.5;
/// With more terms, each at the highest IDF and weight, a score could overflow.
const MAX_TERMS: usize = 16_000;
/// Typos are corrected in queries of up to this many words, and in any query that matches nothing.
pub(super) const MAX_TERMS_TO_CORRECT: usize = 4;
/// Bounds the work for a long query of unknown words.
const MAX_WORDS_CORRECTED: usize = 16;

/// A term that some visible document has.
#[derive(Clone, Copy)]
pub(super) struct PlanTerm<'a> {
    pub(super) term: Term,
    pub(super) source: TermSource<'a>,
    boost: f64,
}

/// How many visible documents have a term.
#[derive(Clone, Copy, Default)]
struct Frequency {
    /// Anywhere but in the body.
    main: usize,
    /// 0 for a query that does not count these.
    body_only: usize,
    is_visible: bool,
}

/// How a term came from the query. The numbers are places in the query's `spellings`.
#[derive(Clone, Copy)]
pub(super) enum TermSource<'a> {
    Typed { spelling: usize, is_action: bool },
    Correction { spelling: usize, word: &'a str },
    Compound([usize; 2]),
}

/// Where the documents of a list have its term.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    TitleOrDescription,
    BodyOnly,
    Learned,
}

/// One query term's postings in one part.
#[derive(Clone, Copy)]
pub(super) struct TermPostings<'a> {
    /// Its place in the plan's `terms`.
    pub(super) term: usize,
    pub(super) place: Place,
    pub(super) idf: u16,
    pub(super) postings: Postings<'a>,
}

pub(super) struct Plan<'a> {
    pub(super) parts: &'a [(usize, &'a Part)],
    /// One for each part, or none at all.
    overlays: &'a [Arc<Overlay>],
    idf: Idf,
    pub(super) terms: Vec<PlanTerm<'a>>,
    /// For each part, in the order of terms and then of places.
    lists: SmallVec<[Vec<TermPostings<'a>>; 4]>,
    /// No score reaches this.
    pub(super) score_bound: u64,
}

impl TermSource<'_> {
    /// Whether the term stands for this word of the query.
    pub(super) fn stands_for(self, typed: usize) -> bool {
        match self {
            Self::Typed { spelling, .. } | Self::Correction { spelling, .. } => spelling == typed,
            Self::Compound(parts) => parts.contains(&typed),
        }
    }
}

impl<'a> TermPostings<'a> {
    pub(super) fn bitmap(&self) -> Option<&'a Bitmap> {
        match self.postings {
            Postings::Bitmap(bitmap) => Some(bitmap),
            _ => None,
        }
    }

    /// What it adds to a visible document's score.
    #[inline(always)]
    pub(super) fn score_of(&self, doc: u16) -> u32 {
        u32::from(self.idf) * u32::from(self.postings.weight(doc))
    }
}

impl<'a> Plan<'a> {
    pub(super) fn new(
        query: &Query,
        parts: &'a [(usize, &'a Part)],
        overlays: &'a [Arc<Overlay>],
        tuning: &Tuning,
    ) -> Self {
        let documents = parts.iter().map(|(_, part)| part.visible.count()).sum();
        prefetch(query.terms(), parts);
        let expected_terms = query.words.len() + 1;
        let mut plan = Self {
            parts,
            overlays,
            idf: Idf::new(documents, query.words.len(), tuning),
            terms: Vec::with_capacity(expected_terms),
            lists: parts.iter().map(|_| Vec::with_capacity(expected_terms * 2)).collect(),
            score_bound: 1,
        };
        plan.add(query.words.iter().map(|word| PlanTerm {
            term: word.term,
            source: TermSource::Typed { spelling: word.spelling, is_action: word.is_action },
            boost: if word.is_filler { tuning.filler_boost } else { 1.0 },
        }));
        let is_short = query.words.len() <= MAX_TERMS_TO_CORRECT;
        if plan.terms.is_empty() || (is_short && plan.terms.len() < query.words.len()) {
            plan.add_corrections(query);
        }
        if tuning.compound_boost > 0.0 {
            let compounds = query.compounds.iter().filter(|(term, _)| !query.has(*term));
            plan.add(compounds.map(|&(term, words)| PlanTerm {
                term,
                source: TermSource::Compound(words),
                boost: tuning.compound_boost,
            }));
        }
        plan
    }

    /// The score for a word that only one document has, at full weight.
    pub(super) fn rare_word_score(&self) -> f64 {
        f64::from(self.idf.factors(1, 0, 1.0).main) * FULL_WEIGHT
    }

    /// The postings of the part at `index`.
    pub(super) fn lists(&self, index: usize) -> &[TermPostings<'a>] {
        &self.lists[index]
    }

    /// The postings of the part that holds a document.
    pub(super) fn lists_around(&self, scored: &Scored<'_>) -> &[TermPostings<'a>] {
        self.lists(scored.part)
    }

    fn add_corrections(&mut self, query: &Query) {
        let is_known = |term| self.terms.iter().any(|known| known.term == term);
        let unknown = query.words.iter().filter(|word| !is_known(word.term));
        let mut unknown: Vec<_> = unknown.map(|word| word.spelling).collect();
        unknown.sort_unstable();
        let mut corrected = Vec::new();
        for spelling in unknown.into_iter().take(MAX_WORDS_CORRECTED) {
            for word in corrections(query.spellings.get(spelling), self.parts) {
                corrected.push((Word::of(word).term, spelling, word));
            }
        }
        corrected.sort_unstable();
        corrected.dedup_by_key(|(term, ..)| *term);
        let is_compound = |term| query.compounds.iter().any(|(compound, _)| *compound == term);
        corrected.retain(|(term, ..)| !is_compound(*term) && !query.has(*term));
        prefetch(corrected.iter().map(|(term, ..)| *term), self.parts);
        self.add(corrected.into_iter().map(|(term, spelling, word)| PlanTerm {
            term,
            source: TermSource::Correction { spelling, word },
            boost: CORRECTION_BOOST,
        }));
    }

    /// Adds those of some terms that a visible document has. Each step covers them all, so that
    /// their cache misses overlap.
    fn add(&mut self, terms: impl Iterator<Item = PlanTerm<'a>>) {
        let first = self.terms.len();
        self.terms.extend(terms);
        if !self.look_up(first) {
            return self.terms.truncate(first);
        }
        let frequencies = self.count(first);
        // For each added term, its new number and its factors, unless it is dropped.
        let mut kept: SmallVec<[_; 32]> = SmallVec::new();
        let mut next = first;
        for (number, frequency) in (first..).zip(frequencies) {
            if !frequency.is_visible || next == MAX_TERMS {
                kept.push(None);
                continue;
            }
            let term = self.terms[number];
            let factors = self.idf.factors(frequency.main, frequency.body_only, term.boost);
            self.score_bound += u64::from(factors.main) * 255;
            self.terms[next] = term;
            kept.push(Some((next, factors)));
            next += 1;
        }
        self.terms.truncate(next);
        for lists in &mut self.lists {
            lists.retain_mut(|list| {
                let Some(added) = list.term.checked_sub(first) else { return true };
                let Some((term, factors)) = kept[added] else { return false };
                list.term = term;
                list.idf =
                    if list.place == Place::BodyOnly { factors.body_only } else { factors.main };
                true
            });
        }
    }

    /// Appends the postings of the terms from `first` on. Returns whether there are any.
    fn look_up(&mut self, first: usize) -> bool {
        let mut is_found = false;
        for (index, ((_, part), lists)) in self.parts.iter().zip(&mut self.lists).enumerate() {
            let overlay = self.overlays.get(index);
            for (term, PlanTerm { term: word, .. }) in (first..).zip(&self.terms[first..]) {
                let mut add = |postings: Option<Postings<'a>>, place| {
                    let Some(postings) = postings else { return };
                    postings.prefetch_head();
                    lists.push(TermPostings { term, place, idf: 0, postings });
                    is_found = true;
                };
                let [main, body_only] = part.segment.dictionary.postings(*word);
                add(main, Place::TitleOrDescription);
                add(body_only, Place::BodyOnly);
                add(overlay.and_then(|overlay| overlay.postings(*word)), Place::Learned);
            }
        }
        is_found
    }

    /// The document frequencies of the terms from `first` on.
    fn count(&self, first: usize) -> SmallVec<[Frequency; 32]> {
        let mut frequencies =
            SmallVec::<[_; 32]>::from_elem(Frequency::default(), self.terms.len() - first);
        let is_counted =
            |list: &&TermPostings| list.place != Place::BodyOnly || self.idf.counts_bodies();
        let added = self.parts.iter().zip(&self.lists).map(|((_, part), lists)| {
            (&*part.visible, &lists[lists.partition_point(|list| list.term < first)..])
        });
        let prefetch = |(visible, lists): (&DocSet, &[TermPostings])| {
            if !visible.is_full() {
                visible.prefetch();
                lists.iter().filter(is_counted).for_each(|list| list.postings.prefetch(visible));
            }
        };
        // Each part is fetched while the one before it is counted.
        let mut ahead = added.clone();
        ahead.by_ref().take(1).for_each(prefetch);
        for (visible, lists) in added.clone() {
            ahead.by_ref().take(1).for_each(prefetch);
            for list in lists.iter().filter(is_counted) {
                let frequency = &mut frequencies[list.term - first];
                let count = list.postings.count(visible);
                frequency.is_visible |= count > 0;
                match list.place {
                    Place::BodyOnly => frequency.body_only += count,
                    _ => frequency.main += count,
                }
            }
        }
        for (visible, lists) in added {
            for list in lists.iter().filter(|list| !is_counted(list)) {
                let is_visible = &mut frequencies[list.term - first].is_visible;
                *is_visible = *is_visible || list.postings.any(visible);
            }
        }
        frequencies
    }
}

/// Brings some terms' entries into the processor's cache, all at once.
fn prefetch(terms: impl Iterator<Item = Term>, parts: &[(usize, &Part)]) {
    let terms: SmallVec<[Term; 64]> = terms.collect();
    for (_, part) in parts {
        terms.iter().for_each(|term| part.segment.dictionary.prefetch_bucket(*term));
    }
    for (_, part) in parts {
        terms.iter().for_each(|term| part.segment.dictionary.prefetch_entries(*term));
    }
}
