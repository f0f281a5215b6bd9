//! How much an import reads.

/// How much an import reads. Past a limit, the file or source is left out by name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes in a manifest or Markdown entry point: 1 MiB.
    pub entry_bytes: u64,
    /// Files in one skill, its `SKILL.md` included: 2,000.
    pub skill_files: usize,
    /// Bytes stored for one skill: 16 MiB.
    pub skill_bytes: u64,
    /// Files in a source: 200,000.
    pub source_files: usize,
    /// Bytes read from a source, which are all in memory until the commit: 2 GiB.
    pub source_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            entry_bytes: 1 << 20,
            skill_files: 2000,
            skill_bytes: 16 << 20,
            source_files: 200_000,
            source_bytes: 2 << 30,
        }
    }
}
