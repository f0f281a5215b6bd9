//! Builds tantivy's index, with each text both in separate fields and in a fused one.

use std::collections::HashMap;
use std::fmt;

use anyhow::{Context, Result};
use capability_rail::internal::Passage;
use tantivy::indexer::NoMergePolicy;
use tantivy::schema::{FAST, Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::tokenizer::{
    Language, LowerCaser, SimpleTokenizer, Stemmer, StopWordFilter, TextAnalyzer,
};
use tantivy::{Index, IndexWriter, TantivyDocument};

use super::Tantivy;
use crate::Row;
use crate::peers::FIELD_WEIGHTS;

const WRITER_BYTES: usize = 4_000_000_000;

/// Takes rows one by one, since a million do not fit in memory.
pub struct TantivyWriter {
    index: Index,
    writer: IndexWriter,
    analyzer: TextAnalyzer,
    /// What the analyzer makes of each word. Stemming every occurrence would take most of the time.
    stems: HashMap<String, String>,
    separate: [Field; 3],
    fused: Field,
    has_separate_bodies: bool,
    row: Field,
    /// By row.
    groups: Vec<u128>,
}

impl fmt::Debug for TantivyWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TantivyWriter").finish_non_exhaustive()
    }
}

impl TantivyWriter {
    /// An empty index. Without separate bodies it builds in half the time, and only the fused field
    /// can be searched.
    pub fn new(has_separate_bodies: bool) -> Result<Self> {
        let analyzer = TextAnalyzer::builder(SimpleTokenizer::default())
            .filter(LowerCaser)
            .filter(StopWordFilter::new(Language::English).context("no English stop words")?)
            .filter(Stemmer::new(Language::English))
            .build();
        let indexing = TextFieldIndexing::default()
            .set_tokenizer("whitespace")
            .set_index_option(IndexRecordOption::WithFreqs);
        let text = TextOptions::default().set_indexing_options(indexing);
        let mut schema = Schema::builder();
        let separate =
            ["title", "description", "body"].map(|name| schema.add_text_field(name, text.clone()));
        let fused = schema.add_text_field("fused", text);
        let row = schema.add_u64_field("row", FAST);
        let index = Index::create_in_ram(schema.build());
        let writer = index.writer_with_num_threads(1, WRITER_BYTES)?;
        writer.set_merge_policy(Box::new(NoMergePolicy));
        let stems = HashMap::new();
        Ok(Self {
            index,
            writer,
            analyzer,
            stems,
            separate,
            fused,
            has_separate_bodies,
            row,
            groups: Vec::new(),
        })
    }

    /// Adds the next row, with a bit for each group that it is in.
    pub fn add(&mut self, row: &Row, groups: u128) -> Result<()> {
        let mut texts = [&row.title, &row.description, &row.body].map(|text| self.stemmed(text));
        // Its tokenizer does not split camelCase, so it gets such a title in words as well.
        if row.title.chars().skip(1).any(char::is_uppercase) {
            texts[0] += &self.stemmed(Passage::new(&row.title, "").text());
        }
        let mut document = TantivyDocument::new();
        for (field, text) in self.separate.into_iter().zip(&texts) {
            if self.has_separate_bodies || field != self.separate[2] {
                document.add_text(field, text);
            }
            document.add_text(self.fused, text);
        }
        document.add_u64(self.row, self.groups.len() as u64);
        self.writer.add_document(document)?;
        self.groups.push(groups);
        Ok(())
    }

    /// Merges the index into one segment.
    pub fn finish(self) -> Result<Tantivy> {
        let Self {
            index, mut writer, analyzer, separate, fused, has_separate_bodies, groups, ..
        } = self;
        writer.commit()?;
        let segments = index.searchable_segment_ids()?;
        if segments.len() > 1 {
            writer.merge(&segments).wait()?;
        }
        let searcher = index.reader()?.searcher();
        let segment = searcher.segment_readers().first().context("there is nothing to index")?;
        let numbers = segment.fast_fields().u64("row")?.first_or_default_col(0);
        let rows: Vec<usize> = numbers.iter().map(|number| number as usize).collect();
        let groups = rows.iter().map(|row| groups[*row]).collect();
        let weights = FIELD_WEIGHTS;
        Ok(Tantivy {
            searcher,
            analyzer,
            separate,
            weights,
            fused,
            has_separate_bodies,
            rows,
            groups,
            runs: HashMap::new(),
        })
    }

    /// The analyzer's terms, each followed by a space.
    fn stemmed(&mut self, text: &str) -> String {
        let mut terms = String::with_capacity(text.len());
        for word in text.split_ascii_whitespace() {
            if let Some(known) = self.stems.get(word) {
                terms += known;
                continue;
            }
            let mut stems = String::new();
            self.analyzer.token_stream(word).process(&mut |token| stems.extend([&token.text, " "]));
            terms += &stems;
            self.stems.insert(word.to_owned(), stems);
        }
        terms
    }
}
