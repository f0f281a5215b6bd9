//! Publishing one draft.

use capability_core::{Caller, Conflict, Draft, Error, Object, PluginId, Transaction};

use super::Library;

impl Library {
    /// Publishes a draft as [`Transaction::publish`] does, in a commit of its own. For editors.
    ///
    /// # Errors
    ///
    /// [`Conflict::StaleVersion`] unless the object is at the `expected` version, which is 0 for a
    /// new one. [`Conflict::ProposalWaits`] if another person's change waits for review.
    pub async fn publish(
        &self,
        caller: &Caller,
        plugin: &PluginId,
        draft: &Draft,
        expected: Option<u32>,
    ) -> Result<Object, Error> {
        let publish = |tx: &mut Transaction| {
            let before = tx.catalog().clone();
            let object = tx.publish(plugin, draft)?;
            let found = before.object(object.id()).map_or(0, Object::version);
            if let Some(expected) = expected.filter(|expected| *expected != found) {
                return Err(Conflict::StaleVersion {
                    title: object.title().into(),
                    found,
                    expected,
                }
                .into());
            }
            Ok(object)
        };
        let object = self.write(caller, publish).await?;
        self.repair(caller, vec![draft]).await?;
        Ok(object)
    }
}
