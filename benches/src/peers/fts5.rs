//! SQLite's FTS5 in memory: contentless, merged into one segment, with Porter stems.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use rusqlite::{Connection, params};
use tantivy::tokenizer::{Language, LowerCaser, SimpleTokenizer, StopWordFilter, TextAnalyzer};

use super::FIELD_WEIGHTS;
use crate::Row;

/// An index of rows.
#[derive(Debug)]
pub struct Fts5 {
    connection: Connection,
    rows: i64,
}

impl Fts5 {
    /// Indexes the rows. `granted` says which of them a filtered search sees.
    pub fn build(rows: &[Row], granted: impl Fn(usize) -> bool) -> Result<Self> {
        let mut connection = Connection::open_in_memory()?;
        connection.execute_batch(
            "CREATE VIRTUAL TABLE search USING fts5(title, description, body, content='', tokenize='porter unicode61');
             INSERT INTO search(search, rank) VALUES ('hashsize', 64000000);",
        )?;
        // Granted rows get the low row ids, which makes the filter a range, the cheapest that FTS5 has.
        let count = rows.len() as i64;
        let transaction = connection.transaction()?;
        for (first_id, wanted) in [(0, true), (count, false)] {
            let mut insert = transaction.prepare(
                "INSERT INTO search(rowid, title, description, body) VALUES (?1, ?2, ?3, ?4)",
            )?;
            for (number, row) in rows.iter().enumerate().filter(|(n, _)| granted(*n) == wanted) {
                let id = first_id + number as i64;
                insert.execute(params![id, row.title, row.description, row.body])?;
            }
        }
        transaction.execute("INSERT INTO search(search) VALUES ('optimize')", [])?;
        transaction.commit()?;
        Ok(Self { connection, rows: count })
    }

    /// The best `limit` rows, among the granted ones if `filtered`.
    pub fn search(&self, text: &str, filtered: bool, limit: usize) -> Result<Vec<usize>> {
        let expression = any_word_of(text)?;
        if expression.is_empty() {
            return Ok(Vec::new());
        }
        let mut select = self.connection.prepare_cached(
            "SELECT rowid FROM search WHERE search MATCH ?1 AND rowid < ?2
             ORDER BY bm25(search, ?3, ?4, ?5) LIMIT ?6",
        )?;
        let below = if filtered { self.rows } else { i64::MAX };
        let [title, description, body] = FIELD_WEIGHTS;
        let arguments = params![expression, below, title, description, body, limit as i64];
        let ids = select.query_map(arguments, |row| row.get::<_, i64>(0))?;
        ids.map(|id| Ok((id? % self.rows) as usize)).collect()
    }
}

/// FTS5 has no stop words, so they are taken out of the query for it.
fn any_word_of(text: &str) -> Result<String> {
    let mut analyzer = TextAnalyzer::builder(SimpleTokenizer::default())
        .filter(LowerCaser)
        .filter(StopWordFilter::new(Language::English).context("no English stop words")?)
        .build();
    let mut words = BTreeSet::new();
    analyzer
        .token_stream(text)
        .process(&mut |token| _ = words.insert(format!("\"{}\"", token.text)));
    Ok(Vec::from_iter(words).join(" OR "))
}
