//! Reading what an object holds, for an agent.

use capability_core::{Digest, Failure, FileList, Object};

use crate::{View, failure_from};

/// The entry file of an object's latest version, and the list of its files.
pub(crate) async fn text_and_files(
    view: &View,
    object: &Object,
) -> Result<(Vec<u8>, FileList), Failure> {
    let Some(content) = object.content() else { return Ok(Default::default()) };
    let digests: Vec<_> = [content.digest()].into_iter().chain(content.files()).collect();
    let mut blobs = blobs(view, &digests).await?.into_iter();
    let text = blobs.next().unwrap_or_default();
    let files = blobs.next().map(|list| FileList::from_blob(&list)).transpose();
    Ok((text, files.map_err(failure_from)?.unwrap_or_default()))
}

pub(crate) async fn blobs(view: &View, digests: &[Digest]) -> Result<Vec<Vec<u8>>, Failure> {
    if digests.is_empty() {
        return Ok(Vec::new());
    }
    let blobs = view.library().blobs(&view.principal().org, digests).await.map_err(failure_from)?;
    // A purge may land between the view and this read.
    blobs.into_iter().map(|blob| blob.ok_or_else(Failure::unknown_capability)).collect()
}
