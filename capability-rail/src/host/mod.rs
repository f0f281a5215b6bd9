//! Host plugins: what an application ships to every organization.

mod function;
mod functions;
mod granted;
mod skills;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use capability_core::import::Package;
use capability_core::{Audience, Draft, HostManifest, Kind};
use tokio_util::task::TaskTracker;

pub use self::function::{Context, Function};
use self::functions::Functions;
pub(crate) use self::granted::Granted;
pub use self::skills::HostSkills;
use crate::Source;

/// Functions, skills and other sources that the host offers in every organization, under one name.
///
/// It is indexed once in the process, and nothing of it is stored. An organization grants, revokes
/// and archives it as `host:NAME`, or one capability as `host:NAME/TITLE`. Agents execute its
/// functions and skills as `host:NAME:TITLE`.
///
/// ```
/// use capability_rail::{Audience, Caller, Context, ExecuteRequest, Failure, Function, HostPlugin, Library, Rail};
/// use capability_rail::store::MemoryStore;
///
/// /// Add two numbers.
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Add { a: u32, b: u32 }
///
/// async fn add(_: Context<()>, args: Add) -> Result<u64, Failure> {
///     Ok(u64::from(args.a) + u64::from(args.b))
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Failure> {
/// let maths = HostPlugin::new("maths", ()).function(Function::new("add", add).read_only());
/// let rail = Rail::builder(Library::new(MemoryStore::new())).plugin(maths.audience(Audience::Everyone)).build();
/// let request = ExecuteRequest::new("host:maths:add").body(serde_json::json!({"a": 1, "b": 2}));
/// let sum = rail.execute(&Caller::asserted("acme", "ada", [], false), request).await?;
/// assert_eq!(sum.to_json()["result"], 3);
/// # Ok(()) }
/// ```
#[must_use]
pub struct HostPlugin<S = ()> {
    manifest: HostManifest,
    state: Arc<S>,
    functions: Vec<Function<S>>,
    drafts: Vec<Draft>,
    sources: Vec<Arc<dyn Source>>,
}

impl HostPlugin {
    /// One plugin for each of an imported package's, for admins by default. MCP servers that the
    /// package declares are left out, since each organization connects its own.
    pub fn from_package(package: &Package) -> Vec<Self> {
        let plugins = package.plugins.iter().map(|plugin| {
            let drafts = plugin.drafts.iter().filter(|draft| draft.kind() != Kind::Mcp).cloned();
            Self::new(&plugin.origin.name, ()).description(&plugin.description).skills(drafts)
        });
        plugins.collect()
    }
}

impl<S: Send + Sync + 'static> HostPlugin<S> {
    /// An empty plugin, for admins by default. Its functions get `state`. Colons and slashes
    /// separate the parts of names, so in `name` they become hyphens.
    pub fn new(name: &str, state: S) -> Self {
        Self {
            manifest: HostManifest::new(name.replace([':', '/'], "-"), Audience::Admins),
            state: Arc::new(state),
            functions: Vec::new(),
            drafts: Vec::new(),
            sources: Vec::new(),
        }
    }

    /// Says what it is for, in the answer to `*`.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.manifest.description = description.into();
        self
    }

    /// Sets who may use it until an organization decides otherwise.
    pub fn audience(mut self, audience: Audience) -> Self {
        self.manifest.audience = audience;
        self
    }

    /// Adds a function. Of two with one name, the later counts.
    pub fn function(mut self, function: Function<S>) -> Self {
        self.functions.push(function);
        self
    }

    /// Adds skills, commands or agents. One whose title is taken gets a number after it.
    pub fn skills(mut self, drafts: impl IntoIterator<Item = Draft>) -> Self {
        self.drafts.extend(drafts);
        self
    }

    /// Adds a source, such as a REST catalog, whose capabilities keep their names.
    pub fn source(mut self, source: impl Source) -> Self {
        self.sources.push(Arc::new(source));
        self
    }

    /// Indexes it. Calls that must run to their end are spawned on `calls`.
    pub(crate) fn build(self, calls: &TaskTracker) -> (HostManifest, Vec<Arc<dyn Source>>) {
        let Self { manifest, state, functions, drafts, mut sources } = self;
        let mut titles: BTreeSet<String> =
            functions.iter().map(|function| function.name.clone()).collect();
        let drafts: Vec<_> =
            drafts.into_iter().map(|draft| with_free_title(draft, &mut titles)).collect();
        if !drafts.is_empty() {
            sources.push(Arc::new(HostSkills::named(Some(&manifest.name), drafts)));
        }
        if !functions.is_empty() {
            sources.push(Arc::new(Functions::new(&manifest.name, state, functions, calls.clone())));
        }
        let unlisted = || HostManifest::new("", Audience::Admins);
        let parts: Vec<_> =
            sources.iter().map(|source| source.manifest().unwrap_or_else(unlisted)).collect();
        (manifest.made_of(&parts), sources)
    }
}

fn with_free_title(draft: Draft, titles: &mut BTreeSet<String>) -> Draft {
    let mut title = draft.title().to_owned();
    for number in 2.. {
        if titles.insert(title.clone()) {
            break;
        }
        title = format!("{}-{number}", draft.title());
    }
    draft.titled(title)
}

impl<S> fmt::Debug for HostPlugin<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HostPlugin").field("name", &self.manifest.name).finish_non_exhaustive()
    }
}
