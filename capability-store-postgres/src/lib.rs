//! A PostgreSQL store for capability.
