//! Erasing a text from every version that holds it.

use std::collections::BTreeSet;

use super::Transaction;
use crate::catalog::Purged;
use crate::draft::title_from_path;
use crate::{Digest, Error, Object, ObjectId, Role, Version};

impl Transaction {
    /// Erases one version of an object, or all of them, and returns the versions erased. For admins.
    ///
    /// `history` is every version in the organization, because any other that holds the same text
    /// is erased too. Files go with the last version that holds them.
    pub fn purge(
        &mut self,
        id: &ObjectId,
        number: Option<u32>,
        history: &[Version],
    ) -> Result<Vec<Version>, Error> {
        self.who.require_admin()?;
        let object = self.held_object(id, Role::Manager)?;
        if let Some(number) = number.filter(|number| !(1..=object.version).contains(number)) {
            return Err(Error::not_found("version", number));
        }
        let text_of = |version: &Version| version.content.as_ref().map(|content| content.digest);
        let named =
            history.iter().filter(|it| it.object == *id && number.is_none_or(|n| n == it.number));
        let texts: BTreeSet<Digest> = named.filter_map(text_of).collect();
        let holds_text = |version: &&Version| version.blobs().any(|blob| texts.contains(&blob));
        let (doomed, kept): (Vec<_>, Vec<_>) = history.iter().partition(holds_text);

        let surviving: BTreeSet<Digest> = kept.into_iter().flat_map(Version::blobs).collect();
        for digest in doomed.iter().flat_map(|it| it.blobs()).filter(|it| !surviving.contains(it)) {
            self.put(Purged { digest });
        }
        Ok(doomed.into_iter().filter_map(|version| self.erase_version(version)).collect())
    }

    fn erase_version(&mut self, version: &Version) -> Option<Version> {
        let object = self.catalog.object(&version.object)?.clone();
        let Version { title, description, content, .. } = version.clone();
        self.erased_texts.push(Object { title, description, content, ..object.clone() });

        // The title and description came from the text.
        let title = object.server.clone().unwrap_or_else(|| title_from_path(&object.path));
        let (description, content, file_digests) = (String::new(), None, Vec::new());
        let erased = Version { title, description, content, file_digests, ..version.clone() };
        self.write_version(&erased);
        self.log("purge", format!("{} version {}", object.name(), version.number));
        if object.version == version.number {
            let Version { title, description, .. } = erased.clone();
            self.put(Object { title, description, content: None, binding: None, ..object });
        }
        Some(erased)
    }
}
