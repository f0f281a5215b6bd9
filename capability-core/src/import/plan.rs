//! What an import does, or would do.

use serde::{Deserialize, Serialize};

use super::{Diagnostic, ExternalPlugin, PackagedPlugin};
use crate::Plugin;
use crate::review::{ReviewFinding, TextChange, findings};
use crate::{Conflict, Content, Digest, Draft, Error, Kind, Object, Origin, Role, Subject};

/// What an import does, or would do. Its JSON is what `capability import --json` prints.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Plan {
    /// Changes when the source or the plugins that it affects change.
    pub digest: Digest,
    /// The key of the source.
    pub source: String,
    /// The marketplace that its plugins join; `None` if that was removed since.
    pub marketplace: Option<String>,
    /// Every plugin that it reads or archives.
    pub plugins: Vec<PluginPlan>,
    /// Marketplace entries in other repositories that were not fetched.
    pub external: Vec<ExternalPlugin>,
    /// The names of the connections that it adds. They wait for an admin.
    pub connections: Vec<String>,
    /// The existing grants that reach what it adds.
    pub grants: Vec<Reach>,
    /// Who sees what is new, and who loses what has left.
    #[serde(default, skip_serializing_if = "crate::Impact::is_empty")]
    pub audience: crate::Impact,
    /// What it leaves out or doubts.
    pub diagnostics: Vec<Diagnostic>,
}

/// What an import does to one plugin.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PluginPlan {
    /// Its name.
    pub name: String,
    /// Its folder in the source.
    pub path: String,
    /// The first of its formats, such as `agent-plugin` or `claude-plugin`; `skills` if it has none.
    pub format: String,
    /// The version of the format's schema.
    pub schema_version: Option<String>,
    /// The version that its manifest states.
    pub version: Option<String>,
    /// The git commit that it was read at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Its former name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
    /// What happens to it.
    pub change: Change,
    /// Whether a change to its name, description or keywords waits for review.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub waits: bool,
    /// What a reviewer should look at in those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<ReviewFinding>,
    /// What happens to each of its objects.
    pub objects: Vec<ObjectPlan>,
}

/// What an import does to one object.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ObjectPlan {
    /// Its kind.
    pub kind: Kind,
    /// Its title.
    pub title: String,
    /// Its entry file in the plugin.
    pub path: String,
    /// What happens to it.
    pub change: Change,
    /// Whether what the source has waits for review. If it waited before, it is `unchanged`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub waits: bool,
    /// What a reviewer should look at in its new version. The library adds them, from stored texts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<ReviewFinding>,
    /// The files that belong with it and are not stored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omitted_files: Vec<String>,
    /// What its version held before, if it gains one.
    #[serde(skip)]
    pub before: Option<Content>,
    /// The version that it gains.
    #[serde(skip)]
    pub after: Option<Draft>,
}

/// An existing grant that reaches something which an import adds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Reach {
    /// Who holds it.
    pub subject: Subject,
    /// What it is on, such as `marketplace:engineering`.
    pub target: String,
    /// What it allows.
    pub role: Role,
}

/// What an import does to a plugin or object.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Change {
    /// It is new, or is served again under its old id.
    Added,
    /// It gains a version.
    Updated,
    /// It stays as it is.
    Unchanged,
    /// It has left the source, and is no longer served.
    Archived,
}

impl Plan {
    /// Checks that this is the plan that a preview showed, if its digest is given.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`].
    pub fn require(&self, expected: Option<Digest>) -> Result<(), Error> {
        if expected.is_none_or(|expected| expected == self.digest) {
            return Ok(());
        }
        Err(Conflict::StalePreview.into())
    }

    /// How many of the source's changes wait for review.
    pub fn waiting(&self) -> usize {
        let objects = self.plugins.iter().flat_map(|plugin| &plugin.objects);
        let plugins = self.plugins.iter().filter(|plugin| plugin.waits).count();
        plugins + objects.filter(|object| object.waits).count()
    }

    /// Whether any plugin is added, updated or archived.
    pub fn has_changes(&self) -> bool {
        self.plugins.iter().any(|plugin| plugin.change != Change::Unchanged)
    }
}

impl PluginPlan {
    pub(super) fn new(origin: &Origin, change: Change, objects: Vec<ObjectPlan>) -> Self {
        let Origin { name, path, format, schema_version, version, commit, .. } = origin.clone();
        Self {
            name,
            path,
            format,
            schema_version,
            version,
            commit,
            renamed_from: None,
            change,
            waits: false,
            findings: Vec::new(),
            objects,
        }
    }
}

impl ObjectPlan {
    pub(super) fn new(object: &Object, change: Change) -> Self {
        Self {
            kind: object.kind,
            title: object.title().to_owned(),
            path: object.path().to_owned(),
            change,
            waits: false,
            findings: Vec::new(),
            omitted_files: Vec::new(),
            before: None,
            after: None,
        }
    }
}

/// The findings in what agents read of a plugin itself.
pub(super) fn findings_in_plugin(
    read: &PackagedPlugin,
    stored: Option<&Plugin>,
) -> Vec<ReviewFinding> {
    let lines = |name: &str, description: &str, keywords: &[String]| {
        format!("{name}\n{description}\n{}", keywords.join("\n"))
    };
    let before = stored.map(|plugin| lines(&plugin.name, &plugin.description, &plugin.keywords));
    let after = lines(&read.origin.name, &read.description, &read.keywords);
    let change = TextChange::of_texts("(plugin)", before.as_deref(), &after);
    let mut found = findings(&[change], &[], stored.is_some());
    // Those lines are in no file.
    found.iter_mut().for_each(|finding| finding.line = None);
    found
}
