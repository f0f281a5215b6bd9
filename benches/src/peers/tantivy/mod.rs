//! tantivy in memory, as one segment, with English stems and stop words and without positions.

mod writer;

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::ops::Range;

use anyhow::{Context, Result};
use tantivy::query::{
    BooleanQuery, BoostQuery, EnableScoring, FuzzyTermQuery, Occur, Query, TermQuery,
};
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::tokenizer::TextAnalyzer;
use tantivy::{DocId, DocSet, Score, Searcher, Term};

pub use self::writer::TantivyWriter;
use crate::Row;

/// As many as capability's ranking tries for one typo.
const MAX_CORRECTIONS: usize = 16;

/// How the text is indexed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fields {
    /// Title, description and body, each with a weight.
    Separate,
    /// All in one field, so that a word has one list.
    Fused,
}

/// How a query is run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Strategy {
    /// Block-max WAND, with the filter tested only for a document that would be kept.
    Pruned,
    /// Every match scored, and filtered in the same way.
    Exhaustive,
    /// Only the documents that pass the filter are scored, by seeking to each run of them.
    Seeking,
}

/// A way to search. None is the fastest in every case, so the benchmark tries each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Method {
    /// The fields that are searched.
    pub fields: Fields,
    /// How they are read.
    pub strategy: Strategy,
}

/// An index of rows. Each is in some of 128 groups, and a filter is a bit for each group.
pub struct Tantivy {
    searcher: Searcher,
    analyzer: TextAnalyzer,
    separate: [Field; 3],
    weights: [f32; 3],
    fused: Field,
    has_separate_bodies: bool,
    /// By document.
    rows: Vec<usize>,
    groups: Vec<u128>,
    /// The runs of documents that pass each prepared filter.
    runs: HashMap<u128, Vec<Range<DocId>>>,
}

impl fmt::Debug for Tantivy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tantivy").finish_non_exhaustive()
    }
}

impl Tantivy {
    /// Indexes rows that are in no group.
    pub fn build(rows: &[Row]) -> Result<Self> {
        let mut writer = TantivyWriter::new(true)?;
        rows.iter().try_for_each(|row| writer.add(row, 0))?;
        writer.finish()
    }

    /// Sets the weights of title, description and body.
    #[must_use]
    pub fn weighted(self, weights: [f32; 3]) -> Self {
        Self { weights, ..self }
    }

    /// The forms in which it has the text.
    pub fn fields(&self) -> impl Iterator<Item = Fields> + use<> {
        self.has_separate_bodies.then_some(Fields::Separate).into_iter().chain([Fields::Fused])
    }

    /// Every method that it has.
    pub fn methods(&self) -> impl Iterator<Item = Method> + use<> {
        let strategies = [Strategy::Pruned, Strategy::Exhaustive, Strategy::Seeking];
        self.fields().flat_map(move |fields| strategies.map(|strategy| Method { fields, strategy }))
    }

    /// Works out which documents pass a filter, so that no search has to.
    pub fn prepare(&mut self, filter: u128) {
        self.runs.entry(filter).or_insert_with(|| {
            let mut runs: Vec<Range<DocId>> = Vec::new();
            for (document, _) in (0..).zip(&self.groups).filter(|(_, groups)| *groups & filter != 0)
            {
                match runs.last_mut() {
                    Some(last) if last.end == document => last.end += 1,
                    _ => runs.push(document..document + 1),
                }
            }
            runs
        });
    }

    /// The bytes of the terms, postings and lengths of some fields. It stores no text.
    pub fn bytes(&self, fields: Fields) -> Result<u64> {
        let schema = self.searcher.schema();
        let fields = self.weighted_fields(fields);
        let names: Vec<_> = fields.iter().map(|(field, _)| schema.get_field_name(*field)).collect();
        let usage = self.searcher.space_usage()?;
        let parts =
            usage.segments().iter().flat_map(|it| [it.termdict(), it.postings(), it.fieldnorms()]);
        let ours =
            parts.flat_map(|part| part.fields()).filter(|it| names.contains(&it.field_name()));
        Ok(ours.map(|field| field.total().get_bytes()).sum())
    }

    /// The best `limit` rows, among those in a filter's groups if there is one.
    pub fn search(
        &mut self,
        text: &str,
        filter: Option<u128>,
        method: Method,
        limit: usize,
    ) -> Result<Vec<usize>> {
        let words = self.words_of(text);
        self.best_rows(&words, filter, method, limit)
    }

    /// The same, with each unknown word replaced by the words that are one edit away from it.
    pub fn search_with_typos(
        &mut self,
        text: &str,
        filter: Option<u128>,
        method: Method,
        limit: usize,
    ) -> Result<Vec<usize>> {
        let mut words = BTreeSet::new();
        for word in self.words_of(text) {
            if self.searcher.doc_freq(&Term::from_field_text(self.fused, &word))? > 0 {
                words.insert(word);
            } else {
                words.extend(self.corrections(&word)?);
            }
        }
        self.best_rows(&words, filter, method, limit)
    }

    fn words_of(&mut self, text: &str) -> BTreeSet<String> {
        let mut words = BTreeSet::new();
        self.analyzer.token_stream(text).process(&mut |token| _ = words.insert(token.text.clone()));
        words
    }

    /// From the descriptions. As terms of their own they keep WAND, which a fuzzy clause would lose.
    fn corrections(&self, typed: &str) -> Result<Vec<String>> {
        let [_, description, _] = self.separate;
        let near = FuzzyTermQuery::new(Term::from_field_text(description, typed), 1, true);
        let index = self.searcher.segment_reader(0).inverted_index(description)?;
        let mut stream = index.terms().search(near.automaton()?).into_stream()?;
        let mut words = Vec::new();
        while words.len() < MAX_CORRECTIONS && stream.advance() {
            words.push(String::from_utf8_lossy(stream.key()).into_owned());
        }
        Ok(words)
    }

    fn best_rows(
        &self,
        words: &BTreeSet<String>,
        filter: Option<u128>,
        method: Method,
        limit: usize,
    ) -> Result<Vec<usize>> {
        let query = self.any_of(words, method.fields);
        let weight = query.weight(EnableScoring::enabled_from_searcher(&self.searcher))?;
        let segment = self.searcher.segment_reader(0);
        let mut best = Best::new(limit);
        let mut offer = |document: DocId, score: Score| {
            let document = document as usize;
            if score > best.threshold && filter.is_none_or(|it| it & self.groups[document] != 0) {
                best.insert(score, self.rows[document]);
            }
            best.threshold
        };
        match (method.strategy, filter) {
            (Strategy::Pruned, _) => weight.for_each_pruning(Score::MIN, segment, &mut offer)?,
            (Strategy::Seeking, Some(filter)) => {
                let mut scorer = weight.scorer(segment, 1.0)?;
                for run in self.runs.get(&filter).context("the filter was not prepared")? {
                    let mut document = if scorer.doc() < run.start {
                        scorer.seek(run.start)
                    } else {
                        scorer.doc()
                    };
                    while document < run.end {
                        offer(document, scorer.score());
                        document = scorer.advance();
                    }
                }
            }
            _ => weight.for_each(segment, &mut |document, score| _ = offer(document, score))?,
        }
        Ok(best.rows.into_iter().map(|(_, row)| row).collect())
    }

    fn weighted_fields(&self, fields: Fields) -> Vec<(Field, f32)> {
        match fields {
            Fields::Separate => self.separate.into_iter().zip(self.weights).collect(),
            Fields::Fused => vec![(self.fused, 1.0)],
        }
    }

    fn any_of(&self, words: &BTreeSet<String>, fields: Fields) -> BooleanQuery {
        let mut clauses: Vec<(Occur, Box<dyn Query>)> = Vec::new();
        for (field, weight) in self.weighted_fields(fields) {
            for word in words {
                let term = Term::from_field_text(field, word);
                let mut query: Box<dyn Query> =
                    Box::new(TermQuery::new(term, IndexRecordOption::WithFreqs));
                if weight != 1.0 {
                    query = Box::new(BoostQuery::new(query, weight));
                }
                clauses.push((Occur::Should, query));
            }
        }
        BooleanQuery::new(clauses)
    }
}

/// The best rows so far, with the exact score to beat, which lets WAND skip the most.
struct Best {
    rows: Vec<(Score, usize)>,
    limit: usize,
    threshold: Score,
}

impl Best {
    fn new(limit: usize) -> Self {
        Self { rows: Vec::with_capacity(limit + 1), limit, threshold: Score::MIN }
    }

    fn insert(&mut self, score: Score, row: usize) {
        self.rows.insert(self.rows.partition_point(|(other, _)| *other >= score), (score, row));
        self.rows.truncate(self.limit);
        if let Some((worst, _)) = self.rows.last().filter(|_| self.rows.len() == self.limit) {
            self.threshold = *worst;
        }
    }
}
