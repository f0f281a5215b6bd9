//! Tool lists and sessions, one of each for every credential in use.
//!
//! A list is read again only when it is used, so a connection that nobody may use gets no traffic.

mod reading;
mod slot;
mod tools;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use capability_rail::{Caller, ConnectionId, Digest, MemberId, OrgId};
use tokio::sync::Semaphore;

pub(super) use self::slot::{Slot, State};
pub(super) use self::tools::{Tool, ToolList};
use super::Shared;
use super::secrets::{Credential, Holder};

const SWEEP_EVERY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Cache(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    slots: HashMap<(OrgId, ConnectionId, Option<MemberId>), Arc<Slot>>,
    /// The calls in progress on a connection, whoever's credential they use.
    turns: HashMap<(OrgId, ConnectionId), Weak<Semaphore>>,
    /// Members who are shown the same tools share one index.
    lists: HashMap<Digest, Weak<ToolList>>,
    sweeping: bool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn key(holder: &Holder) -> (OrgId, ConnectionId, Option<MemberId>) {
    (holder.org.clone(), holder.connection.id.clone(), holder.member.clone())
}

impl Cache {
    pub(super) fn peek(
        &self,
        holder: &Holder,
        credential: Option<&Credential>,
    ) -> Option<Arc<Slot>> {
        lock(&self.0).slots.get(&key(holder)).filter(|slot| slot.fits(holder, credential)).cloned()
    }

    pub(super) fn take(&self, mut which: impl FnMut(&Slot) -> bool) -> Vec<Arc<Slot>> {
        lock(&self.0).slots.extract_if(|_, slot| which(slot)).map(|(_, slot)| slot).collect()
    }

    pub(super) fn remove(&self, holder: &Holder) {
        lock(&self.0).slots.remove(&key(holder));
    }

    fn list(&self, digest: &Digest) -> Option<Arc<ToolList>> {
        lock(&self.0).lists.get(digest)?.upgrade()
    }

    fn share(&self, digest: Digest, list: &Arc<ToolList>) {
        lock(&self.0).lists.insert(digest, Arc::downgrade(list));
    }

    /// Drops what is unused, and names the organizations that still have something here.
    fn tidy(&self, idle_timeout: Duration) -> BTreeSet<OrgId> {
        drop(self.take(|slot| slot.last_used().elapsed() > idle_timeout));
        let mut entries = lock(&self.0);
        entries.turns.retain(|_, turns| turns.strong_count() > 0);
        entries.lists.retain(|_, list| list.strong_count() > 0);
        entries.sweeping = !entries.slots.is_empty();
        entries.slots.keys().map(|(org, ..)| org.clone()).collect()
    }
}

impl Shared {
    /// The slot for a credential. A new credential or new settings start from an empty one.
    pub(super) fn slot(
        self: &Arc<Self>,
        holder: &Holder,
        credential: Option<&Credential>,
    ) -> Arc<Slot> {
        let (key, mut entries) = (key(holder), lock(&self.cache.0));
        if let Some(slot) = entries.slots.get(&key).filter(|slot| slot.fits(holder, credential)) {
            slot.touch();
            return slot.clone();
        }
        entries.slots.remove(&key);
        if entries.slots.len() >= self.limits.max_cached_lists {
            let oldest = entries.slots.iter().min_by_key(|(_, slot)| slot.last_used());
            if let Some(oldest) = oldest.map(|(key, _)| key.clone()) {
                entries.slots.remove(&oldest);
            }
        }
        let shared_turns = entries.turns.entry((key.0.clone(), key.1.clone())).or_default();
        let permits = self.limits.max_concurrent_calls.min(Semaphore::MAX_PERMITS);
        let turns = shared_turns.upgrade().unwrap_or_else(|| Arc::new(Semaphore::new(permits)));
        *shared_turns = Arc::downgrade(&turns);
        let slot = Arc::new(Slot::new(holder.clone(), credential, turns));
        entries.slots.insert(key, slot.clone());
        if !std::mem::replace(&mut entries.sweeping, true) {
            tokio::spawn(sweep(Arc::downgrade(self)));
        }
        slot
    }
}

/// No request leaves for a connection that has been switched off; this ends its open streams too.
async fn sweep(shared: Weak<Shared>) {
    loop {
        tokio::time::sleep(SWEEP_EVERY).await;
        let Some(shared) = shared.upgrade() else { return };
        let orgs = shared.cache.tidy(shared.limits.idle_timeout);
        if orgs.is_empty() {
            return;
        }
        let mut views = HashMap::new();
        for org in orgs {
            if let Ok(view) = shared.vault.library.view(&Caller::operator(&org)).await {
                views.insert(org, view);
            }
        }
        let is_dead = |slot: &Slot| {
            let view = views.get(&slot.holder.org);
            // A slot that was made since the view was opened may rest on a later revision.
            slot.age() > SWEEP_EVERY && view.is_some_and(|view| !slot.holder.is_live_in(view))
        };
        shared.cache.take(is_dead).iter().for_each(|slot| slot.abort());
    }
}
