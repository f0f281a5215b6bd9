//! Reading a query: its words, and the capabilities that it names.

use super::strings::Strings;
use super::term::{Hasher, Term, Word};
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
        let expected = text.len() / 4 + 1;
        let (mut words, mut stop_words) = (Vec::with_capacity(expected), Vec::new());
        let (mut spellings, mut compounds) =
            (Strings::with_capacity(expected), Vec::with_capacity(expected));
        let (mut joined, mut previous, mut count) = (Hasher::of_title_words(), None, 0);
        words::split(text, |spelling, form| {
            let word = Word::of(spelling);
            if form == Form::Plain {
                joined = joined.with(spelling.bytes());
                compounds
                    .extend(previous.filter(|_| !word.is_stop).map(|it| word.after(it, spelling)));
                previous = (!word.is_stop).then(|| Hasher::of_stem(spelling));
            }
            if !word.is_stop || words.is_empty() {
                let trust = if word.is_filler { FILLER_TRUST } else { 1.0 };
                let typed = Typed { term: word.term, trust, spelling: count };
                if word.is_stop { &mut stop_words } else { &mut words }.push(typed);
                spellings.push(spelling);
                count += 1;
            }
        });
        if words.is_empty() {
            words = stop_words;
        }
        words.sort_unstable_by_key(|it| (it.term, it.spelling));
        words.dedup_by_key(|it| it.term);
        compounds.sort_unstable();
        compounds.dedup();

        let mut labels = vec![
            (Term::name(text), Naming::Name),
            (Term::title(text), Naming::Title),
            (joined.finish(), Naming::TitleWords),
        ];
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
