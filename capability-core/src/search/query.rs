//! Reading a query: its words, and the capabilities that it names.

use super::strings::Strings;
use super::term::{Term, Word};
use super::words;

/// How plainly a query names a document. A higher level outranks any score of a lower one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Naming {
    None,
    /// The query holds its name or title as an identifier, among other words.
    Mention,
    /// The query is the words of its title.
    TitleWords,
    /// The query is its title or `plugin/title`.
    Title,
    /// The query is its name.
    Name,
}

pub(super) struct Query {
    /// Distinct terms, each with the index of its first spelling.
    pub(super) terms: Vec<(Term, usize)>,
    pub(super) spellings: Strings,
    pub(super) labels: Vec<(Term, Naming)>,
}

impl Query {
    pub(super) fn parse(text: &str) -> Self {
        let text = text.trim();
        let mut spellings = Strings::default();
        let (mut terms, mut stop_terms) = (Vec::new(), Vec::new());
        words::split(text, |spelling, _| {
            let word = Word::of(spelling);
            let index = terms.len() + stop_terms.len();
            if word.is_stop { &mut stop_terms } else { &mut terms }.push((word.term, index));
            spellings.push(spelling);
        });
        if terms.is_empty() {
            terms = stop_terms;
        }
        terms.sort_unstable();
        terms.dedup_by_key(|(term, _)| *term);

        let mut labels = vec![(Term::name(text), Naming::Name), (Term::title(text), Naming::Title)];
        labels.extend(Term::title_words(text).map(|term| (term, Naming::TitleWords)));
        for identifier in identifiers(text) {
            labels.push((Term::name(identifier), Naming::Mention));
            labels.push((Term::title(identifier), Naming::Mention));
        }
        labels.sort_unstable();
        labels.dedup();
        Self { terms, spellings, labels }
    }
}

/// What is written as one piece but has several parts: `book_room`, `listRooms`, `skill:notes`.
fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let joins = |letter: char| matches!(letter, '_' | '-' | ':' | '/' | '.');
    let pieces = text.split(move |letter: char| !letter.is_alphanumeric() && !joins(letter));
    pieces.map(move |piece| piece.trim_matches(joins)).filter(move |piece| {
        let mut pairs = piece.chars().zip(piece.chars().skip(1));
        pairs.any(|(a, b)| joins(a) || (a.is_lowercase() && b.is_uppercase()))
    })
}
