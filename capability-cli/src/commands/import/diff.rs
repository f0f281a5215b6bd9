//! The text that an import changes, as unified diffs.

use std::time::Duration;

use anyhow::Result;
use capability_rail::import::Plan;
use similar::TextDiff;

use crate::Context;

/// Past this, a diff is still right but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) async fn of(plan: &Plan, context: &Context) -> Result<String> {
    let (library, org) = (context.library_for_preview().await?, context.org.as_str().into());
    let mut text = String::new();
    for plugin in &plan.plugins {
        for object in &plugin.objects {
            let Some(after) = &object.after else { continue };
            let digests = Vec::from_iter(object.before.as_ref().map(|it| it.digest()));
            let before = library.store().blobs(&org, &digests).await?.pop().flatten();
            let before = String::from_utf8_lossy(before.as_deref().unwrap_or_default());
            let path = format!("{}/{}", plugin.name, object.path);
            let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(&*before, after.text());
            text += &diff.unified_diff().header(&path, &path).to_string();
            if object.before.as_ref().is_some_and(|it| it.files() != after.content().files()) {
                text += &format!("The files beside {path} differ.\n");
            }
        }
    }
    Ok(text)
}
