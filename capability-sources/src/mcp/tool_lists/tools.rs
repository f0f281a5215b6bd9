//! A connection's tools, indexed for search.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use capability_rail::search::{Collection, Document, Selection};
use capability_rail::{Connection, Digest, Match, Name, ToolPolicy};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::connection::credentials::Account;
use crate::connection::limits::ConnectionLimits;
use crate::schema::ArgumentCheck;

/// Takes the place of a tool in `mcp:<connectionId>:*`, the name of a connection's status.
pub(crate) const STATUS_TOOL: &str = "*";

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Tool {
    title: String,
    description: String,
    pub(crate) schema: Value,
    pub(crate) digest: Digest,
    /// The server's `destructiveHint`, only where it states one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) destructive: bool,
    #[serde(skip)]
    check: OnceLock<ArgumentCheck>,
}

impl Tool {
    pub(crate) fn check(&self, arguments: &Value) -> Result<(), String> {
        self.check.get_or_init(|| ArgumentCheck::new(&self.schema)).check(arguments)
    }

    fn parameters(&self) -> String {
        let fields = self.schema["properties"].as_object().into_iter().flatten();
        let words =
            fields.flat_map(|(name, field)| [Some(name.as_str()), field["description"].as_str()]);
        words.flatten().collect::<Vec<_>>().join("\n")
    }

    fn bytes(&self) -> usize {
        self.title.len() + self.description.len() + self.schema.to_string().len()
    }
}

/// Tools by name.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Tools(BTreeMap<String, Arc<Tool>>);

impl From<BTreeMap<String, rmcp::model::Tool>> for Tools {
    fn from(mut tools: BTreeMap<String, rmcp::model::Tool>) -> Self {
        tools.retain(|name, _| !name.is_empty() && name != STATUS_TOOL);
        let tool = |(name, tool): (String, rmcp::model::Tool)| {
            let schema = Value::Object(Arc::unwrap_or_clone(tool.input_schema));
            let tool = Tool {
                title: tool.title.unwrap_or_default(),
                description: tool.description.unwrap_or_default().into(),
                digest: Digest::of_json(&schema),
                schema,
                destructive: tool.annotations.and_then(|hints| hints.destructive_hint)
                    == Some(true),
                check: OnceLock::new(),
            };
            (name, Arc::new(tool))
        };
        Self(tools.into_iter().map(tool).collect())
    }
}

impl Tools {
    /// Adds the tools known earlier, since an incomplete read may just not have reached them.
    pub(super) fn fill_from(&mut self, earlier: &ToolList, limits: &ConnectionLimits) {
        let mut bytes: usize = self.0.values().map(|tool| tool.bytes()).sum();
        for (name, tool) in &earlier.tools.0 {
            if !self.0.contains_key(name) {
                bytes += tool.bytes();
                if self.0.len() >= limits.max_tools || bytes > limits.max_response_bytes {
                    return;
                }
                self.0.insert(name.clone(), tool.clone());
            }
        }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        self.0.keys().cloned()
    }

    /// Covers everything that a [`ToolList`] holds, so that equal lists can share one.
    pub(super) fn digest(&self, Account { org, connection, .. }: &Account) -> Digest {
        let about = [
            org.as_str(),
            connection.id.as_str(),
            &connection.name,
            &connection.settings.description,
        ];
        let tools = self.0.iter().flat_map(|(name, tool)| {
            let Tool { title, description, digest, destructive, .. } = &**tool;
            let risk: &[u8] = if *destructive { b"destructive" } else { b"" };
            [name.as_bytes(), title.as_bytes(), description.as_bytes(), digest.as_bytes(), risk]
        });
        Digest::of_parts(about.map(str::as_bytes).into_iter().chain(tools))
    }
}

#[derive(Default)]
pub(crate) struct ToolList {
    tools: Tools,
    collection: Collection,
    status_document: Mutex<Option<(ToolPolicy, Collection)>>,
}

fn full_name(connection: &Connection, tool: &str) -> String {
    Name::Tool(connection.id.clone(), tool.into()).to_string()
}

fn tool_of(full_name: &str) -> &str {
    full_name.splitn(3, ':').nth(2).unwrap_or_default()
}

impl ToolList {
    pub(super) fn new(connection: &Connection, tools: Tools) -> Self {
        let documents = tools.0.iter().map(|(name, tool)| {
            Document::new(full_name(connection, name), name.as_str())
                .description(format!("{}\n{}", tool.title, tool.description))
                .body(format!("{}\n{}", connection.settings.description, tool.parameters()))
                .context(connection.name.as_str())
        });
        Self { collection: documents.collect(), tools, status_document: Mutex::default() }
    }

    pub(super) fn tools(&self) -> Tools {
        self.tools.clone()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = String> {
        self.tools.names()
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Arc<Tool>> {
        self.tools.0.get(name)
    }

    pub(crate) fn admitted(&self, connection: &Connection) -> Selection {
        let policy = &connection.tools;
        if policy.allowed.is_none() && policy.blocked.is_empty() {
            return self.collection.all();
        }
        self.collection.select(|name: &str| policy.admits(tool_of(name)))
    }

    /// What a search matches while the tools cannot be used: one document with the words of the
    /// connection and of the tools that its policy admits.
    pub(crate) fn status_document(&self, connection: &Connection) -> Selection {
        let mut cached = self.status_document.lock();
        cached.take_if(|(policy, _)| *policy != connection.tools);
        let (_, collection) = cached.get_or_insert_with(|| {
            let mut names = connection.settings.description.clone();
            let mut texts = String::new();
            for (name, tool) in
                self.tools.0.iter().filter(|(name, _)| connection.tools.admits(name))
            {
                names.extend(["\n", name]);
                texts.extend(["\n", &tool.title, "\n", &tool.description]);
            }
            let row = Document::new(full_name(connection, STATUS_TOOL), connection.name.as_str());
            let row = row.description(names).body(texts).demoted();
            (connection.tools.clone(), [row].into_iter().collect())
        });
        collection.all()
    }

    pub(crate) fn describe(&self, connection: &Connection, full_name: &str) -> Option<Match> {
        let name = tool_of(full_name);
        let tool = self.get(name)?;
        let texts = [&tool.description, &tool.title];
        let text =
            texts.into_iter().find(|text| !text.trim().is_empty()).map_or(name, String::as_str);
        let path = format!("mcp://{}/{name}", connection.name);
        let mut found =
            Match::new(full_name, "MCP", path, &format!("[{}] {text}", connection.name));
        found.has_body = true;
        found.title = Some(name.into());
        found.arguments_schema = Some(tool.schema.clone());
        found.schema_digest = Some(tool.digest);
        found.read_only = Some(connection.tools.read_only.contains(name));
        Some(found)
    }
}
