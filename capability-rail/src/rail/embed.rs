//! Embedding ahead of the first search.

use capability_core::{Caller, SearchType};

use super::Rail;
use crate::{EmbedError, EmbedProgress};

impl Rail {
    /// Gives a vector to everything that the caller sees, and returns how many it had to make.
    /// Searches do the same in the background; this is for waiting, and for showing progress. On a
    /// rail without an embedder it does nothing.
    ///
    /// # Errors
    ///
    /// If the model or the store fails. The vectors made until then are kept.
    pub async fn embed(
        &self,
        caller: &Caller,
        progress: impl FnMut(EmbedProgress),
    ) -> Result<EmbedProgress, EmbedError> {
        let Some(semantic) = &self.0.semantic else { return Ok(EmbedProgress::default()) };
        let view = self.library().view(caller).await.map_err(EmbedError::new)?;
        let offer = self.offers(&view, SearchType::All).await;
        semantic.fill(&view, &offer.selections, progress).await
    }
}
