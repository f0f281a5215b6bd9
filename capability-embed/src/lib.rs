//! Sentence embeddings for capability's hybrid ranking.
