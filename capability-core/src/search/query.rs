//! Parses a query into its words, and the names and titles that it could match exactly.

use super::strings::Strings;
use super::term::{Hasher, Term, Word};
use super::words::{self, Form};

/// How exactly a query matches a document's name or title. A higher level outranks any score.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ExactMatch {
    None,
    /// The query holds its name or title as an identifier, among other words.
    Identifier,
    /// The query is the words of its title.
    TitleWords,
    /// The query is its title or `plugin/title`.
    Title,
    /// The query is its name.
    Name,
}

/// The weight of a filler word such as "want". An ordinary word has 1.
const FILLER_BOOST: f64 = 0.4;
/// The weight of a word that was not typed: a correction, a completion or a compound.
pub(super) const GUESS_BOOST: f64 = 0.5;

pub(super) struct Query {
    /// Distinct and sorted by term.
    pub(super) words: Vec<QueryWord>,
    /// Adjacent words joined, as they often are in names: `keyvault` for `key vault`. Distinct.
    pub(super) compounds: Vec<Term>,
    pub(super) spellings: Strings,
    pub(super) exact_terms: Vec<(Term, ExactMatch)>,
}

pub(super) struct QueryWord {
    pub(super) term: Term,
    pub(super) boost: f64,
    /// Where the word, as first typed, is in the query's `spellings`.
    pub(super) spelling: usize,
}

impl Query {
    pub(super) fn parse(text: &str) -> Self {
        let text = text.trim();
        let expected = text.len() / 4 + 1;
        let mut words = Vec::with_capacity(expected);
        let mut stop_words = Vec::new();
        let mut spellings = Strings::with_capacity(expected);
        let mut compounds = Vec::with_capacity(expected);
        let mut joined = Hasher::of_title_words();
        let mut previous = None;
        words::split(text, |spelling, form| {
            let word = Word::of(spelling);
            if form == Form::Plain {
                joined = joined.with(spelling.bytes());
                if let Some(previous) = previous
                    && !word.is_stop
                {
                    compounds.push(word.compound_with(previous, spelling));
                }
                previous = (!word.is_stop).then(|| Hasher::of_stem(spelling));
            }
            // Stop words count only in a query that has no other words.
            if !word.is_stop || words.is_empty() {
                let boost = if word.is_filler { FILLER_BOOST } else { 1.0 };
                let list = if word.is_stop { &mut stop_words } else { &mut words };
                list.push(QueryWord { term: word.term, boost, spelling: spellings.len() });
                spellings.push(spelling);
            }
        });
        if words.is_empty() {
            words = stop_words;
        }
        words.sort_unstable_by_key(|word| (word.term, word.spelling));
        words.dedup_by_key(|word| word.term);
        compounds.sort_unstable();
        compounds.dedup();

        let mut exact_terms = vec![
            (Term::name(text), ExactMatch::Name),
            (Term::title(text), ExactMatch::Title),
            (joined.finish(), ExactMatch::TitleWords),
        ];
        for identifier in identifiers(text) {
            exact_terms.push((Term::name(identifier), ExactMatch::Identifier));
            exact_terms.push((Term::title(identifier), ExactMatch::Identifier));
        }
        exact_terms.sort_unstable();
        exact_terms.dedup();
        Self { words, compounds, spellings, exact_terms }
    }

    pub(super) fn has(&self, term: Term) -> bool {
        self.words.binary_search_by_key(&term, |word| word.term).is_ok()
    }
}

/// The pieces of the text that look like identifiers: `book_room`, `listRooms`, `skill:notes`.
fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let joins = |letter: char| matches!(letter, '_' | '-' | ':' | '/' | '.');
    let has_parts = move |piece: &&str| {
        let mut previous = ' ';
        piece.chars().any(|letter| {
            let before = std::mem::replace(&mut previous, letter);
            joins(letter) || (letter.is_uppercase() && before.is_lowercase())
        })
    };
    let pieces = text.split(move |letter: char| !letter.is_alphanumeric() && !joins(letter));
    pieces.map(move |piece| piece.trim_matches(joins)).filter(has_parts)
}
