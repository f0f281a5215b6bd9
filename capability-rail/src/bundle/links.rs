//! Giving out links, and answering them. A zip is in memory only while someone downloads it.

use std::convert::Infallible;
use std::sync::{Arc, Weak};
use std::time::Duration;

use capability_core::internal::SavedCaller;
use capability_core::{Bundle, Caller, Digest, Failure, OrgId, Timestamp};
use quick_cache::sync::Cache;
use tokio::sync::Mutex;

use super::archive::{Archive, Summary, Zip};
use super::files::{Request, fingerprint};
use super::ticket::{BundleTicket, Terms};
use crate::{CellCredential, FairShare, Library, Slot, failure_from};

const LIFETIME: Duration = Duration::from_secs(10 * 60);
/// A link is given again while it has this long to live, which saves a write to the store.
const SHORTEST_LIFE: Duration = Duration::from_secs(5 * 60);
const REMEMBERED: usize = 10_000;

/// A bundle over this size waits for a slot, so that memory has a bound.
const LARGE_BYTES: u64 = 1 << 20;
const PACKED_AT_ONCE: usize = 3;
const DOWNLOADED_AT_ONCE: usize = 8;
const WAIT: Duration = Duration::from_secs(30);

/// A digest within one organization, so that none learns from timing what another holds.
type Key = (OrgId, Digest);

pub(crate) struct Bundles {
    /// By caller, name and files.
    links: Cache<Key, Link>,
    /// By the fingerprint of the files.
    summaries: Cache<Key, Summary>,
    /// By the digest of the zip.
    downloads: Cache<Key, Arc<Mutex<Weak<Zip>>>>,
    packing: FairShare,
    downloading: FairShare,
}

#[derive(Clone)]
struct Link {
    token: String,
    summary: Summary,
    expires_at: Timestamp,
}

impl Default for Bundles {
    fn default() -> Self {
        Self {
            links: Cache::new(REMEMBERED),
            summaries: Cache::new(REMEMBERED),
            downloads: Cache::new(REMEMBERED),
            packing: FairShare::new(PACKED_AT_ONCE),
            downloading: FairShare::new(DOWNLOADED_AT_ONCE),
        }
    }
}

impl Bundles {
    /// Adds a link to the request's payload.
    pub(crate) async fn link(
        &self,
        caller: &Caller,
        request: Request<'_>,
        url_of: impl FnOnce(&str) -> String,
    ) -> Result<(), Failure> {
        let Link { token, summary, expires_at } = self.link_for(caller, &request).await?;
        let Summary { digest, bytes, files } = summary;
        let bundle = Bundle::Link { url: url_of(&token), digest, bytes, expires_at };
        request.payload.attach(bundle, request.manifest.skill_dir(), files);
        Ok(())
    }

    async fn link_for(&self, caller: &Caller, request: &Request<'_>) -> Result<Link, Failure> {
        let library = request.view.library();
        let who = request.view.principal();
        let caller = SavedCaller::of(caller).pinned_to(who);
        let credential = who.extension::<CellCredential>().cloned();
        let name = request.manifest.name.clone();
        let version = request.payload.version;
        let fingerprint = fingerprint(request.manifest.all());

        let asked = serde_json::json!([
            caller,
            credential,
            who.teams,
            who.admin,
            name,
            version,
            fingerprint
        ]);
        let key = (who.org.clone(), Digest::of_json(&asked));
        if let Some(link) = self.links.get(&key)
            && link.expires_at > Library::now().plus(SHORTEST_LIFE)
            && BundleTicket::find(library, &link.token).await.map_err(failure_from)?.is_some()
        {
            return Ok(link);
        }

        let measuring = async { self.pack(request).await.map(|zip| zip.summary) };
        let summary = if request.is_as_stored() {
            self.summaries.get_or_insert_async(&(who.org.clone(), fingerprint), measuring).await?
        } else {
            measuring.await?
        };
        let terms =
            Terms { caller, credential, name, version, fingerprint, digest: summary.digest };
        let expires_at = Library::now().plus(LIFETIME);
        let token = BundleTicket::issue(library, &who.org, &terms, expires_at).await;
        let link = Link { token: token.map_err(failure_from)?, summary, expires_at };
        self.links.insert(key, link.clone());
        Ok(link)
    }

    /// The zip that a ticket promised, if executing its name now gives the same.
    pub(crate) async fn open(
        &self,
        ticket: &BundleTicket,
        request: &Request<'_>,
    ) -> Result<Archive, Failure> {
        let terms = &ticket.terms;
        if request.view.principal().org != ticket.org
            || request.payload.version != terms.version
            || fingerprint(request.manifest.all()) != terms.fingerprint
        {
            return Err(Failure::unknown_capability());
        }
        let key = (ticket.org.clone(), terms.digest);
        let Ok(shared) =
            self.downloads.get_or_insert_with(&key, || Ok::<_, Infallible>(Arc::default()));
        let mut shared = shared.lock().await;
        let running = shared.upgrade();
        let slot = match &running {
            Some(zip) if request.is_as_stored() => return Ok(Archive(zip.clone())),
            Some(_) => None,
            None => slot_if_large(&self.downloading, request).await?,
        };
        let zip = self.pack(request).await?;
        if zip.summary.digest != terms.digest {
            ticket.cancel(request.view.library()).await.map_err(failure_from)?;
            return Err(Failure::unknown_capability());
        }
        let zip = running.unwrap_or_else(|| Arc::new(zip.holding(slot)));
        *shared = Arc::downgrade(&zip);
        Ok(Archive(zip))
    }

    async fn pack(&self, request: &Request<'_>) -> Result<Zip, Failure> {
        let _slot = slot_if_large(&self.packing, request).await?;
        let files = request.read().await?;
        request.view.library().compute(request.view, move || Zip::of(files)).await?
    }
}

async fn slot_if_large(share: &FairShare, request: &Request<'_>) -> Result<Option<Slot>, Failure> {
    if request.stored_bytes() <= LARGE_BYTES {
        return Ok(None);
    }
    Ok(Some(share.acquire(request.view, WAIT).await?))
}
