//! Approving and rejecting what waits for review. Both are for admins.

use super::Transaction;
use crate::{
    Cause, Conflict, Digest, Entity, Error, EventAction, Object, Proposal, Proposed, Rejected,
};

impl Transaction {
    /// Serves a change that waits. `seen` is the digest that the reviewer was shown. For admins.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if it was decided or replaced since, and [`Error::Conflict`] if it has
    /// another digest.
    pub fn approve(&mut self, id: &str, seen: Option<Digest>) -> Result<Proposal, Error> {
        let proposal = self.take_proposal(id, seen, EventAction::Approve)?;
        match proposal.change.clone() {
            Proposed::Object { object, file_digests, entry_path } => {
                let stored = self.catalog.object(&object.id);
                let gains_version = match stored {
                    Some(stored) if stored.content == object.content => {
                        let is_relabelled = stored.title() != object.title()
                            || stored.description() != object.description();
                        is_relabelled && object.content.is_some()
                    }
                    Some(_) => true,
                    None => object.content.is_some(),
                };
                let object = object.with_binding(stored.and_then(Object::binding).cloned());
                if gains_version {
                    self.advance_as(proposal.by.clone(), object, file_digests, entry_path);
                } else {
                    self.put(object);
                }
            }
            Proposed::Plugin { id, texts } => {
                if let Some(plugin) = self.catalog.plugin(&id).cloned() {
                    self.put(plugin.with_texts(texts));
                }
            }
        }
        Ok(proposal)
    }

    /// Drops a change that waits. Its text is not proposed again until it is
    /// [unbanned](Self::unban). For admins.
    ///
    /// # Errors
    ///
    /// As for [`approve`](Self::approve).
    pub fn reject(&mut self, id: &str, seen: Option<Digest>) -> Result<Proposal, Error> {
        let proposal = self.take_proposal(id, seen, EventAction::Reject)?;
        let proposed = proposal.object();
        let stored = proposed.and_then(|object| self.catalog.object(&object.id)).cloned();
        match stored {
            // It stays archived, and an admin may ask again.
            Some(mut stored) if proposal.cause == Cause::Unarchive => {
                stored.overrides.archival = true;
                self.put(stored);
            }
            _ => {
                // Where only its place or name would change, the text itself is not at fault.
                let has_new_text =
                    stored.as_ref().map(Object::content) != proposed.map(Object::content);
                let text = proposal.change.content_digest().filter(|_| has_new_text);
                self.put(Rejected { digest: text.unwrap_or_else(|| proposal.change.digest()) });
            }
        }
        Ok(proposal)
    }

    fn take_proposal(
        &mut self,
        id: &str,
        seen: Option<Digest>,
        action: EventAction,
    ) -> Result<Proposal, Error> {
        self.who.require_admin()?;
        let proposal = self.catalog.proposal(id).cloned();
        let proposal = proposal.ok_or_else(|| Error::not_found(Entity::Proposal, id))?;
        if seen.is_some_and(|seen| seen != proposal.change.digest()) {
            return Err(Conflict::StaleProposal { id: id.into() }.into());
        }
        self.log_proposal(action, &proposal);
        self.delete("proposal", id);
        Ok(proposal)
    }
}
