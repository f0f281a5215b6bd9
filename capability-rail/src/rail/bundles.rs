//! The ways to a payload's whole folder: a link, a cache, or a folder of the caller's choice.

use std::path::Path;

use capability_core::{Caller, ExecuteRequest, Execution, Failure, Payload};

use super::{Rail, Report};
use crate::bundle::{self, Request};
use crate::{Archive, BundleError, BundleTicket, Operation, Purpose, View, failure_from};

impl Rail {
    /// Gives a payload with files a link to their zip, for ten minutes. `view` is the caller's view
    /// that it was executed in, and `url_of` makes the URL from a secret token that needs no escaping.
    ///
    /// `McpService` calls this, and answers the link.
    pub async fn link_bundle(
        &self,
        caller: &Caller,
        view: &View,
        payload: &mut Payload,
        url_of: impl FnOnce(&str) -> String,
    ) -> Result<(), Failure> {
        match self.request(view, payload).filter(Request::has_files) {
            Some(request) => self.0.bundles.link(caller, request, url_of).await,
            None => Ok(()),
        }
    }

    /// What the token in a link stands for.
    ///
    /// # Errors
    ///
    /// [`Failure::unknown_capability`] if it has expired or never was.
    pub async fn bundle_ticket(&self, token: &str) -> Result<BundleTicket, Failure> {
        let found = BundleTicket::find(self.library(), token).await.map_err(failure_from)?;
        found.ok_or_else(Failure::unknown_capability)
    }

    /// The zip of a link, in a new view of [its caller](BundleTicket::caller). The grant is checked
    /// and the interceptors run, as in an execution.
    ///
    /// # Errors
    ///
    /// [`Failure::unknown_capability`] if the caller no longer sees the capability, their agent's
    /// sign-in has ended, or the bundle has changed. Or an interceptor's refusal.
    pub async fn open_bundle(
        &self,
        view: &View,
        ticket: &BundleTicket,
    ) -> Result<Archive, Failure> {
        let mut report = Report::in_view(self, Operation::Download, view).of_name(ticket.name());
        let opening = async {
            ticket.require_signed_in(view).await?;
            let request = ExecuteRequest::new(ticket.name());
            let mut execution =
                self.call(view, request, Purpose::Execution, true, Some(&mut report)).await?;
            let Execution::Payload(payload) = &mut execution else {
                return Err(Failure::unknown_capability());
            };
            let request = self.request(view, payload).ok_or_else(Failure::unknown_capability)?;
            let archive = self.0.bundles.open(ticket, &request).await?;
            Ok((execution, archive))
        };
        let outcome = opening.await;
        match &outcome {
            Ok((execution, _)) => report.executed(execution),
            Err(failure) => report.refused(failure),
        }
        outcome.map(|(_, archive)| archive)
    }

    /// Writes a payload that has files into a private folder below `cache`, and gives it that
    /// folder's path. Folders there that nobody has used for a week are deleted.
    pub async fn cache_bundle(
        &self,
        view: &View,
        payload: &mut Payload,
        cache: &Path,
    ) -> Result<(), BundleError> {
        match self.request(view, payload).filter(Request::has_files) {
            Some(request) => bundle::into_cache(request, cache).await,
            None => Ok(()),
        }
    }

    /// Writes a payload's text and files into a folder, at their paths in the plugin, and gives it
    /// that folder's path. Nothing is overwritten.
    pub async fn write_bundle(
        &self,
        view: &View,
        payload: &mut Payload,
        folder: &Path,
    ) -> Result<(), BundleError> {
        bundle::into_folder(self.request(view, payload).ok_or(BundleError::NoText)?, folder).await
    }

    fn request<'a>(&'a self, view: &'a View, payload: &'a mut Payload) -> Option<Request<'a>> {
        Request::new(view, payload, &self.0.interceptors)
    }
}
