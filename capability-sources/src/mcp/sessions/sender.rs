//! Sends a request over a credential's session, and opens the session first if need be.

use std::sync::Arc;

use parking_lot::Mutex;

use super::session::{Session, SessionOptions};
use crate::connection::credentials::{Account, Credential, Secret};
use crate::connection::oauth::TokenRefresher;
use crate::connection::upstream_error::UpstreamError;

/// The place for one credential's open session.
#[derive(Default)]
pub(crate) struct SessionSlot {
    current: Mutex<Option<Arc<Session>>>,
    /// Held while a session is opened, so that concurrent requests open only one.
    opening: tokio::sync::Mutex<()>,
}

impl SessionSlot {
    pub(crate) fn is_open(&self) -> bool {
        self.current.lock().is_some()
    }

    /// Whether the server has announced that its tools have changed.
    pub(crate) fn tools_changed(&self) -> bool {
        self.current.lock().as_ref().is_some_and(|session| session.tools_changed())
    }

    /// Makes the next request open a new session. Calls in progress finish on the old one.
    pub(crate) fn take(&self) -> Option<Arc<Session>> {
        self.current.lock().take()
    }

    /// Ends the session now, with its calls in progress.
    pub(crate) fn abort(&self) {
        if let Some(session) = self.take() {
            session.abort();
        }
    }

    /// Tells the server that the session is over, unless a call is still using it.
    pub(crate) async fn close(&self) {
        if let Some(session) = self.take().and_then(Arc::into_inner) {
            session.close().await;
        }
    }

    fn reusable(&self, secret: Option<&Secret>) -> Option<Arc<Session>> {
        self.current.lock().clone().filter(|session| session.is_reusable(secret))
    }
}

/// Opens sessions, and sends requests over them with a fresh credential.
pub(crate) struct Sessions {
    pub(crate) options: SessionOptions,
    pub(crate) refresher: TokenRefresher,
}

impl Sessions {
    /// Sends a request. After HTTP 401, which means that it did not run, it is sent once more with a
    /// new access token.
    pub(crate) async fn send<T, F: Future<Output = Result<T, UpstreamError>>>(
        &self,
        slot: &SessionSlot,
        account: &Account,
        credential: Option<&Credential>,
        request: impl Fn(Arc<Session>) -> F,
    ) -> Result<T, UpstreamError> {
        let Some(credential) = credential else {
            return request(self.session(slot, account, None).await?).await;
        };
        let mut refused = None;
        loop {
            let secret =
                self.refresher.secret_to_send(account, credential, refused.as_ref()).await?;
            let outcome = match self.session(slot, account, Some(&secret)).await {
                Ok(session) => request(session).await,
                Err(error) => Err(error),
            };
            match outcome {
                Err(UpstreamError::Unauthorized) if refused.is_none() => refused = Some(secret),
                outcome => return outcome,
            }
        }
    }

    async fn session(
        &self,
        slot: &SessionSlot,
        account: &Account,
        secret: Option<&Secret>,
    ) -> Result<Arc<Session>, UpstreamError> {
        if let Some(session) = slot.reusable(secret) {
            return Ok(session);
        }
        let _opening = slot.opening.lock().await;
        if let Some(session) = slot.reusable(secret) {
            return Ok(session);
        }
        let session = Arc::new(Session::open(&self.options, account, secret.cloned()).await?);
        *slot.current.lock() = Some(session.clone());
        Ok(session)
    }
}
