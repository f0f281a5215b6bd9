//! Why a read or write was refused.

use std::fmt::Display;

use crate::likeness::{nearest, spelled};
use crate::store::StoreError;

/// Why a read or write did not happen. Nothing was changed, unless the store was unavailable.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The caller's token or identity belongs to no member.
    #[error("the caller is not a member of this organization; ask an admin for access")]
    Unauthenticated,
    /// It does not exist, or the caller may not see it.
    #[error("no {what} {name:?} was found; {}", advice(name, near.as_deref()))]
    #[non_exhaustive]
    NotFound {
        /// What was looked for, such as `plugin`.
        what: &'static str,
        /// The name or id that was given.
        name: String,
        /// The name that was probably meant.
        near: Option<String>,
    },
    /// A name fits several things.
    #[error("{name:?} is ambiguous; use one of: {}", choices.join(", "))]
    #[non_exhaustive]
    Ambiguous {
        /// The name that was given.
        name: String,
        /// A name for each that fits only it.
        choices: Vec<String>,
    },
    /// The caller's role is too low.
    #[error("this needs {needs}; ask an admin")]
    #[non_exhaustive]
    Forbidden {
        /// What the caller lacks, such as `the editor role`.
        needs: &'static str,
    },
    /// The state is not what the write expected.
    #[error("{what} {problem}")]
    #[non_exhaustive]
    Conflict {
        /// What stands in the way.
        what: String,
        /// How, and what to do about it.
        problem: String,
    },
    /// The input breaks a rule.
    #[error("invalid {field}: {problem}")]
    #[non_exhaustive]
    Invalid {
        /// The input at fault, such as `url`.
        field: &'static str,
        /// The rule that it breaks.
        problem: String,
    },
    /// The store failed.
    #[error(transparent)]
    Unavailable(#[from] StoreError),
}

impl Error {
    /// A [`NotFound`](Self::NotFound) error.
    pub fn not_found(what: &'static str, name: impl Display) -> Self {
        Self::NotFound { what, name: name.to_string(), near: None }
    }

    /// A [`NotFound`](Self::NotFound) error that offers the nearest of the names that the caller
    /// may see.
    pub fn not_among<'a>(
        what: &'static str,
        name: impl Display,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let name = name.to_string();
        let near = nearest(&name, names).map(str::to_owned);
        Self::NotFound { what, name, near }
    }

    /// A [`Forbidden`](Self::Forbidden) error.
    pub fn forbidden(needs: &'static str) -> Self {
        Self::Forbidden { needs }
    }

    /// A [`Conflict`](Self::Conflict) error.
    pub fn conflict(what: impl Display, problem: impl Display) -> Self {
        Self::Conflict { what: what.to_string(), problem: problem.to_string() }
    }

    /// An [`Invalid`](Self::Invalid) error.
    pub fn invalid(field: &'static str, problem: impl Display) -> Self {
        Self::Invalid { field, problem: problem.to_string() }
    }
}

fn advice(name: &str, near: Option<&str>) -> String {
    match near {
        Some(near) => format!("did you mean {}?", spelled(near, name)),
        None => "list them to see the names".into(),
    }
}
