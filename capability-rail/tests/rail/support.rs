use capability_rail::store::MemoryStore;
use capability_rail::{
    Caller, Draft, Error, ExecuteRequest, Library, Object, PluginId, Rail, Transaction,
};
use serde_json::Value;

pub(crate) const ORG: &str = "acme";

/// An organization with one plugin, `Language Tools`, in the marketplace `Engineering`.
pub(crate) struct Org {
    pub(crate) rail: Rail,
    pub(crate) plugin: PluginId,
}

impl Org {
    pub(crate) async fn new() -> Self {
        let library = Library::new(MemoryStore::new());
        let plugin = write(&library, |tx| {
            let (marketplace, plugin) =
                (tx.add_marketplace("Engineering")?, tx.add_plugin("Language Tools", "Words")?);
            tx.put_in_marketplace(&marketplace, &plugin).map(|()| plugin)
        });
        Self { plugin: plugin.await, rail: Rail::new(library) }
    }

    pub(crate) fn library(&self) -> &Library {
        self.rail.library()
    }

    pub(crate) async fn publish(&self, draft: Draft) -> Object {
        write(self.library(), |tx| tx.publish(&self.plugin, &draft)).await
    }

    /// The tool's JSON, whether result or failure.
    pub(crate) async fn execute(&self, caller: &Caller, request: ExecuteRequest) -> Value {
        self.rail.execute(caller, request).await.map_or_else(|it| it.to_json(), |it| it.to_json())
    }

    pub(crate) async fn titles(&self, caller: &Caller, query: &str) -> Vec<String> {
        let matches = self.rail.search(caller, query).await.unwrap().matches;
        matches.into_iter().filter_map(|found| found.title).collect()
    }
}

pub(crate) async fn write<T>(
    library: &Library,
    change: impl FnOnce(&mut Transaction) -> Result<T, Error> + Clone,
) -> T {
    library.write(&admin(), change).await.unwrap()
}

pub(crate) fn admin() -> Caller {
    Caller::operator(ORG)
}

pub(crate) fn member(id: &str) -> Caller {
    Caller::asserted(ORG, id, [], false)
}

pub(crate) fn skill(name: &str, body: &str) -> Draft {
    Draft::skill(&format!("---\nname: {name}\ndescription: About {name}\n---\n{body}"))
}
