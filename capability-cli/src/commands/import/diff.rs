//! The text that an import changes, as unified diffs.

use std::time::Duration;

use anyhow::Result;
use capability_rail::admin::TextChange;
use capability_rail::import::Plan;
use similar::TextDiff;

use crate::Context;

/// Past this, a diff is still right but may not be the shortest.
const TIMEOUT: Duration = Duration::from_secs(1);

pub(super) async fn of(plan: &Plan, context: &Context) -> Result<String> {
    let admin = context.library_for_preview().await?.admin(&context.caller());
    let mut text = String::new();
    for TextChange { path, before, after, files_differ, .. } in admin.text_changes(plan).await? {
        let diff = TextDiff::configure().timeout(TIMEOUT).diff_lines(&before, &after);
        text += &diff.unified_diff().header(&path, &path).to_string();
        if files_differ {
            text += &format!("The files beside {path} differ.\n");
        }
    }
    Ok(text)
}
