//! The OAuth client: finding the authorization server, signing in, and keeping tokens fresh.

pub(crate) mod client_secret;
mod discovery;
mod refresh;
mod sign_in;
mod token;

pub(crate) use refresh::TokenRefresher;
pub(crate) use sign_in::{OAuthClient, connection_of_callback};
