//! The versions of a capability: publishing a file, reading the history and rolling back.

use std::path::Path;

use capability_core::store::StoreError;
use capability_core::{
    Cause, Draft, Error, Kind, Name, Object, Page, Paging, PluginId, ProposalId, Reader, Version,
};
use serde::{Deserialize, Serialize};

use super::Admin;
use crate::View;

/// The request of [`Admin::publish`].
#[derive(Debug, Clone, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Publish {
    /// A plugin, as `NAME` or `MARKETPLACE/NAME`; or a capability, to publish its next version.
    pub into: String,
    /// Where the text came from, such as `commands/greet.md`. It is not opened. Its last two parts
    /// give the defaults for `kind` and `path`, and the title if the text has none.
    pub file: String,
    /// The text, of at most [`MAX_BYTES`](Self::MAX_BYTES).
    pub text: String,
    /// By default the kind that the file's folder names, else a skill.
    pub kind: Option<Kind>,
    /// Its path in the plugin. By default that of the capability with the same kind and title, else
    /// the usual place for its kind.
    pub path: Option<String>,
    /// Refuses unless the capability is at this version; 0 for one that is new.
    pub expect: Option<u32>,
}

impl Publish {
    /// The largest text: 1 MiB, as for an entry file in an import.
    pub const MAX_BYTES: usize = 1 << 20;

    /// Publishes the bytes of a file.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if they are too many, or are neither UTF-8 nor UTF-16 with a byte order mark.
    pub fn new(
        into: impl Into<String>,
        file: impl Into<String>,
        bytes: impl Into<Vec<u8>>,
    ) -> Result<Self, Error> {
        let bytes = bytes.into();
        check_size(&bytes)?;
        let text = capability_core::internal::decode_text(bytes)
            .map_err(|cause| Error::invalid("file", cause.to_string()))?;
        Ok(Self {
            into: into.into(),
            file: file.into(),
            text,
            kind: None,
            path: None,
            expect: None,
        })
    }

    /// The plugin to publish into, the draft with its kind and path there, and what it continues.
    fn place(&self, read: Reader<'_>) -> Result<(PluginId, Draft, Option<Object>), Error> {
        let plugin = match read.find_plugin(&self.into) {
            Ok(plugin) => plugin,
            Err(no_plugin) => {
                let object = read.find_object(&self.into).map_err(|_| no_plugin)?;
                let draft = Draft::new(object.kind(), object.path(), &self.text);
                return Ok((object.plugin().clone(), draft, Some(object)));
            }
        };
        let mut draft = self.draft();
        let mut siblings = read.objects(Some(&plugin), &Paging::all()).items;
        siblings.retain(|object| object.kind() == draft.kind());
        if self.path.is_none()
            && let Some(namesake) = siblings.iter().find(|object| object.title() == draft.title())
        {
            draft = Draft::new(namesake.kind(), namesake.path(), &self.text);
        }
        // One file may declare several servers.
        let earlier = siblings.into_iter().find(|object| {
            object.path() == draft.path()
                && (object.kind() != Kind::Mcp || object.title() == draft.title())
        });
        Ok((plugin, draft, earlier))
    }

    fn draft(&self) -> Draft {
        let last_part = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
        let file = last_part(Path::new(&self.file));
        let folder = Path::new(&self.file).parent().map(last_part).unwrap_or_default();
        let kind = self.kind.unwrap_or_else(|| kind_by_place(&folder, &file));
        let path = self.path.clone().unwrap_or_else(|| match kind {
            Kind::Skill => {
                let skill = Draft::new(kind, format!("{folder}/{file}"), &self.text);
                format!("skills/{}/SKILL.md", skill.title())
            }
            Kind::Command | Kind::Agent | Kind::Tool | Kind::Hook => format!("{kind}s/{file}"),
            _ => format!("{kind}/{file}"),
        });
        Draft::new(kind, path, &self.text)
    }
}

/// An import may take a title or a description from outside the text, as for a server or a hook.
/// They stay until an edit changes what the text itself says.
async fn with_labels_of(view: &View, earlier: &Object, draft: Draft) -> Result<Draft, Error> {
    let digests = Vec::from_iter(earlier.content().map(|content| content.digest()));
    let text = match view.library().blobs(&view.principal().org, &digests).await {
        // Publishing is how a damaged text is repaired.
        Err(StoreError::Corrupt(_)) => None,
        blobs => blobs?.pop().flatten(),
    };
    let Some(text) = text else { return Ok(draft) };
    let from_text = Draft::new(earlier.kind(), earlier.path(), &String::from_utf8_lossy(&text));
    if from_text.title() != draft.title() {
        return Ok(draft);
    }
    let draft = draft.titled(earlier.title());
    let is_described_anew = from_text.description() != draft.description();
    Ok(if is_described_anew { draft } else { draft.described(earlier.description()) })
}

/// `commands/greet.md` is a command. `commands/SKILL.md` is a skill that is called `commands`.
fn kind_by_place(folder: &str, file: &str) -> Kind {
    if file.eq_ignore_ascii_case("SKILL.md") {
        return Kind::Skill;
    }
    folder.strip_suffix('s').and_then(|singular| singular.parse().ok()).unwrap_or(Kind::Skill)
}

fn check_size(bytes: &[u8]) -> Result<(), Error> {
    let limit = Publish::MAX_BYTES;
    if bytes.len() > limit {
        return Err(Error::invalid(
            "file",
            format!("it is larger than the limit of {limit} bytes"),
        ));
    }
    Ok(())
}

/// The result of [`Admin::publish`].
#[derive(Debug, Clone, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Published {
    /// The name to execute.
    pub name: Name,
    /// Its kind.
    pub kind: Kind,
    /// Its title.
    pub title: String,
    /// Its path in the plugin.
    pub path: String,
    /// The version that is served.
    pub version: u32,
    /// False if that version, or the change that waits, held this text already.
    pub changed: bool,
    /// Set if the text waits for review. `version` is then 0 for a new capability.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposal: Option<ProposalId>,
}

/// The request of [`Admin::roll_back`].
#[derive(Debug, Clone, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RollBack {
    /// The capability, by its name or as `PLUGIN/TITLE`.
    pub name: String,
    /// The version to bring back.
    pub version: u32,
}

impl RollBack {
    /// Brings back this version of this capability.
    pub fn new(name: impl Into<String>, version: u32) -> Self {
        Self { name: name.into(), version }
    }
}

/// The result of [`Admin::roll_back`].
#[derive(Debug, Clone, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct RolledBack {
    /// The name to execute.
    pub name: Name,
    /// The version that is served.
    pub version: u32,
    /// The version that it repeats.
    pub from: u32,
    /// Set if that waits for review.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposal: Option<ProposalId>,
    /// Its title.
    #[serde(skip)]
    pub title: String,
}

impl Admin {
    /// Publishes one text, as a new capability or as the next version of one. For editors.
    pub async fn publish(&self, request: &Publish) -> Result<Published, Error> {
        check_size(request.text.as_bytes())?;
        let before = self.view().await?;
        let (plugin, mut draft, earlier) = request.place(before.read())?;
        if let Some(earlier) = earlier {
            draft = with_labels_of(&before, &earlier, draft).await?;
        }
        let object = self.library.publish(&self.caller, &plugin, &draft, request.expect).await?;
        let earlier = before.catalog().object(object.id()).map_or(0, Object::version);
        let proposal = self.waiting_by_hand(&object).await?;
        let is_proposed_anew =
            proposal.as_ref().is_some_and(|id| before.catalog().proposal(id.as_str()).is_none());
        Ok(Published {
            name: object.name(),
            kind: object.kind(),
            title: object.title().into(),
            path: object.path().into(),
            version: object.version(),
            changed: earlier != object.version() || is_proposed_anew,
            proposal,
        })
    }

    /// The change to an object that waits for review, unless an import proposed it.
    async fn waiting_by_hand(&self, object: &Object) -> Result<Option<ProposalId>, Error> {
        let view = self.view().await?;
        let waiting = view.catalog().proposal_for(object.id());
        Ok(waiting.filter(|waiting| waiting.cause != Cause::Import).map(|own| own.id.clone()))
    }

    /// A capability's versions, oldest first. For its managers.
    pub async fn versions(&self, name: &str, paging: &Paging) -> Result<Page<Version>, Error> {
        let object = self.view().await?.read().find_object(name)?;
        self.library.history(&self.caller, object.id(), paging).await
    }

    /// Publishes an earlier version again, as a new one. For the capability's managers.
    pub async fn roll_back(&self, request: &RollBack) -> Result<RolledBack, Error> {
        let found = self.view().await?.read().find_object(&request.name)?;
        let object = self.library.rollback(&self.caller, found.id(), request.version).await?;
        Ok(RolledBack {
            name: object.name(),
            version: object.version(),
            from: request.version,
            proposal: self.waiting_by_hand(&object).await?,
            title: object.title().into(),
        })
    }
}
