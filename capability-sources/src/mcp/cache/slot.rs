//! The tool list and session of one credential.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, timeout};

use super::{ToolList, lock};
use crate::ConnectionLimits;
use crate::mcp::Shared;
use crate::mcp::secrets::{Credential, Holder, Secret};
use crate::mcp::upstream::{Fault, Session};

#[derive(Clone, Default)]
pub(crate) struct State {
    /// As last seen, even if the latest reading failed.
    pub(crate) tools: Arc<ToolList>,
    /// When the latest reading ended.
    pub(crate) read_at: Option<Instant>,
    /// Why it listed nothing.
    pub(crate) fault: Option<Fault>,
    /// Why it did not reach the last page.
    pub(crate) cut_short: Option<String>,
    /// Readings in a row that had either problem.
    pub(super) failures: u32,
    /// A call has failed since, in a way that the list may explain.
    pub(super) doubted: bool,
    pub(super) reading: bool,
}

pub(crate) struct Slot {
    pub(super) holder: Holder,
    pub(super) credential: Option<u64>,
    pub(crate) turns: Arc<Semaphore>,
    pub(super) state: watch::Sender<State>,
    session: Mutex<Option<Arc<Session>>>,
    opening: tokio::sync::Mutex<()>,
    made: Instant,
    last_used: Mutex<Instant>,
}

impl Slot {
    pub(super) fn new(
        holder: Holder,
        credential: Option<&Credential>,
        turns: Arc<Semaphore>,
    ) -> Self {
        Self {
            holder,
            credential: credential.map(|credential| credential.id),
            turns,
            state: watch::Sender::default(),
            session: Mutex::default(),
            opening: Default::default(),
            made: Instant::now(),
            last_used: Instant::now().into(),
        }
    }

    pub(super) fn fits(&self, holder: &Holder, credential: Option<&Credential>) -> bool {
        let (then, now) = (&self.holder.connection, &holder.connection);
        (then.epoch, &then.name, &then.settings) == (now.epoch, &now.name, &now.settings)
            && self.holder.sealed_url == holder.sealed_url
            && self.credential == credential.map(|credential| credential.id)
    }

    pub(super) fn age(&self) -> Duration {
        self.made.elapsed()
    }

    pub(super) fn touch(&self) {
        *lock(&self.last_used) = Instant::now();
    }

    pub(super) fn last_used(&self) -> Instant {
        *lock(&self.last_used)
    }

    pub(crate) fn state(&self) -> State {
        self.state.borrow().clone()
    }

    /// Whether the server has announced that its tools have changed.
    pub(crate) fn has_changed(&self) -> bool {
        lock(&self.session).as_ref().is_some_and(|session| session.tools_changed())
    }

    pub(crate) fn is_due(&self, limits: &ConnectionLimits) -> bool {
        let State { read_at, failures, doubted, .. } = *self.state.borrow();
        let wait = match failures {
            0 if self.has_changed() => Duration::ZERO,
            0 if doubted => limits.retry_after,
            0 => limits.refresh_after,
            _ => limits.retry_after.saturating_mul(2u32.saturating_pow(failures - 1)),
        };
        read_at.is_none_or(|at| at.elapsed() >= wait.min(limits.refresh_after))
    }

    /// The wait counts from the first request, so later ones do not each wait for a hung server.
    pub(crate) async fn first_reading(&self, wait: Duration) -> State {
        let (mut changes, left) = (self.state.subscribe(), wait.saturating_sub(self.age()));
        if !left.is_zero() {
            let _ = timeout(left, changes.wait_for(|state| state.read_at.is_some())).await;
        }
        self.state()
    }

    pub(crate) async fn next_reading(&self) -> State {
        let _ = self.state.subscribe().wait_for(|state| !state.reading).await;
        self.state()
    }

    pub(crate) fn note_failed_call(&self, fault: &Fault) {
        self.state.send_modify(|state| {
            state.doubted = true;
            if *fault == Fault::Unauthorized {
                state.fault = Some(Fault::Unauthorized);
            }
        });
    }

    pub(super) fn has_session(&self) -> bool {
        lock(&self.session).is_some()
    }

    /// Calls in progress keep the session that they have.
    pub(super) fn forget_session(&self) -> Option<Arc<Session>> {
        lock(&self.session).take()
    }

    pub(super) fn abort(&self) {
        self.forget_session().inspect(|session| session.abort());
    }

    pub(crate) async fn close(&self) {
        if let Some(session) = self.forget_session().and_then(Arc::into_inner) {
            session.close().await;
        }
    }

    async fn session(
        &self,
        shared: &Shared,
        secret: Option<&Secret>,
    ) -> Result<Arc<Session>, Fault> {
        let current = || lock(&self.session).clone().filter(|session| session.serves(secret));
        if let Some(session) = current() {
            return Ok(session);
        }
        let _opening = self.opening.lock().await;
        if let Some(session) = current() {
            return Ok(session);
        }
        let session = Arc::new(Session::open(shared, &self.holder, secret.cloned()).await?);
        *lock(&self.session) = Some(session.clone());
        Ok(session)
    }
}

impl Shared {
    /// Sends a request. It is sent again only after HTTP 401, which means that it did not run, and
    /// then with a new access token.
    pub(in crate::mcp) async fn with_session<T, F: Future<Output = Result<T, Fault>>>(
        self: &Arc<Self>,
        slot: &Slot,
        credential: Option<&Credential>,
        send: impl Fn(Arc<Session>) -> F,
    ) -> Result<T, Fault> {
        let Some(credential) = credential else {
            return send(slot.session(self, None).await?).await;
        };
        let mut refused = None;
        loop {
            let secret = self.secret_to_send(&slot.holder, credential, refused.as_ref()).await?;
            let outcome = match slot.session(self, Some(&secret)).await {
                Ok(session) => send(session).await,
                Err(fault) => Err(fault),
            };
            match outcome {
                Err(Fault::Unauthorized) if refused.is_none() => refused = Some(secret),
                outcome => return outcome,
            }
        }
    }
}
