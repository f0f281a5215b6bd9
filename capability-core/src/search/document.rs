//! What a source hands over to be searched.

use std::sync::Arc;

use super::term::{Term, Word};
use super::tuning::TextTuning;
use super::vector::{MAX_TERMS, TermVector};
use super::words;
use crate::Object;

/// The searchable text of one capability.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Document {
    pub(super) name: String,
    pub(super) title: String,
    description: String,
    body: String,
    context: Vec<String>,
    demoted: bool,
}

impl Document {
    /// A document for the capability that is executed by `name`.
    pub fn new(name: impl Into<String>, title: impl Into<String>) -> Self {
        Self { name: name.into(), title: title.into(), ..Self::default() }
    }

    /// Sets what it is for. These words count for less than the title's.
    #[must_use]
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.description = description.into();
        self
    }

    /// Sets its long text, such as instructions or parameters. These words count for little.
    #[must_use]
    pub fn body(mut self, body: impl Into<String>) -> Self {
        self.body = body.into();
        self
    }

    /// Adds words about the plugin or connection that it belongs to. Pass the name first, so that
    /// the query `name/title` finds the document, and then any keywords.
    #[must_use]
    pub fn context(mut self, context: impl Into<String>) -> Self {
        self.context.push(context.into());
        self
    }

    /// Takes a quarter off its score. Use it for what the caller cannot use yet.
    #[must_use]
    pub fn demoted(mut self) -> Self {
        self.demoted = true;
        self
    }

    pub(super) fn analyze<T>(
        &self,
        tuning: &TextTuning,
        take: impl FnOnce(AnalyzedDocument<'_>) -> T,
    ) -> T {
        let context = Context::new(self.context.iter().map(String::as_str));
        let text = [self.title.as_str().into(), self.description.as_str().into()];
        take(AnalyzedDocument {
            name: &self.name,
            vector: &TermVector::tuned(&self.title, &self.description, &self.body, tuning),
            context: &context,
            origin: Origin::Document(Arc::new(text)),
            fingerprint: 0,
            demoted: self.demoted,
        })
    }
}

/// A document after analysis.
pub(super) struct AnalyzedDocument<'a> {
    pub(super) name: &'a str,
    pub(super) vector: &'a TermVector,
    pub(super) context: &'a Context,
    pub(super) origin: Origin,
    pub(super) fingerprint: u32,
    pub(super) demoted: bool,
}

/// Where a document's title and description are kept.
#[derive(Debug, Clone)]
pub(super) enum Origin {
    Document(Arc<[Box<str>; 2]>),
    /// Shared with the catalog.
    Object(Arc<Object>),
}

impl Origin {
    pub(super) fn object(&self) -> Option<&Arc<Object>> {
        match self {
            Self::Document(_) => None,
            Self::Object(object) => Some(object),
        }
    }

    pub(super) fn title(&self) -> &str {
        match self {
            Self::Document(text) => &text[0],
            Self::Object(object) => object.title(),
        }
    }

    pub(super) fn description(&self) -> &str {
        match self {
            Self::Document(text) => &text[1],
            Self::Object(object) => object.description(),
        }
    }
}

/// The name and words of the plugin or connection that some documents belong to.
pub(super) struct Context {
    name: Option<String>,
    /// Sorted and distinct.
    pub(super) terms: Arc<[Term]>,
    pub(super) spellings: Vec<String>,
}

impl Context {
    pub(super) fn new<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let mut name = None;
        let mut terms = Vec::new();
        let mut spellings = Vec::new();
        for text in texts {
            name.get_or_insert_with(|| text.to_owned());
            words::split(text, |spelling, _| {
                // Not `Word::of`, whose cache would be allocated on every thread that builds.
                let word = Word::stem(spelling);
                if !word.is_stop {
                    terms.push(word.term);
                    spellings.push(spelling.to_owned());
                }
            });
        }
        terms.sort_unstable();
        terms.dedup();
        terms.truncate(MAX_TERMS);
        Self { name, terms: terms.into(), spellings }
    }
}

impl AnalyzedDocument<'_> {
    /// The terms of the queries for which this document is an exact match.
    pub(super) fn exact_terms(&self) -> impl Iterator<Item = Term> {
        let title = self.origin.title();
        let qualified = |context| Term::title(&format!("{context}/{title}"));
        let exact_terms = [
            Some(Term::name(self.name)),
            Some(Term::title(title)),
            Term::title_words(title),
            self.context.name.as_ref().map(qualified),
        ];
        exact_terms.into_iter().flatten()
    }
}
