//! A document that could be among the best.

/// Where it is, and its score so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Candidate {
    /// The place of its part among the plan's.
    pub(super) part: u16,
    pub(super) doc: u16,
    pub(super) score: u32,
}
