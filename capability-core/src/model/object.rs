//! Config objects. A catalog may hold a million, so they are laid out to take little memory.

use serde::{Deserialize, Serialize};

use super::rare::Rare;
use super::{Content, Overrides, is_default};
use crate::{ConnectionId, Digest, Kind, Name, ObjectId, PluginId};

/// One skill, command or other part of a plugin.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Record", into = "Record")]
#[non_exhaustive]
pub struct Object {
    pub(crate) id: ObjectId,
    pub(crate) plugin: PluginId,
    pub(crate) kind: Kind,
    pub(crate) texts: Texts,
    pub(crate) version: u32,
    pub(crate) content: Option<Content>,
    pub(crate) archived: bool,
    pub(crate) overrides: Overrides,
    pub(crate) extras: Rare<Extras>,
}

/// A path, a title and a description in one allocation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Texts {
    joined: Box<str>,
    title_start: usize,
    description_start: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Extras {
    /// Where the entry file was before each move, oldest first.
    former_paths: Vec<FormerPath>,
    server: Option<String>,
    binding: Option<ConnectionId>,
}

/// A version's files are listed by their paths of that day, so it is read from its path of that day.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct FormerPath {
    /// The last of a run of versions that were published there.
    last_version: u32,
    path: String,
}

impl Object {
    /// One with no version.
    pub(crate) fn new(
        id: ObjectId,
        plugin: PluginId,
        kind: Kind,
        path: &str,
        title: &str,
        server: Option<&str>,
    ) -> Self {
        Self {
            id,
            plugin,
            kind,
            texts: Texts::new(path, title, ""),
            version: 0,
            content: None,
            archived: false,
            overrides: Overrides::default(),
            extras: Rare::new(Extras { server: server.map(str::to_owned), ..Extras::default() }),
        }
    }

    /// Its id.
    pub fn id(&self) -> &ObjectId {
        &self.id
    }

    /// The plugin that it belongs to.
    pub fn plugin(&self) -> &PluginId {
        &self.plugin
    }

    /// What it is. With its path and server, this identifies it in the plugin.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Its entry file in the plugin.
    pub fn path(&self) -> &str {
        &self.texts.joined[..self.texts.title_start]
    }

    /// What agents and people call it.
    pub fn title(&self) -> &str {
        &self.texts.joined[self.texts.title_start..self.texts.description_start]
    }

    /// What it is for.
    pub fn description(&self) -> &str {
        &self.texts.joined[self.texts.description_start..]
    }

    /// The number of its latest version; 0 before the first.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// What the latest version holds; `None` before the first, and after a purge.
    pub fn content(&self) -> Option<&Content> {
        self.content.as_ref()
    }

    /// Whether it is archived, and so not served.
    pub fn is_archived(&self) -> bool {
        self.archived
    }

    /// What imports leave alone.
    pub fn overrides(&self) -> Overrides {
        self.overrides
    }

    /// For an `mcp` object, the connection that an admin bound it to.
    pub fn binding(&self) -> Option<&ConnectionId> {
        self.extras.get()?.binding.as_ref()
    }

    /// The path that the links in its latest version start from. It differs from `path` if the
    /// source has moved the object since that version.
    pub fn entry_path(&self) -> &str {
        self.path_of_version(self.version)
    }

    /// For an `mcp` object, the server's name.
    pub fn server(&self) -> Option<&str> {
        self.extras.get()?.server.as_deref()
    }

    pub(crate) fn with_summary(self, title: &str, description: &str) -> Self {
        Self { texts: Texts::new(self.path(), title, description), ..self }
    }

    pub(crate) fn with_binding(mut self, binding: Option<ConnectionId>) -> Self {
        self.extras.edit(|extras| extras.binding = binding);
        self
    }

    /// Moves the entry file. The versions so far keep their path.
    pub(crate) fn move_to(&mut self, path: &str) {
        if self.path() != path {
            self.record_former_path(self.path().to_owned());
            self.texts = Texts::new(path, self.title(), self.description());
        }
    }

    pub(crate) fn set_server(&mut self, server: Option<&str>) {
        self.extras.edit(|extras| extras.server = server.map(str::to_owned));
    }

    pub(crate) fn has_moved(&self) -> bool {
        !self.former_paths().is_empty()
    }

    fn former_paths(&self) -> &[FormerPath] {
        self.extras.get().map_or(&[], |extras| &extras.former_paths)
    }

    pub(crate) fn path_of_version(&self, number: u32) -> &str {
        let former = self.former_paths().iter().find(|former| former.last_version >= number);
        former.map_or(self.path(), |former| &former.path)
    }

    /// Notes that the versions up to the latest, if not noted yet, were published at a path.
    pub(crate) fn record_former_path(&mut self, path: String) {
        if self.former_paths().last().map_or(0, |former| former.last_version) < self.version {
            let former = FormerPath { last_version: self.version, path };
            self.extras.edit(|extras| extras.former_paths.push(former));
        }
    }

    pub(crate) fn text_digest(&self) -> Option<Digest> {
        self.content.as_ref().map(|content| content.digest)
    }

    /// The name that agents execute.
    pub fn name(&self) -> Name {
        Name::Object(self.plugin.clone(), self.id.clone())
    }

    /// For an `mcp` object, the URL that it declares.
    pub fn url(&self) -> Option<&str> {
        self.content.as_ref()?.url()
    }
}

impl Texts {
    fn new(path: &str, title: &str, description: &str) -> Self {
        Self {
            joined: [path, title, description].concat().into(),
            title_start: path.len(),
            description_start: path.len() + title.len(),
        }
    }
}

/// An object as it is stored and shown.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Object", rename_all = "camelCase", expecting = "struct Object")]
struct Record {
    id: ObjectId,
    plugin: PluginId,
    kind: Kind,
    path: String,
    #[serde(default, skip_serializing_if = "is_default")]
    former_paths: Vec<FormerPath>,
    #[serde(default, skip_serializing_if = "is_default")]
    server: Option<String>,
    title: String,
    description: String,
    version: u32,
    content: Option<Content>,
    #[serde(default, skip_serializing_if = "is_default")]
    archived: bool,
    #[serde(default, rename = "holds", skip_serializing_if = "is_default")]
    overrides: Overrides,
    #[serde(default, skip_serializing_if = "is_default")]
    binding: Option<ConnectionId>,
}

impl From<Record> for Object {
    fn from(record: Record) -> Self {
        let Record { former_paths, server, binding, .. } = record;
        Self {
            id: record.id,
            plugin: record.plugin,
            kind: record.kind,
            texts: Texts::new(&record.path, &record.title, &record.description),
            version: record.version,
            content: record.content,
            archived: record.archived,
            overrides: record.overrides,
            extras: Rare::new(Extras { former_paths, server, binding }),
        }
    }
}

impl From<Object> for Record {
    fn from(object: Object) -> Self {
        let path = object.path().to_owned();
        let title = object.title().to_owned();
        let description = object.description().to_owned();
        let Extras { former_paths, server, binding } = object.extras.into_inner();
        let Object { id, plugin, kind, version, content, archived, overrides, .. } = object;
        Self {
            id,
            plugin,
            kind,
            path,
            former_paths,
            server,
            title,
            description,
            version,
            content,
            archived,
            overrides,
            binding,
        }
    }
}
