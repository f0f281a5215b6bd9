//! Publishing one file, without losing the files beside it.

use capability_core::store::StoreError;
use capability_core::{
    Caller, Digest, Draft, Error, FileList, Object, OrgId, PluginId, Transaction,
};

use super::Library;

impl Library {
    /// Publishes a draft as [`Transaction::publish`](crate::Transaction::publish) does, but one that
    /// brings no files keeps those of the version before it. For editors.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`] unless the object is at the `expected` version, which is 0 for a new one.
    pub async fn publish(
        &self,
        caller: &Caller,
        plugin: &PluginId,
        draft: &Draft,
        expected: Option<u32>,
    ) -> Result<Object, Error> {
        let load = |tx: &Transaction| {
            let mut siblings = tx.catalog().objects_of(plugin).filter(|object| !object.archived);
            let earlier =
                siblings.find(|object| object.kind == draft.kind() && object.path == draft.path());
            let files = earlier.and_then(|object| object.content.as_ref()?.files);
            async move {
                match files.filter(|_| draft.content().files.is_none()) {
                    Some(list) => Ok(self.with_files(caller.org(), draft, list).await?),
                    None => Ok(draft.clone()),
                }
            }
        };
        let object = self
            .load_and_write(caller, load, |tx, draft| {
                let before = tx.catalog().clone();
                let object = tx.publish(plugin, &draft)?;
                let was = before.object(&object.id).map_or(0, |object| object.version);
                if let Some(expected) = expected.filter(|expected| *expected != was) {
                    let problem = format!("is at version {was}, not {expected}; read it again");
                    return Err(Error::conflict(object.title, problem));
                }
                Ok(object)
            })
            .await?;
        self.repair(caller.org(), &draft.blobs().collect::<Vec<_>>()).await?;
        Ok(object)
    }

    async fn with_files(
        &self,
        org: &OrgId,
        draft: &Draft,
        list: Digest,
    ) -> Result<Draft, StoreError> {
        let bytes = self.blobs(org, &[list]).await?.pop().flatten();
        let FileList { stored, omitted, .. } =
            FileList::from_blob(&bytes.ok_or(StoreError::MissingBlob(list))?)?;
        let mut draft = omitted.into_iter().fold(draft.clone(), Draft::omitting);
        let digests: Vec<_> = stored.iter().map(|file| file.digest).collect();
        for (file, bytes) in stored.into_iter().zip(self.blobs(org, &digests).await?) {
            draft = draft.with_file(file.path, bytes.ok_or(StoreError::MissingBlob(file.digest))?);
        }
        Ok(draft)
    }
}
