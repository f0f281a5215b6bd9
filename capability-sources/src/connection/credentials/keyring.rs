//! Encrypts secrets under the host's key, with XChaCha20-Poly1305.
//!
//! A sealed value is `sealed1:`, the key's id, a random nonce and the ciphertext.

use std::fmt;
use std::str::FromStr;

use capability_rail::{Digest, OrgId};
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};

use super::credential::trim_pasted;
use crate::connection::error::ConnectError;

const TAG: &[u8] = b"sealed1:";
const ID_BYTES: usize = 8;
const NONCE_BYTES: usize = 24;
const MIN_KEY_CHARS: usize = 32;

/// The host's key for credentials at rest: any random text of at least 32 characters, such as the
/// output of `openssl rand -hex 32`. It is not stretched, so a phrase that can be guessed is unsafe.
#[derive(Clone)]
pub struct SecretKey {
    /// A public fingerprint, which each secret encrypted under this key carries.
    id: String,
    cipher: XChaCha20Poly1305,
}

impl FromStr for SecretKey {
    type Err = ConnectError;

    fn from_str(text: &str) -> Result<Self, ConnectError> {
        let text = &*trim_pasted(text);
        if text.chars().count() < MIN_KEY_CHARS {
            return Err(ConnectError::WeakKey);
        }
        let key = Digest::of_parts(["capability secret key", text]);
        let mut id = Digest::of_parts(["capability key id", text]).hex();
        id.truncate(ID_BYTES);
        Ok(Self { id, cipher: XChaCha20Poly1305::new(key.as_bytes().into()) })
    }
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SecretKey").field("id", &self.id).finish_non_exhaustive()
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Keyring {
    pub(crate) current: Option<SecretKey>,
    pub(crate) older: Vec<SecretKey>,
}

impl Keyring {
    /// Encrypts `msg` so that it decrypts only for the same organization and cell. A cell's key
    /// names its connection and member, so a copy is useless to anyone else.
    pub(super) fn seal(
        &self,
        org: &OrgId,
        cell: &str,
        msg: &[u8],
    ) -> Result<Vec<u8>, ConnectError> {
        let key = self.current.as_ref().ok_or(ConnectError::NoKey)?;
        let mut nonce = [0; NONCE_BYTES];
        getrandom::fill(&mut nonce).map_err(|_| ConnectError::Entropy)?;
        let place = Digest::of_parts([org.as_str(), cell]);
        let encrypted = key.cipher.encrypt(&nonce.into(), Payload { msg, aad: place.as_bytes() });
        let encrypted = encrypted.map_err(|_| ConnectError::InvalidSecret)?;
        Ok([TAG, key.id.as_bytes(), &nonce, &encrypted].concat())
    }

    pub(super) fn open(
        &self,
        org: &OrgId,
        cell: &str,
        sealed: &[u8],
    ) -> Result<Vec<u8>, ConnectError> {
        let (id, nonce, msg) = parts(sealed).ok_or(ConnectError::Damaged)?;
        let Some(key) = self.current.iter().chain(&self.older).find(|key| key.id == id) else {
            return Err(match self.current {
                Some(_) => ConnectError::UnknownKey(id.into()),
                None => ConnectError::NoKey,
            });
        };
        let place = Digest::of_parts([org.as_str(), cell]);
        let payload = Payload { msg, aad: place.as_bytes() };
        key.cipher.decrypt(nonce.into(), payload).map_err(|_| ConnectError::Damaged)
    }

    /// Whether a value is a secret under some other key than the current one.
    pub(super) fn is_outdated(&self, value: &[u8]) -> bool {
        parts(value).is_some_and(|(id, ..)| self.current.as_ref().is_none_or(|key| key.id != id))
    }
}

fn parts(sealed: &[u8]) -> Option<(&str, &[u8; NONCE_BYTES], &[u8])> {
    let (id, rest) = sealed.strip_prefix(TAG)?.split_at_checked(ID_BYTES)?;
    let (nonce, encrypted) = rest.split_first_chunk()?;
    Some((str::from_utf8(id).ok()?, nonce, encrypted))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ring(text: &str) -> Keyring {
        Keyring { current: Some(text.parse().unwrap()), older: Vec::new() }
    }

    #[test]
    fn a_secret_opens_only_where_it_was_sealed() {
        let (ring, org) = (ring(&"a".repeat(32)), OrgId::from("acme"));
        let sealed = ring.seal(&org, "ada", b"hunter2").unwrap();
        assert_ne!(sealed, ring.seal(&org, "ada", b"hunter2").unwrap());
        assert_eq!(ring.open(&org, "ada", &sealed).unwrap(), b"hunter2");
        assert!(matches!(ring.open(&org, "bob", &sealed), Err(ConnectError::Damaged)));
        assert!(matches!(ring.open(&"other".into(), "ada", &sealed), Err(ConnectError::Damaged)));
        for length in 0..sealed.len() {
            assert!(ring.open(&org, "ada", &sealed[..length]).is_err());
        }
    }

    #[test]
    fn a_key_read_from_a_saved_file_is_the_same_key() {
        let id = |text: String| text.parse::<SecretKey>().unwrap().id;
        let key = "a".repeat(32);
        assert_eq!(id(format!("\u{feff}{key}\r\n")), id(key));
        assert!(matches!("short".parse::<SecretKey>(), Err(ConnectError::WeakKey)));
    }
}
