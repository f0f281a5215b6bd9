//! The adapter, driven as a client would, without a socket.
#![allow(clippy::unwrap_used, reason = "tests")]

mod http;
mod prompts;
mod skills;
mod support;
mod tools;
