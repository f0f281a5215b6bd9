//! Making an object's match and its payload, for one caller.

use serde_json::{Map, Value};

use super::hint::hint;
use super::invocation::Invocation;
use super::{BundleManifest, LinkedCapability, Payload, Requirement, arguments, links};
use crate::files::relative_to;
use crate::store::Blob;
use crate::web_url::WebUrl;
use crate::{
    Content, Draft, ExecuteRequest, Execution, Failure, FileList, Kind, Match, Object, Placement,
    Readiness, Status, StoredFile,
};

/// Hooks and declarations of servers are parsed at each call, where 1 MiB could take over 100.
const STORED_JSON: crate::JsonLimit = crate::JsonLimit::new(50_000);

/// An object as one caller is shown it. It makes the object's match and its payload.
#[derive(Debug, Clone)]
pub struct Presentation<'a> {
    kind: Kind,
    pub(super) path: &'a str,
    title: &'a str,
    description: &'a str,
    pub(super) version: u32,
    content: Option<&'a Content>,
    placement: Option<Placement>,
    readiness: Readiness,
    linked: Vec<LinkedCapability>,
    held: Vec<Blob>,
}

impl Object {
    /// Its status. That of an `mcp` object is the one it has until an admin binds it.
    pub fn status(&self) -> Status {
        match self.kind {
            _ if self.content.is_none() => Status::ContentNotSynced,
            Kind::Mcp => Status::NeedsAdminSetup,
            Kind::Tool => Status::NeedsInstall,
            Kind::Hook => Status::Unsupported,
            _ => Status::Ready,
        }
    }
}

impl<'a> Presentation<'a> {
    /// An object of a plugin, with its readiness for this caller.
    pub fn of_object(
        object: &'a Object,
        plugin: &str,
        marketplace: Option<&str>,
        readiness: Readiness,
    ) -> Self {
        let placement =
            Some(Placement { plugin: plugin.into(), marketplace: marketplace.map(Into::into) });
        Self {
            kind: object.kind,
            path: object.entry_path(),
            title: object.title(),
            description: object.description(),
            version: object.version,
            content: object.content(),
            placement,
            readiness,
            linked: Vec::new(),
            held: Vec::new(),
        }
    }

    /// A skill that the host ships, with its [`Draft::content`].
    pub fn of_host_skill(draft: &'a Draft, content: &'a Content) -> Self {
        let Draft { kind, path, title, description, .. } = draft;
        let (content, readiness) = (Some(content), Status::Ready.into());
        Self {
            kind: *kind,
            path,
            title,
            description,
            version: 1,
            content,
            placement: None,
            readiness,
            linked: Vec::new(),
            held: Vec::new(),
        }
    }

    /// Shows a host's skill as part of a named host plugin.
    #[must_use]
    pub fn in_host_plugin(self, plugin: &str) -> Self {
        Self { placement: Some(Placement { plugin: plugin.into(), marketplace: None }), ..self }
    }

    /// Adds the capabilities that its text [links to](linked_capabilities).
    #[must_use]
    pub fn linking_to(self, linked: Vec<LinkedCapability>) -> Self {
        Self { linked, ..self }
    }

    /// Adds the bytes that a bundle needs and no store has.
    #[must_use]
    pub fn holding<'d>(mut self, drafts: impl IntoIterator<Item = &'d Draft>) -> Self {
        for draft in drafts {
            self.held.extend([&draft.text].into_iter().chain(draft.files.values()).cloned());
        }
        self
    }

    /// Its entry in search results.
    pub fn into_match(self, name: &str) -> Match {
        let Self { title, description, path, .. } = self;
        let mut found = match &self.placement {
            None => Match::new(name, "SKILL", format!("skill://{title}/SKILL.md"), description),
            Some(Placement { plugin, marketplace }) => {
                let (outer, slash) = marketplace.as_deref().map_or(("", ""), |name| (name, " / "));
                let colon = if description.is_empty() { "" } else { ": " };
                let summary = format!("[{outer}{slash}{plugin}] {title}{colon}{description}");
                let mut found =
                    Match::new(name, "PLUGIN", format!("plugin://{plugin}/{path}"), &summary);
                found.title = Some(title.to_owned());
                found.status = Some(self.readiness.status);
                found.has_body = self
                    .content
                    .is_some_and(|it| it.takes_arguments() || it.argument_hint().is_some());
                found
            }
        };
        let Readiness { status, action } = self.readiness;
        found.kind = Some(self.kind.as_str().to_owned());
        found.placement = self.placement;
        found.hint = (status != Status::Ready).then(|| status.hint().to_owned());
        found.action = action;
        found.argument_hint = self.content.and_then(|it| it.argument_hint().map(String::from));
        found.user_invoked_only = self.content.is_some_and(|it| it.user_invoked_only());
        found
    }

    /// Answers an execution: with the file that it asks for, still to be [filled](FilePayload::fill),
    /// or else with the payload of the latest version.
    ///
    /// # Errors
    ///
    /// If the body is wrong, there is no such file, or the text with its arguments would be longer
    /// than `max_bytes`.
    pub fn execute(
        self,
        request: &ExecuteRequest,
        text: &str,
        files: &FileList,
        mcp_requirements: Vec<Requirement>,
        max_bytes: usize,
    ) -> Result<Execution, Failure> {
        let Invocation { arguments, file } = Invocation::of(request)?;
        match file {
            Some(link) => self.locate(files, link).map(Execution::File),
            None => {
                let payload = self.into_payload(
                    &request.name,
                    text,
                    files,
                    arguments,
                    mcp_requirements,
                    max_bytes,
                )?;
                Ok(Execution::Payload(payload.into()))
            }
        }
    }

    fn into_payload(
        self,
        name: &str,
        text: &str,
        files: &FileList,
        arguments: Option<&str>,
        mcp_requirements: Vec<Requirement>,
        max_bytes: usize,
    ) -> Result<Payload, Failure> {
        let provenance = match &self.placement {
            Some(it) => {
                format!("Content from plugin {} in your organization's library.", it.plugin)
            }
            None => "Content from a skill that this server ships.".to_owned(),
        };
        let has_files = *files != FileList::default();
        let link = |path: &String| relative_to(self.path, path);
        let mut payload = Payload {
            kind: self.kind,
            plugin: self.placement.as_ref().map(|it| it.plugin.clone()),
            marketplace: self.placement.and_then(|it| it.marketplace),
            name: self.title.to_owned(),
            description: self.description.to_owned(),
            provenance,
            content: None,
            server_spec: None,
            source: None,
            definition: None,
            arguments: arguments.map(str::to_owned),
            took_arguments: false,
            argument_hint: self.content.and_then(|it| it.argument_hint().map(String::from)),
            user_invoked_only: self.content.is_some_and(|it| it.user_invoked_only()),
            files: has_files.then(|| files.stored.iter().map(|file| link(&file.path)).collect()),
            stored_files: files
                .stored
                .iter()
                .map(|it| StoredFile { path: link(&it.path), ..*it })
                .collect(),
            omitted_files: has_files.then(|| files.omitted.iter().map(link).collect()),
            bundle: None,
            manifest: None,
            linked_capabilities: self.linked,
            mcp_requirements,
            status: self.readiness.status,
            hint: String::new(),
            action: self.readiness.action,
            version: self.content.map(|_| self.version),
            digest: self.content.map(|it| it.digest),
        };
        let json = || {
            STORED_JSON.check(text.as_bytes()).ok()?;
            serde_json::from_str(crate::text::without_bom(text)).ok()
        };
        match (self.kind, arguments) {
            _ if self.content.is_none() => {}
            (Kind::Mcp, _) => payload.server_spec = Some(server_spec(&json().unwrap_or_default())),
            (Kind::Tool, _) => payload.source = Some(text.to_owned()),
            (Kind::Hook, _) => payload.definition = Some(json().unwrap_or_else(|| text.into())),
            (Kind::Command, _) | (Kind::Skill, Some(_)) => {
                let given = arguments.unwrap_or_default();
                let filled = arguments::fill(self.kind, self.path, text, given, max_bytes)?;
                payload.content = Some(filled.text);
                payload.took_arguments = filled.took_arguments;
            }
            _ => payload.content = Some(text.to_owned()),
        }
        payload.hint = hint(&payload, self.path, text);
        let Some(digest) = payload.digest.filter(|_| payload.content.is_some()) else {
            return Ok(payload);
        };
        if let Some(note) =
            links::note_on_missing(self.path, text, files, &payload.linked_capabilities)
        {
            payload.hint = format!("{} {note}", payload.hint);
        }
        let size = text.len() as u64;
        payload.manifest = Some(BundleManifest {
            name: name.to_owned(),
            entry: StoredFile { path: self.path.to_owned(), digest, size, executable: false },
            files: files.stored.clone(),
            held: self.held,
        });
        Ok(payload)
    }
}

/// Only fields known to be harmless, since headers, environments and queries carry keys.
fn server_spec(declared: &Value) -> Value {
    let field = |key: &str| declared.get(key).and_then(Value::as_str);
    let url = field("url").and_then(WebUrl::parse).map(|url| url.origin + &url.path);
    let fields = [("name", field("name")), ("type", field("type")), ("url", url.as_deref())];
    let present =
        fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?.into())));
    present.collect::<Map<_, _>>().into()
}
