//! The directory: members, teams and tokens.

use std::sync::Arc;

use imbl::OrdMap;

use super::multimap::{MultiMap, NameIndex};
use super::{Catalog, set};
use crate::{Digest, Member, MemberId, Team, TeamId, Token, TokenId, same_name};

#[derive(Debug, Clone, Default)]
pub(crate) struct Directory {
    pub(crate) members: OrdMap<MemberId, Arc<Member>>,
    pub(crate) teams: OrdMap<TeamId, Arc<Team>>,
    pub(crate) tokens: OrdMap<TokenId, Arc<Token>>,
    members_by_name: NameIndex<MemberId>,
    members_by_subject: MultiMap<String, MemberId>,
    members_by_email: MultiMap<String, MemberId>,
    teams_by_name: NameIndex<TeamId>,
    tokens_by_digest: MultiMap<Digest, TokenId>,
}

impl Directory {
    pub(super) fn set_member(&mut self, member: &Arc<Member>, present: bool) {
        if let Some(replaced) = set(&mut self.members, &member.id, member, present) {
            self.index_member(&replaced, false);
        }
        self.index_member(member, present);
    }

    fn index_member(&mut self, member: &Member, present: bool) {
        self.members_by_name.set(member.id.as_str(), &member.id, present);
        if let Some(subject) = &member.subject {
            self.members_by_subject.set(subject, &member.id, present);
        }
        if let Some(email) = &member.email {
            self.members_by_email.set(&fold_email(email), &member.id, present);
        }
    }

    pub(super) fn set_team(&mut self, team: &Arc<Team>, present: bool) {
        set(&mut self.teams, &team.id, team, present);
        self.teams_by_name.set(team.id.as_str(), &team.id, present);
    }

    pub(super) fn set_token(&mut self, token: &Arc<Token>, present: bool) {
        if let Some(replaced) = set(&mut self.tokens, &token.id, token, present) {
            self.tokens_by_digest.set(&replaced.digest, &token.id, false);
        }
        self.tokens_by_digest.set(&token.digest, &token.id, present);
    }
}

impl Catalog {
    /// A member of the directory.
    pub fn member(&self, id: &MemberId) -> Option<&Member> {
        self.directory.members.get(id).map(Arc::as_ref)
    }

    /// A team of the directory.
    pub fn team(&self, id: &TeamId) -> Option<&Team> {
        self.directory.teams.get(id).map(Arc::as_ref)
    }

    /// The other members who have the [same name](same_name) to a person.
    pub fn twin_members(&self, id: &MemberId) -> Vec<&MemberId> {
        let candidates = self.directory.members_by_name.candidates(id.as_str());
        candidates.filter(|other| *other != id && same_name(other.as_str(), id.as_str())).collect()
    }

    /// The other teams that have the [same name](same_name) to a person.
    pub fn twin_teams(&self, id: &TeamId) -> Vec<&TeamId> {
        let candidates = self.directory.teams_by_name.candidates(id.as_str());
        candidates.filter(|other| *other != id && same_name(other.as_str(), id.as_str())).collect()
    }

    pub(crate) fn token_holder(&self, digest: &Digest) -> Option<&Member> {
        let id = self.directory.tokens_by_digest.get(digest).next()?;
        self.member(&self.directory.tokens.get(id)?.member)
    }

    pub(crate) fn members_with_subject(&self, subject: &str) -> impl Iterator<Item = &Member> {
        self.directory.members_by_subject.get(&subject.to_owned()).filter_map(|id| self.member(id))
    }

    pub(crate) fn member_with_email(&self, email: &str) -> Option<&Member> {
        self.member(self.directory.members_by_email.get(&fold_email(email)).next()?)
    }
}

/// ASCII only: Unicode folding would let a look-alike address, with a Kelvin sign say, match.
fn fold_email(email: &str) -> String {
    email.to_ascii_lowercase()
}
