//! Runnable embeddings of capability.
