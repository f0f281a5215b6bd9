//! Reading a query: its words, and the capabilities that it names.

use super::strings::Strings;
use super::term::{Term, Word};
use super::words::{self, Form};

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

/// How much a filler word counts, and a word that the query only suggests.
const FILLER_TRUST: f64 = 0.4;
pub(super) const GUESS_TRUST: f64 = 0.5;

pub(super) struct Query {
    /// Distinct and sorted by term.
    pub(super) words: Vec<Typed>,
    /// Neighbours run together, as names have them: `keyvault` for `key vault`. Distinct.
    pub(super) compounds: Vec<Term>,
    pub(super) spellings: Strings,
    pub(super) labels: Vec<(Term, Naming)>,
}

pub(super) struct Typed {
    pub(super) term: Term,
    pub(super) trust: f64,
    /// The index of its first spelling.
    pub(super) spelling: usize,
}

impl Query {
    pub(super) fn parse(text: &str) -> Self {
        let text = text.trim();
        let (mut spellings, mut previous) = (Strings::default(), String::new());
        let (mut words, mut stop_words, mut compounds) = (Vec::new(), Vec::new(), Vec::new());
        words::split(text, |spelling, form| {
            let Word { term, is_stop, is_filler } = Word::of(spelling);
            let trust = if is_filler { FILLER_TRUST } else { 1.0 };
            let typed = Typed { term, trust, spelling: words.len() + stop_words.len() };
            if is_stop { &mut stop_words } else { &mut words }.push(typed);
            spellings.push(spelling);
            if form == Form::Plain {
                if !is_stop && !previous.is_empty() {
                    previous.push_str(spelling);
                    compounds.push(Word::of(&previous).term);
                }
                if is_stop { "" } else { spelling }.clone_into(&mut previous);
            }
        });
        if words.is_empty() {
            words = stop_words;
        }
        words.sort_unstable_by_key(|it| (it.term, it.spelling));
        words.dedup_by_key(|it| it.term);
        compounds.sort_unstable();
        compounds.dedup();

        let mut labels = vec![(Term::name(text), Naming::Name), (Term::title(text), Naming::Title)];
        labels.extend(Term::title_words(text).map(|term| (term, Naming::TitleWords)));
        for identifier in identifiers(text) {
            labels.push((Term::name(identifier), Naming::Mention));
            labels.push((Term::title(identifier), Naming::Mention));
        }
        labels.sort_unstable();
        labels.dedup();
        Self { words, compounds, spellings, labels }
    }

    pub(super) fn has(&self, term: Term) -> bool {
        self.words.binary_search_by_key(&term, |it| it.term).is_ok()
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
