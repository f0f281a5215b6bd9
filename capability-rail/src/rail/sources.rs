//! The sources of a rail, of which host plugins can be replaced while it runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use capability_core::{Audience, CapabilityAudience, HostManifest};
use parking_lot::RwLock;

use crate::host::Granted;
use crate::{Library, Source};

/// A source beside the marketplace.
#[derive(Clone)]
pub(super) struct Added {
    pub(super) source: Arc<dyn Source>,
    /// The host plugin that it is a part of.
    pub(super) plugin: Option<String>,
}

pub(super) struct Sources(RwLock<Arc<[Added]>>);

impl Sources {
    /// Sources whose manifests have one name are one plugin, in which each keeps its defaults.
    pub(super) fn new(library: &Library, sources: Vec<Arc<dyn Source>>) -> Self {
        let mut added = Vec::new();
        let mut plugins = BTreeMap::<String, HostManifest>::new();
        for source in sources {
            let Some(manifest) = source.manifest() else {
                added.push(Added { source, plugin: None });
                continue;
            };
            added.push(Added::part_of(&manifest.name, source));
            let whole = match plugins.remove(&manifest.name) {
                Some(earlier) => merged(earlier, manifest),
                None => manifest,
            };
            plugins.insert(whole.name.clone(), whole);
        }
        plugins.into_values().for_each(|manifest| library.declare_host_plugin(manifest));
        Self(RwLock::new(added.into()))
    }

    pub(super) fn all(&self) -> Arc<[Added]> {
        self.0.read().clone()
    }

    pub(super) fn put_plugin(
        &self,
        library: &Library,
        manifest: HostManifest,
        sources: Vec<Arc<dyn Source>>,
    ) {
        let mut all = self.0.write();
        let others =
            all.iter().filter(|added| added.plugin.as_ref() != Some(&manifest.name)).cloned();
        let parts = sources.into_iter().map(|source| Added::part_of(&manifest.name, source));
        *all = others.chain(parts).collect();
        library.declare_host_plugin(manifest);
    }
}

impl Added {
    fn part_of(plugin: &str, source: Arc<dyn Source>) -> Self {
        Self { source: Arc::new(Granted::new(plugin, source)), plugin: Some(plugin.to_owned()) }
    }
}

/// One manifest for two, in which no capability is more open than it was.
fn merged(first: HostManifest, second: HostManifest) -> HostManifest {
    let is_open = first.audience == Audience::Everyone && second.audience == Audience::Everyone;
    let mut whole = HostManifest::new(&first.name, Audience::Everyone);
    whole.description.clone_from(&first.description);
    let mut parts = [first, second];
    if !is_open {
        whole.audience = Audience::Admins;
        let open = parts.iter_mut().filter(|part| part.audience == Audience::Everyone);
        for audience in open.flat_map(|part| part.capabilities.values_mut()) {
            if *audience == CapabilityAudience::SameAsPlugin {
                *audience = CapabilityAudience::Everyone;
            }
        }
    }
    whole.made_of(&parts)
}
