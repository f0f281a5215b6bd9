//! What a version is made from.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::model::Facts;
use crate::payload::has_placeholder;
use crate::store::Blob;
use crate::text::{check_path, shorten};
use crate::{Content, Digest, Error, FileList, FrontMatter, Kind, StoredFile};

// Both stay in every snapshot. The content that they come from is never cut.
const TITLE_CHARS: usize = 255;
const DESCRIPTION_CHARS: usize = 8192;

/// The next version of an object, ready to publish.
///
/// ```
/// use capability_core::Draft;
///
/// let draft = Draft::skill("---\nname: greet\ndescription: Say hello\n---\nSay hello.");
/// assert_eq!(draft.path(), "skills/greet/SKILL.md");
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Draft {
    pub(crate) kind: Kind,
    pub(crate) path: String,
    pub(crate) server: Option<String>,
    pub(crate) title: String,
    pub(crate) description: String,
    pub(crate) text: Blob,
    pub(crate) files: BTreeMap<String, Blob>,
    pub(crate) omitted: BTreeSet<String>,
    pub(crate) executables: BTreeSet<String>,
    linked: BTreeSet<String>,
    /// Whether a draft with no files keeps those of the version before it.
    pub(crate) keeps_files: bool,
    /// All but the list of files, unless it is that of the version before.
    pub(crate) facts: Facts,
}

impl Draft {
    /// An object at a path in its plugin. Its title and description come from the front matter,
    /// else from the path. The text of an `mcp` object is JSON with `name`, `type` and `url`.
    pub fn new(kind: Kind, path: impl Into<String>, text: &str) -> Self {
        let masked = if kind == Kind::Mcp { with_masked_url(text) } else { None };
        let text = masked.as_deref().unwrap_or(text);
        let (path, blob) = (path.into(), Blob::new(text));
        let draft = Self {
            kind,
            title: title_from_path(&path),
            path,
            server: None,
            description: String::new(),
            text: blob,
            files: BTreeMap::new(),
            omitted: BTreeSet::new(),
            executables: BTreeSet::new(),
            linked: BTreeSet::new(),
            keeps_files: true,
            facts: Facts::default(),
        };
        match kind {
            Kind::Mcp | Kind::Hook => draft.described_by_json(text),
            Kind::Tool => draft,
            _ => draft.described_by_front_matter(text),
        }
    }

    /// A `SKILL.md`, at the path that the `name` in its front matter gives it.
    pub fn skill(text: &str) -> Self {
        let draft = Self::new(Kind::Skill, "", text);
        Self { path: format!("skills/{}/SKILL.md", draft.title), ..draft }
    }

    fn described_by_front_matter(mut self, text: &str) -> Self {
        let front = FrontMatter::parse(text);
        self.facts.argument_hint = front.argument_hint().map(|it| shorten(&it, TITLE_CHARS).into());
        self.facts.user_invoked_only = front.user_invoked_only();
        self.facts.takes_arguments = matches!(self.kind, Kind::Skill | Kind::Command)
            && has_placeholder(&self.path, text, &front);
        let mut lines = front.body().lines().map(|line| line.trim_start_matches('#').trim());
        let first_line = lines.find(|line| !line.is_empty()).unwrap_or_default();
        self.titled(front.name().unwrap_or_default())
            .described(shorten(first_line, TITLE_CHARS))
            .described(front.description().unwrap_or_default())
    }

    fn described_by_json(mut self, text: &str) -> Self {
        let json: Value = serde_json::from_str(crate::text::without_bom(text)).unwrap_or_default();
        let field = |name: &str| json.get(name).and_then(Value::as_str);
        if self.kind == Kind::Mcp {
            self.facts.url = field("url").map(str::to_owned);
            if let Some(name) = field("name") {
                self = self.for_server(name);
            }
        }
        self.described(field("description").unwrap_or_default())
    }

    /// Replaces the title, unless the new one is blank.
    #[must_use]
    pub fn titled(mut self, title: impl AsRef<str>) -> Self {
        replace_unless_blank(&mut self.title, title.as_ref(), TITLE_CHARS);
        self
    }

    /// Replaces the description, unless the new one is blank.
    #[must_use]
    pub fn described(mut self, description: impl AsRef<str>) -> Self {
        replace_unless_blank(&mut self.description, description.as_ref(), DESCRIPTION_CHARS);
        self
    }

    /// Names the server of an `mcp` object, since one file may declare several.
    #[must_use]
    pub(crate) fn for_server(mut self, name: &str) -> Self {
        self.server = Some(name.to_owned());
        self.titled(name)
    }

    /// Stores a file with it, by its path in the plugin.
    #[must_use]
    pub fn with_file(mut self, path: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        self.files.insert(path.into(), Blob::new(bytes));
        self
    }

    /// Stores a file that its bundle marks as executable.
    #[must_use]
    pub fn with_executable(mut self, path: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        let path = path.into();
        self.executables.insert(path.clone());
        self.with_file(path, bytes)
    }

    /// Names a file, by its path in the plugin, that belongs with it and is not stored.
    #[must_use]
    pub fn omitting(mut self, path: impl Into<String>) -> Self {
        self.omitted.insert(path.into());
        self
    }

    /// Names a file of another object that the text links to. It is served from that object, to
    /// those who may see both.
    #[must_use]
    pub fn linking(mut self, path: impl Into<String>) -> Self {
        let path = path.into();
        self.linked.insert(path.clone());
        self.omitting(path)
    }

    /// The files that belong with it and that no object stores.
    pub(crate) fn left_out(&self) -> Vec<String> {
        let unlinked = self.omitted.difference(&self.linked);
        unlinked.filter(|path| !self.files.contains_key(*path)).cloned().collect()
    }

    /// Publishes it with no files. Otherwise a draft that has none keeps those of the version before.
    #[must_use]
    pub fn without_files(mut self) -> Self {
        self.files.clear();
        self.executables.clear();
        self.omitted.clear();
        self.keeps_files = false;
        self
    }

    /// Its kind.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Its entry file's path in the plugin.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Its title.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// Its description.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The entry file, byte for byte.
    pub fn text(&self) -> &str {
        str::from_utf8(self.text.bytes()).unwrap_or_default()
    }

    /// The bytes of the entry file or a stored file.
    pub fn bytes(&self, digest: &Digest) -> Option<&[u8]> {
        let mut all = [&self.text].into_iter().chain(self.files.values());
        all.find(|blob| blob.digest() == *digest).map(Blob::bytes)
    }

    /// The files beside it.
    pub fn file_list(&self) -> FileList {
        let stored = self.files.iter().map(|(path, blob)| StoredFile {
            path: path.clone(),
            digest: blob.digest(),
            size: blob.bytes().len() as u64,
            executable: self.executables.contains(path),
        });
        let omitted = self.omitted.iter().filter(|path| !self.files.contains_key(*path));
        FileList { stored: stored.collect(), omitted: omitted.cloned().collect() }
    }

    /// What its version will hold.
    pub fn content(&self) -> Content {
        let files = self.file_list_blob().map(|blob| blob.digest()).or(self.facts.files);
        Content::new(self.text.digest(), Facts { files, ..self.facts.clone() })
    }

    /// For an `mcp` object, the URL that it declares.
    pub(crate) fn url(&self) -> Option<&str> {
        self.facts.url.as_deref()
    }

    /// Every blob that its version will refer to.
    pub(crate) fn blobs(&self) -> impl Iterator<Item = Blob> {
        [&self.text].into_iter().chain(self.files.values()).cloned().chain(self.file_list_blob())
    }

    pub(crate) fn file_digests(&self) -> Vec<Digest> {
        self.files.values().map(Blob::digest).collect()
    }

    pub(crate) fn file_list_blob(&self) -> Option<Blob> {
        let any = !self.files.is_empty() || !self.omitted.is_empty();
        any.then(|| Blob::new(crate::json::to_text(&self.file_list())))
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.title.is_empty() {
            return Err(Error::invalid("title", "give the front matter a `name`"));
        }
        if self.kind == Kind::Mcp && self.facts.url.is_none() {
            return Err(Error::invalid("server", "write it as JSON with `name`, `type` and `url`"));
        }
        let mut paths = [&self.path].into_iter().chain(self.files.keys()).chain(&self.omitted);
        paths.try_for_each(|path| check_path(path))
    }
}

/// A server's declaration without the secrets in its URL, if it has any.
fn with_masked_url(text: &str) -> Option<String> {
    let mut server: Value = serde_json::from_str(crate::text::without_bom(text)).ok()?;
    let url = server.get_mut("url")?;
    let masked = crate::url_secrets::mask(url.as_str()?);
    if *url == masked {
        return None;
    }
    *url = masked.into();
    server.sort_all_objects();
    Some(server.to_string())
}

fn replace_unless_blank(field: &mut String, text: &str, limit: usize) {
    if !text.trim().is_empty() {
        *field = shorten(text.trim(), limit).into();
    }
}

/// A skill goes by its folder, and anything else by its file.
pub(crate) fn title_from_path(path: &str) -> String {
    let mut parts = path.rsplit('/');
    let file = parts.next().unwrap_or_default();
    let stem = file.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty());
    let folder = parts.next().filter(|_| file.eq_ignore_ascii_case("SKILL.md"));
    shorten(folder.or(stem).unwrap_or(file), TITLE_CHARS).into()
}
