//! The audit log: one JSON line for each search and execution.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context as _, Result};
use capability_rail::{Activity, Observer};

pub(super) struct AuditLog {
    file: File,
    with_queries: bool,
}

impl AuditLog {
    pub(super) fn open(path: &Path, with_queries: bool) -> Result<Self> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.create(true).append(true).open(path);
        let file = file.with_context(|| format!("cannot open the audit log {}", path.display()))?;
        Ok(Self { file, with_queries })
    }
}

impl Observer for AuditLog {
    /// One write to a file in append mode, so that lines never mix, even from several servers.
    fn observe(&self, activity: &Activity) {
        let line = serde_json::to_string(activity).map_err(std::io::Error::from);
        if let Err(error) = line.and_then(|line| (&self.file).write_all((line + "\n").as_bytes())) {
            tracing::error!(%error, "could not write to the audit log");
        }
    }

    fn wants_query_text(&self) -> bool {
        self.with_queries
    }
}
