//! A scorer that has no index, and a check of the index against it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::search::collection::visible_parts;
use crate::search::corrections::MAX_CORRECTIONS;
use crate::search::document::Context;
use crate::search::idf::Idf;
use crate::search::lexicon::is_near;
use crate::search::max_score::Pruning;
use crate::search::plan::{CORRECTION_BOOST, MAX_TERMS_TO_CORRECT, Plan};
use crate::search::query::{ExactMatch, Query};
use crate::search::rank::rank_within;
use crate::search::scorer::{score_of, scorers};
use crate::search::term::{Term, Word};
use crate::search::vector::with_context;
use crate::search::word_index::{WordIndex, weighted_terms};
use crate::search::{
    CatalogIndex, IndexBatch, IndexShard, RankOptions, Selection, TermVector, Tuning,
};
use crate::{Catalog, Object, Principal, Status};

/// Gives an object's term vector. Its body is a function of the rest, so that no text has to be kept.
pub(super) type Analyzer = fn(&Object) -> TermVector;

pub(super) fn build(batches: Vec<IndexBatch>, vector: Analyzer) -> Vec<IndexShard> {
    let filled = batches.into_iter().flat_map(|mut batch| {
        batch.fill(batch.objects().iter().map(|object| vector(object)).collect::<Vec<_>>());
        batch.finish()
    });
    filled.collect()
}

/// However far it prunes, the index must rank as the model does, for each query and its limit.
pub(super) fn assert_ranks_as_the_model(
    index: &CatalogIndex,
    catalog: &Catalog,
    who: &Principal,
    vector: Analyzer,
    queries: &[(String, usize)],
) {
    let is_visible = |object: &&Object| {
        catalog.active_plugin_of(object).is_some()
            && catalog.access(who, &object.id().into()).is_some()
    };
    assert!(catalog.objects().all(|object| catalog.shows(who, object) == is_visible(&object)));
    let visible = catalog.objects().filter(is_visible);
    let docs: Vec<_> = visible.map(|object| analyzed(catalog, object, vector(object))).collect();
    let selections = [index.select(who, false)];
    assert_eq!(selections[0].len(), docs.len());
    let options = RankOptions { words: WordIndex::new(catalog), ..RankOptions::default() };
    for (query, limit) in queries {
        let expected = brute_force(&docs, query, *limit);
        for (min_blocks, deferred_percent) in [(usize::MAX, 0), (0, 45), (0, 100_000)] {
            let pruning = Pruning { min_blocks, deferred_percent };
            let hits = rank_within(query, &selections, *limit, &options, pruning).hits;
            let hits: Vec<_> = hits.into_iter().map(|hit| (hit.name, hit.score)).collect();
            assert_eq!(hits, expected, "{query:?}, deferring {deferred_percent}%");
        }
    }
}

/// A hybrid search sweeps every document, and must find the scores that lookups do.
pub(super) fn assert_sweeps_as_it_looks_up(selection: Selection, query: &str) {
    let selections = [selection];
    let parts = visible_parts(&selections);
    let plan = Plan::new(&Query::parse(query), &parts, &[], &Tuning::default());
    for scorer in scorers(&plan) {
        for (doc, score) in (0..).zip(scorer.all_scores()) {
            let is_visible = scorer.part.visible.contains(doc);
            assert_eq!(score, if is_visible { score_of(scorer.lists, doc) } else { 0 });
        }
    }
}

struct Doc<'a> {
    object: &'a Object,
    weights: BTreeMap<Term, u8>,
    spellings: Vec<String>,
    exact_terms: Vec<Term>,
}

fn analyzed<'a>(catalog: &Catalog, object: &'a Object, vector: TermVector) -> Doc<'a> {
    let plugin = &catalog.plugin(&object.plugin).unwrap().name;
    let Context { terms, mut spellings, .. } = Context::new([plugin.as_str()].into_iter());
    let mut weights: BTreeMap<_, _> = vector.postings().collect();
    for term in terms.iter().copied() {
        let term = if weights.contains_key(&term) { term } else { term.body_only() };
        weights.insert(term, with_context(term, *weights.get(&term).unwrap_or(&0)));
    }
    for (term, weight) in
        catalog.words_of(&object.name().to_string()).map_or(Vec::new(), weighted_terms)
    {
        weights.entry(term).or_insert(weight);
    }
    spellings.extend(vector.spellings().map(String::from));
    let titles = [object.title(), &format!("{plugin}/{}", object.title())].map(Term::title);
    let exact_terms = titles.into_iter().chain(Term::title_words(object.title())).collect();
    Doc { object, weights, spellings, exact_terms }
}

fn brute_force(docs: &[Doc], text: &str, limit: usize) -> Vec<(String, f64)> {
    let query = Query::parse(text);
    let tuning = Tuning::default();
    let doc_frequency = |term| docs.iter().filter(|doc| doc.weights.contains_key(&term)).count();
    let is_known = |term: Term| doc_frequency(term) + doc_frequency(term.body_only()) > 0;
    let (known, unknown): (Vec<_>, Vec<_>) =
        query.words.iter().partition(|word| is_known(word.term));
    let mut boosts: BTreeMap<_, _> =
        query.compounds.iter().map(|(term, _)| (*term, tuning.compound_boost)).collect();
    if known.is_empty() || query.words.len() <= MAX_TERMS_TO_CORRECT {
        for typed in unknown.iter().map(|word| query.spellings.get(word.spelling)) {
            let spellings = docs.iter().flat_map(|doc| &doc.spellings);
            let near = spellings.filter(|word| is_near(typed, word));
            let shortest_first: BTreeSet<_> = near.map(|word| (word.len(), word)).collect();
            let meant = shortest_first.into_iter().take(MAX_CORRECTIONS);
            boosts.extend(meant.map(|(_, word)| (Word::of(word).term, CORRECTION_BOOST)));
        }
    }
    boosts.extend(
        known
            .iter()
            .map(|word| (word.term, if word.is_filler { tuning.filler_boost } else { 1.0 })),
    );
    boosts.retain(|term, _| is_known(*term));
    let idf = Idf::new(docs.len(), query.words.len(), &tuning);
    let idf_of = |(term, boost): (Term, f64)| {
        let factors = idf.factors(doc_frequency(term), doc_frequency(term.body_only()), boost);
        (term, u64::from(factors.main), u64::from(factors.body_only))
    };
    let idfs: Vec<_> = boosts.into_iter().map(idf_of).collect();
    let score_bound = 1 + idfs.iter().map(|(_, main, _)| main * 255).sum::<u64>();

    let scored = docs.iter().map(|doc| {
        let weight = |term| u64::from(*doc.weights.get(&term).unwrap_or(&0));
        let parts = idfs.iter().map(|(term, main, body_only)| {
            main * weight(*term) + body_only * weight(term.body_only())
        });
        let levels = query.exact_terms.iter().filter(|(term, _)| doc.exact_terms.contains(term));
        let exact_match = levels.map(|(_, level)| *level).max().unwrap_or(ExactMatch::None);
        let score: u64 = parts.sum();
        let demotion = if doc.object.status() == Status::Ready { 0 } else { score / 4 };
        (
            Reverse((exact_match, score - demotion)),
            doc.object.title(),
            doc.object.name().to_string(),
            (doc.object.kind(), doc.object.description()),
        )
    });
    let (ranked, mut seen) = (BTreeSet::from_iter(scored), BTreeSet::new());
    let matches = ranked.into_iter().filter(|(score, title, _, description)| {
        score.0 > (ExactMatch::None, 0) && seen.insert((*title, *description))
    });
    let shown = matches.map(|(Reverse((exact_match, score)), _, name, _)| {
        (
            name,
            (exact_match as u64 * 10_000 + (score * 9_999).div_ceil(score_bound)) as f64 / 10_000.0,
        )
    });
    shown.take(limit).collect()
}
