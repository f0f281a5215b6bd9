//! A secret in a connection's URL. The record has the URL masked, and a sealed cell has it whole.

use capability_rail::internal;
use capability_rail::{Caller, ConnectionId, Error, url_secrets};
use url::Url;

use super::secrets::{Holder, Secret};
use super::status::Trouble;
use super::{ConnectError, McpSource, Shared};

impl McpSource {
    /// Seals the whole URL of a connection that was given it [masked](url_secrets::mask), in place
    /// of any earlier one. It counts as a shared credential. For admins.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless `url` is the connection's own, with all its secrets.
    pub async fn store_url(
        &self,
        caller: &Caller,
        id: &ConnectionId,
        url: &str,
    ) -> Result<(), ConnectError> {
        let (view, connection) = self.administered(caller, id).await?;
        if url_secrets::mask(url) != url_secrets::mask(&connection.settings.url)
            || url_secrets::is_masked(url)
            || url_secrets::in_clear(url).is_empty()
        {
            let problem = "it must be the connection's own, with each of its secrets written out";
            return Err(Error::invalid("url", problem).into());
        }
        let vault = &self.0.vault;
        let holder = Holder::of(view.principal(), &connection);
        let write = vault.seal(&holder.org, holder.url_cell(), &Secret(url.into()))?;
        vault.write(&holder.org, &[write]).await?;
        // The cell comes first, so that a crash loses no secret that only the record had.
        let masking = vault.library.write(caller, |tx| {
            let now = tx.catalog().connection(id);
            if now.is_some_and(|now| internal::url_prefix(now) == internal::url_prefix(&connection))
            {
                internal::mask_connection_url(tx, id)?;
                return Ok(true);
            }
            Ok(false)
        });
        if masking.await? {
            return Ok(());
        }
        // The connection was removed or given another URL meanwhile.
        self.forget(&holder, holder.url_cell()).await?;
        Err(ConnectError::UnknownConnection)
    }
}

impl Shared {
    pub(super) fn open_url(
        &self,
        holder: &Holder,
        sealed: Option<Vec<u8>>,
    ) -> Result<Secret, Trouble> {
        let sealed = sealed.ok_or(Trouble::NoUrlSecret)?;
        self.vault.open(&holder.org, &holder.url_cell(), &sealed).map_err(|_| Trouble::NoUrlSecret)
    }
}

/// The URL without its secret parameters, for OAuth, which shows it to a member's browser.
pub(super) fn public_url(url: &str) -> String {
    let masked = url_secrets::mask(url);
    let parsed = Url::parse(&masked).ok().filter(|_| url_secrets::is_masked(&masked));
    let Some(mut parsed) = parsed else { return masked };
    let pairs = parsed.query().unwrap_or_default().split('&');
    let kept: Vec<_> = pairs.filter(|pair| !url_secrets::is_masked(&format!("?{pair}"))).collect();
    let query = kept.join("&");
    parsed.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    parsed.into()
}

/// The secrets of a URL, as written and decoded, since a server's error may quote either.
pub(super) fn secrets_of(url: &str) -> Vec<Secret> {
    let forms = url_secrets::in_clear(url).into_iter().flat_map(|written| {
        [written.into(), percent_encoding::percent_decode_str(written).decode_utf8_lossy().into()]
    });
    forms.map(Secret).collect()
}
