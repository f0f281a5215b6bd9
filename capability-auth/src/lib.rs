//! Authenticators for capability: API tokens and OAuth sign-in.
