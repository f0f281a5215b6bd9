//! How an outbound request fails.

use std::error::Error;

use capability_rail::internal::network::Denied;

/// Why an outbound request was refused or failed. The URL may hold a secret, so no message
/// shows it, and the HTTP client's own error is not kept as a source.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum NetworkError {
    /// Not an HTTP or HTTPS URL.
    #[error("the address is not an HTTP or HTTPS URL")]
    InvalidUrl,
    /// Plain HTTP to a host that may be public.
    #[error("plain HTTP is not allowed; use HTTPS, or have the host allow private addresses")]
    PlainHttp,
    /// A loopback or private address.
    #[error("the server has a private address; the host must allow those")]
    PrivateAddress,
    /// A link-local, multicast, reserved or metadata address.
    #[error("the server has a link-local or reserved address, which is not allowed")]
    ReservedAddress,
    /// A redirect to another origin, or too many redirects.
    #[error("the server redirects to another origin or in a loop; configure its final URL")]
    Redirected,
    /// A redirect that would turn the request into a GET. The server may have acted on it.
    #[error(
        "the server answered HTTP {status}, a redirect that would turn the request into a GET; configure its final URL"
    )]
    #[non_exhaustive]
    RedirectedToGet {
        /// 301, 302 or 303.
        status: u16,
    },
    /// The name did not resolve.
    #[error("the server's name does not resolve")]
    UnknownHost,
    /// The response is longer than the limit.
    #[error("the response is larger than the limit of {limit} bytes")]
    #[non_exhaustive]
    TooLarge {
        /// The limit, in bytes.
        limit: usize,
    },
    /// No connection was made, so the server has not seen the request.
    #[error("cannot connect to the server: {0}")]
    Unreachable(String),
    /// The exchange broke off. The server may have acted on the request.
    #[error("the exchange with the server broke off: {0}")]
    Interrupted(String),
}

impl NetworkError {
    /// A stable name for the cause, such as `private_address`.
    pub fn code(&self) -> &'static str {
        self.into()
    }

    /// The HTTP status with which an API should answer.
    pub fn status(&self) -> u16 {
        match self {
            Self::InvalidUrl => 422,
            _ if self.is_refused_address() => 403,
            _ => 502,
        }
    }

    /// Whether the `Network` refused to send the request.
    pub(crate) fn is_refused_address(&self) -> bool {
        matches!(self, Self::PlainHttp | Self::PrivateAddress | Self::ReservedAddress)
    }

    pub(crate) fn of_request(error: reqwest::Error) -> Self {
        Self::within(&error).unwrap_or_else(|| Self::Interrupted(error.without_url().to_string()))
    }

    /// Finds the network's part in an error that other layers have wrapped.
    pub(crate) fn within(error: &(dyn Error + 'static)) -> Option<Self> {
        let chain = || std::iter::successors(Some(error), |&error| error.source());
        if let Some(own) = chain().find_map(|error| error.downcast_ref::<Self>()) {
            return Some(own.clone());
        }
        let http = chain().find_map(|error| error.downcast_ref::<reqwest::Error>())?;
        // Only the outermost error of reqwest prints the URL.
        let cause = match std::iter::successors(http.source(), |&error| error.source()).last() {
            Some(cause) => cause.to_string(),
            None => http.status().map_or("no answer".into(), |status| format!("HTTP {status}")),
        };
        Some(if http.is_connect() || http.is_builder() {
            Self::Unreachable(cause)
        } else {
            Self::Interrupted(cause)
        })
    }
}

#[doc(hidden)]
impl From<Denied> for NetworkError {
    fn from(denied: Denied) -> Self {
        match denied {
            Denied::NotHttp => Self::InvalidUrl,
            Denied::PlainHttp => Self::PlainHttp,
            Denied::PrivateAddress => Self::PrivateAddress,
            Denied::ReservedAddress => Self::ReservedAddress,
        }
    }
}
