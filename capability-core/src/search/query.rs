//! Parses a query into its words, and the names and titles that it could match exactly.

use super::strings::Strings;
use super::term::{Hasher, Term, Word};
use super::words::{self, Form};

/// How exactly a query matches a document's name or title. A higher level outranks any score.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    schemars::JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum ExactMatch {
    /// It does not.
    None,
    /// The query holds its name or title as an identifier, among other words.
    Identifier,
    /// The query is the words of its title.
    #[strum(serialize = "title words")]
    TitleWords,
    /// The query is its title or `plugin/title`.
    Title,
    /// The query is its name.
    Name,
}

pub(super) struct Query {
    /// Distinct and sorted by term.
    pub(super) words: Vec<QueryWord>,
    /// Adjacent words joined, as they often are in names: `keyvault` for `key vault`. Distinct,
    /// and each with the places of its two words in `spellings`.
    pub(super) compounds: Vec<(Term, [usize; 2])>,
    pub(super) spellings: Strings,
    pub(super) exact_terms: Vec<(Term, ExactMatch)>,
}

pub(super) struct QueryWord {
    pub(super) term: Term,
    pub(super) is_filler: bool,
    pub(super) is_action: bool,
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
                if let Some((before, place)) = previous
                    && !word.is_stop
                {
                    compounds
                        .push((word.compound_with(before, spelling), [place, spellings.len()]));
                }
                previous = (!word.is_stop).then(|| (Hasher::of_stem(spelling), spellings.len()));
            }
            // Stop words count only in a query that has no other words.
            if !word.is_stop || words.is_empty() {
                let Word { term, is_filler, is_action, .. } = word;
                let list = if word.is_stop { &mut stop_words } else { &mut words };
                list.push(QueryWord { term, is_filler, is_action, spelling: spellings.len() });
                spellings.push(spelling);
            }
        });
        if words.is_empty() {
            words = stop_words;
        }
        words.sort_unstable_by_key(|word| (word.term, word.spelling));
        words.dedup_by_key(|word| word.term);
        compounds.sort_unstable_by_key(|(term, [place, _])| (*term, *place));
        compounds.dedup_by_key(|(term, _)| *term);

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

    /// Every term that is looked up for it, corrections aside.
    pub(super) fn terms(&self) -> impl Iterator<Item = Term> {
        let words = self.words.iter().map(|word| word.term);
        let compounds = self.compounds.iter().map(|(term, _)| *term);
        words.chain(compounds).chain(self.exact_terms.iter().map(|(term, _)| *term))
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
