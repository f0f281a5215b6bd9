//! The decision itself: may this scheme be used at this address?

use std::net::IpAddr;

use url::{Host, Url};

use super::NetworkError;
use super::address::{Reach, reach};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Scheme {
    Https,
    Http,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Rules {
    pub(super) private: bool,
    pub(super) hosts: Vec<String>,
}

impl Rules {
    /// A URL that holds an address never meets the resolver, so its address is judged here.
    pub(super) fn check(&self, url: &Url) -> Result<Scheme, NetworkError> {
        let scheme = match url.scheme() {
            "https" => Scheme::Https,
            "http" => Scheme::Http,
            _ => return Err(NetworkError::InvalidUrl),
        };
        let name = url.host_str().unwrap_or_default();
        match url.host().ok_or(NetworkError::InvalidUrl)? {
            Host::Ipv4(address) => self.admit(scheme, name, address.into())?,
            Host::Ipv6(address) => self.admit(scheme, name, address.into())?,
            Host::Domain(_) if scheme == Scheme::Https || self.private || self.names(name) => {}
            Host::Domain(_) => return Err(NetworkError::PlainHttp),
        }
        Ok(scheme)
    }

    pub(super) fn admit(&self, scheme: Scheme, host: &str, at: IpAddr) -> Result<(), NetworkError> {
        match reach(at) {
            _ if self.names(host) => Ok(()),
            Reach::Public if scheme == Scheme::Https => Ok(()),
            Reach::Public => Err(NetworkError::PlainHttp),
            Reach::Private if self.private => Ok(()),
            Reach::Private => Err(NetworkError::PrivateAddress),
            Reach::Special => Err(NetworkError::ReservedAddress),
        }
    }

    fn names(&self, host: &str) -> bool {
        self.hosts.iter().any(|allowed| allowed == host)
    }
}
