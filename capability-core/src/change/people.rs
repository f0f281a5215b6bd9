//! Changes to the directory. All are for admins.

use super::Transaction;
use crate::text::check_name;
use crate::{Connection, Digest, Error, Member, MemberId, Subject, Team, TeamId, Token, TokenId};

impl Transaction {
    /// Adds a member, or replaces the one with that id. Their teams are created as needed. For
    /// admins.
    pub fn put_member(&mut self, member: Member) -> Result<(), Error> {
        self.who.require_admin()?;
        self.check_member(&member)?;
        for team in &member.teams {
            self.add_team(team)?;
        }
        let id = member.id.clone();
        let is_new = self.catalog.member(&id).is_none();
        if is_new {
            // A crash just after an earlier removal may have left a namesake's credentials.
            self.forget_credentials(&id);
        }
        if self.put(member) {
            self.log(if is_new { "add" } else { "update" }, Subject::Member(id));
        }
        Ok(())
    }

    fn check_member(&self, member: &Member) -> Result<(), Error> {
        check_name("member", member.id.as_str())?;
        member.teams.iter().try_for_each(|team| check_name("team", team.as_str()))?;
        let taken = |what: &str, other: &Member| {
            Err(Error::conflict(what, format!("already belongs to member {:?}", other.id.as_str())))
        };
        if let Some(email) = &member.email {
            check_name("e-mail address", email)?;
            if !email.contains('@') || email.contains(char::is_whitespace) {
                return Err(Error::invalid("e-mail address", "write it as name@example.com"));
            }
            if let Some(other) =
                self.catalog.member_with_email(email).filter(|it| it.id != member.id)
            {
                return taken(email, other);
            }
        }
        if let Some(subject) = &member.subject {
            check_name("subject", subject)?;
            let mut namesakes = self.catalog.members_with_subject(subject);
            let apart = |it: &Member| {
                it.issuer.is_some() && member.issuer.is_some() && it.issuer != member.issuer
            };
            if let Some(other) = namesakes.find(|it| it.id != member.id && !apart(it)) {
                return taken("that subject", other);
            }
        }
        Ok(())
    }

    /// Removes a member with their grants, team places, tokens and upstream credentials. It also
    /// clears up after one of the host's own users, who has grants but no directory entry. For
    /// admins.
    pub fn remove_member(&mut self, id: impl Into<MemberId>) -> Result<(), Error> {
        self.who.require_admin()?;
        let id = id.into();
        let subject = Subject::member(&id);
        if self.catalog.member(&id).is_none() && !self.catalog.grants.contains_key(&subject) {
            return Err(Error::not_found("member", id));
        }
        self.delete_grants(|holder, _| *holder == subject);
        for token in self.catalog.tokens.clone().values().filter(|token| token.member == id) {
            self.delete("token", token.id.as_str());
        }
        self.forget_credentials(&id);
        self.delete("member", id.as_str());
        self.log("remove", subject);
        Ok(())
    }

    fn forget_credentials(&mut self, member: &MemberId) {
        let connections = self.catalog.connections.keys();
        self.stale_cells.extend(connections.map(|id| Connection::holder_prefix(id, Some(member))));
    }

    /// Adds a team, if it is not there. For admins.
    pub fn add_team(&mut self, id: impl Into<TeamId>) -> Result<(), Error> {
        self.who.require_admin()?;
        let id = id.into();
        check_name("team", id.as_str())?;
        if self.put(Team { id: id.clone() }) {
            self.log("add", Subject::Team(id));
        }
        Ok(())
    }

    /// Removes a team with its grants. Its members stay in the organization. For admins.
    pub fn remove_team(&mut self, id: impl Into<TeamId>) -> Result<(), Error> {
        self.who.require_admin()?;
        let id = id.into();
        let subject = Subject::team(&id);
        if self.catalog.team(&id).is_none() && !self.catalog.grants.contains_key(&subject) {
            return Err(Error::not_found("team", id));
        }
        self.delete_grants(|holder, _| *holder == subject);
        for member in self.catalog.members.clone().values().filter(|it| it.teams.contains(&id)) {
            self.leave_team(&id, &member.id)?;
        }
        self.delete("team", id.as_str());
        self.log("remove", subject);
        Ok(())
    }

    /// Puts a member on a team, which is created as needed. For admins.
    pub fn join_team(
        &mut self,
        team: impl Into<TeamId>,
        member: impl Into<MemberId>,
    ) -> Result<(), Error> {
        let (team, mut member) = (team.into(), self.listed_member(member.into())?);
        self.add_team(&team)?;
        if member.teams.insert(team.clone()) {
            self.log("join", format!("member:{} team:{team}", member.id));
            self.put(member);
        }
        Ok(())
    }

    /// Takes a member off a team. For admins.
    pub fn leave_team(
        &mut self,
        team: impl Into<TeamId>,
        member: impl Into<MemberId>,
    ) -> Result<(), Error> {
        let (team, mut member) = (team.into(), self.listed_member(member.into())?);
        if !member.teams.remove(&team) {
            return Err(Error::not_found("team member", format!("{team}/{}", member.id)));
        }
        self.log("leave", format!("member:{} team:{team}", member.id));
        self.put(member);
        Ok(())
    }

    /// Records an API token for a member, by the digest of its secret. For admins.
    pub fn add_token(
        &mut self,
        member: impl Into<MemberId>,
        digest: Digest,
    ) -> Result<TokenId, Error> {
        let member = self.listed_member(member.into())?.id;
        if self.catalog.token_holder(&digest).is_some() {
            return Err(Error::conflict("that secret", "is already in use; make a new one"));
        }
        let id = self.new_id("token", TokenId::from_random);
        self.log("add", format!("token:{id} member:{member}"));
        self.put(Token { id: id.clone(), member, digest, created_at: self.now });
        Ok(id)
    }

    /// Revokes an API token. For admins.
    pub fn revoke_token(&mut self, id: &TokenId) -> Result<(), Error> {
        self.who.require_admin()?;
        if !self.catalog.tokens.contains_key(id) {
            return Err(Error::not_found("token", id));
        }
        self.delete("token", id.as_str());
        self.log("revoke", format!("token:{id}"));
        Ok(())
    }

    fn listed_member(&self, id: MemberId) -> Result<Member, Error> {
        self.who.require_admin()?;
        self.catalog.member(&id).cloned().ok_or_else(|| Error::not_found("member", id))
    }
}
