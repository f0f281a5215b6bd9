//! Applying what `capability-import` read, and showing the texts that it changes.

use capability_core::import::{Package, Plan};
use capability_core::{Digest, Error};
use serde::{Deserialize, Serialize};

use super::Admin;

/// The request of [`Admin::import`].
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Import {
    /// Writes nothing.
    pub preview: bool,
    /// Refuses if the source or its plugins changed since the preview that had this digest.
    pub expect: Option<Digest>,
}

impl Import {
    /// Whether importing the package writes. One that [holds nothing readable](Package::is_void)
    /// is only previewed, so that it leaves no empty marketplace behind.
    pub fn writes(&self, package: &Package) -> bool {
        !self.preview && !package.is_void()
    }
}

/// One text that an import adds or changes.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TextChange {
    /// `PLUGIN/PATH`.
    pub path: String,
    /// The text that it replaces; empty if it is new.
    pub before: String,
    /// The new text.
    pub after: String,
    /// Whether the files beside it change too.
    pub files_differ: bool,
}

impl Admin {
    /// Previews a package, or applies it in one commit. It makes no grant. For admins.
    pub async fn import(&self, package: &Package, request: &Import) -> Result<Plan, Error> {
        if request.writes(package) {
            return self.library.import(&self.caller, package, request.expect).await;
        }
        let plan = self.library.preview_import(&self.caller, package).await?;
        if !package.is_void() {
            plan.require(request.expect)?;
        }
        Ok(plan)
    }

    /// The texts that a plan adds or changes, whether or not it has been applied. For admins.
    pub async fn text_changes(&self, plan: &Plan) -> Result<Vec<TextChange>, Error> {
        self.admin_view().await?;
        let mut changes = Vec::new();
        for plugin in &plan.plugins {
            for object in &plugin.objects {
                let Some(after) = &object.after else { continue };
                let mut change = TextChange {
                    path: format!("{}/{}", plugin.name, object.path),
                    before: String::new(),
                    after: after.text().into(),
                    files_differ: false,
                };
                if let Some(before) = &object.before {
                    change.before = self.stored_text(before.digest()).await?;
                    change.files_differ = before.files() != after.content().files();
                }
                changes.push(change);
            }
        }
        Ok(changes)
    }

    /// Empty if it has been purged.
    async fn stored_text(&self, digest: Digest) -> Result<String, Error> {
        let mut blobs = self.library.store().blobs(self.caller.org(), &[digest]).await?;
        Ok(String::from_utf8_lossy(&blobs.pop().flatten().unwrap_or_default()).into_owned())
    }
}
