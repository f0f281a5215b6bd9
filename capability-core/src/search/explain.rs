//! Which words and fields gave a match its score.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::plan::{Place, Plan, PlanTerm, TermPostings, TermSource};
use super::query::{ExactMatch, Query};
use super::term::{Term, Word};
use super::top_k::Scored;
use super::vector::CONTEXT_WEIGHT;
use super::words;

/// Why one match has its score.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct MatchExplanation {
    /// The name of the match.
    pub name: String,
    /// How the query names it, which puts it before every match by words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exact: Option<ExactMatch>,
    /// The words that it was found by, the greatest part first.
    pub words: Vec<WordScore>,
    /// The part of the score that a model gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub similarity: Option<f64>,
    /// Whether a quarter was taken off the sum, because it cannot be used yet.
    pub demoted: bool,
}

/// What one word of the query adds to a match.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct WordScore {
    /// The word, in lower case and without accents.
    pub word: String,
    /// Where the match has it.
    pub fields: Vec<MatchedField>,
    /// Its part of the score.
    pub score: f64,
    /// Whether it was not typed, but completes, corrects or joins words that were.
    pub guessed: bool,
}

/// Where a capability has a word.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum MatchedField {
    /// Its title.
    Title,
    /// Its description.
    Description,
    /// Its text or parameters. Named only for a word that neither title nor description has.
    Body,
    /// The name or keywords of its plugin or connection.
    Plugin,
    /// The words that its organization learned or added.
    Learned,
}

/// Each part is a fraction of `score_bound`, as the match's score is.
pub(super) fn explain(
    query: &Query,
    plan: &Plan<'_>,
    scored: &Scored<'_>,
    score_bound: u64,
) -> MatchExplanation {
    let fraction = |score: u32| (f64::from(score) / score_bound as f64 * 1e4).round() / 1e4;
    let title = terms_of(scored.segment.title(scored.doc));
    let description = terms_of(scored.segment.description(scored.doc));
    let mut by_term: BTreeMap<usize, (u32, Vec<MatchedField>)> = BTreeMap::new();
    for list in plan.lists_around(scored).iter().filter(|list| list.score_of(scored.doc) > 0) {
        let (score, fields) = by_term.entry(list.term).or_default();
        *score += list.score_of(scored.doc);
        fields.extend(fields_of(plan.terms[list.term].term, list, scored, &title, &description));
    }
    let by_words: u32 = by_term.values().map(|(score, _)| score).sum();
    let mut parts = Vec::from_iter(by_term);
    parts.sort_by_key(|(term, (score, _))| (Reverse(*score), *term));
    let word_score = |(term, (score, mut fields)): (usize, (u32, Vec<MatchedField>))| {
        let term = &plan.terms[term];
        fields.sort();
        let guessed = !matches!(term.source, TermSource::Typed { .. });
        WordScore { word: spelling(query, term), fields, score: fraction(score), guessed }
    };
    let by_model = scored.full_score.saturating_sub(by_words);
    MatchExplanation {
        name: scored.segment.name(scored.doc).to_owned(),
        exact: Some(scored.exact_match).filter(|exact| *exact != ExactMatch::None),
        words: parts.into_iter().map(word_score).collect(),
        similarity: (by_model > 0).then(|| fraction(by_model)),
        demoted: scored.keys.demoted,
    }
}

/// The words of the query that no visible document has in any form, in the order typed.
pub(super) fn unmatched_words(query: &Query, plan: &Plan<'_>) -> Vec<String> {
    let mut is_unmatched = vec![false; query.spellings.len()];
    for word in &query.words {
        is_unmatched[word.spelling] = true;
    }
    for term in &plan.terms {
        let typed = match term.source {
            TermSource::Typed { spelling, .. } | TermSource::Correction { spelling, .. } => {
                [spelling; 2]
            }
            TermSource::Compound(parts) => parts,
        };
        for spelling in typed {
            is_unmatched[spelling] = false;
        }
    }
    let unmatched = (0..is_unmatched.len()).filter(|spelling| is_unmatched[*spelling]);
    unmatched.map(|spelling| query.spellings.get(spelling).to_owned()).collect()
}

fn spelling(query: &Query, term: &PlanTerm<'_>) -> String {
    match term.source {
        TermSource::Typed { spelling, .. } => query.spellings.get(spelling).to_owned(),
        TermSource::Correction { word, .. } => word.to_owned(),
        TermSource::Compound(parts) => parts.map(|part| query.spellings.get(part)).concat(),
    }
}

/// Sorted.
fn terms_of(text: &str) -> Vec<Term> {
    let mut terms = Vec::new();
    words::split(text, |spelling, _| terms.push(Word::of(spelling).term));
    terms.sort_unstable();
    terms
}

fn fields_of(
    term: Term,
    list: &TermPostings<'_>,
    scored: &Scored<'_>,
    title: &[Term],
    description: &[Term],
) -> impl Iterator<Item = MatchedField> + use<> {
    let is_in = |terms: &[Term]| terms.binary_search(&term).is_ok();
    let is_main = list.place == Place::TitleOrDescription;
    let in_context = is_in(scored.segment.context(scored.doc));
    let exceeds_context = !in_context || list.postings.weight(scored.doc) > CONTEXT_WEIGHT;
    let fields = [
        (MatchedField::Title, is_main && is_in(title)),
        // A skill's `when_to_use` is indexed with its description, and is not kept.
        (MatchedField::Description, is_main && (is_in(description) || !is_in(title))),
        (MatchedField::Body, list.place == Place::BodyOnly && exceeds_context),
        (MatchedField::Plugin, list.place != Place::Learned && in_context),
        (MatchedField::Learned, list.place == Place::Learned),
    ];
    fields.into_iter().filter_map(|(field, has_it)| has_it.then_some(field))
}
