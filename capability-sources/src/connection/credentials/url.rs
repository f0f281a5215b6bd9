//! Secrets in a connection's URL. Its record holds the URL masked, and an encrypted cell holds it whole.

use capability_rail::url_secrets;
use url::Url;

use super::credential::Secret;

/// The URL without its secret parameters, for OAuth, which shows it to a member's browser.
pub(crate) fn public_url(url: &str) -> String {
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
pub(crate) fn secrets_of(url: &str) -> Vec<Secret> {
    let forms = url_secrets::in_clear(url).into_iter().flat_map(|written| {
        [written.into(), percent_encoding::percent_decode_str(written).decode_utf8_lossy().into()]
    });
    forms.map(Secret).collect()
}
