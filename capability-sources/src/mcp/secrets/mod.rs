//! Credentials at rest: what they hold, how they are encrypted and where they are kept.

mod credential;
mod keyring;
mod vault;

pub(super) use credential::{Client, Credential, Grant, Proof, Secret};
pub(super) use keyring::Keyring;
pub use keyring::SecretKey;
pub(super) use vault::{Holder, Stored, Vault, now};
