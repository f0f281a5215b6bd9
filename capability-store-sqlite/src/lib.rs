//! A SQLite store for capability.
