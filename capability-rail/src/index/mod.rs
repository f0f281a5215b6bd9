//! The marketplace's search index, built when a snapshot is first searched.

use std::sync::Arc;

use capability_core::search::{Collection, Document, Selection};
use capability_core::store::{Store, StoreError};
use capability_core::{Catalog, FrontMatter, Kind, ObjectId, OrgId, PluginId, Prepared, Principal};
use tokio::sync::OnceCell;

#[derive(Default, Clone)]
pub(crate) struct Index(Arc<OnceCell<Collection>>);

impl Index {
    /// The index of the next snapshot, in which these records changed.
    pub(crate) fn advanced(&self, objects: Vec<ObjectId>, plugins: Vec<PluginId>) -> Self {
        if objects.is_empty() && plugins.is_empty() { self.clone() } else { Self::default() }
    }

    pub(crate) fn bytes(&self) -> usize {
        0
    }

    pub(crate) async fn select(
        &self,
        store: &Arc<dyn Store>,
        org: &OrgId,
        catalog: &Catalog,
        who: &Principal,
        skills_only: bool,
    ) -> Result<Selection, StoreError> {
        let collection = self.0.get_or_try_init(|| build(store, org, catalog)).await?;
        Ok(collection.select(|name| {
            let object = name.parse().ok().and_then(|name| catalog.visible_object(who, &name));
            object.is_some_and(|it| !skills_only || it.kind == Kind::Skill)
        }))
    }
}

async fn build(
    store: &Arc<dyn Store>,
    org: &OrgId,
    catalog: &Catalog,
) -> Result<Collection, StoreError> {
    let mut documents = Vec::new();
    let objects: Vec<_> = catalog.objects().collect();
    for object in objects {
        let digest =
            object.content.as_ref().filter(|_| object.kind != Kind::Mcp).map(|it| it.digest);
        let text = store.blobs(org, digest.as_slice()).await?.pop().flatten().unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        let document = Document::new(object.name().to_string(), &object.title);
        documents
            .push(document.description(&object.description).body(FrontMatter::parse(&text).body()));
    }
    Ok(documents.into_iter().collect())
}

/// Writes what search derives from a commit's texts, and erases that of its purged ones.
pub(crate) async fn derive(
    _store: &Arc<dyn Store>,
    _org: &OrgId,
    _prepared: &Prepared,
) -> Result<(), StoreError> {
    Ok(())
}
