//! Changes to the directory. All are for admins.

use super::Transaction;
use crate::likeness::{check_distinct, same_print};
use crate::text::check_name;
use crate::{
    Conflict, Connection, Digest, Entity, Error, EventAction, Member, MemberEdit, MemberId,
    Subject, Team, TeamId, Token, TokenId,
};

impl Transaction {
    /// Adds a member under a name that a person chose. One of the host's own users keeps their
    /// grants and upstream credentials. For admins.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`] if a member has that name, or the [same](crate::same_name) to a person.
    pub fn add_member(&mut self, member: Member) -> Result<(), Error> {
        self.who.require_admin()?;
        let name = member.id.as_str();
        if self.catalog.member(&member.id).is_some() {
            return Err(Conflict::AlreadyExists { what: Entity::Member, name: name.into() }.into());
        }
        let twins = self.catalog.twin_members(&member.id);
        check_distinct(Entity::Member, name, twins.first().map(|twin| twin.as_str()))?;
        self.put_member(member)
    }

    /// Changes a member of the directory, and returns them. For admins.
    pub fn edit_member(
        &mut self,
        id: impl Into<MemberId>,
        edit: &MemberEdit,
    ) -> Result<Member, Error> {
        let mut member = self.listed_member(id.into())?;
        if let Some(admin) = edit.admin {
            member.admin = admin;
        }
        if let Some(email) = &edit.email {
            member.email = email.clone();
        }
        if let Some(subject) = &edit.subject
            && *subject != member.subject
        {
            member.subject = subject.clone();
            member.issuer = None;
        }
        self.put_member(member.clone())?;
        Ok(member)
    }

    /// Adds a member under the host's id for them, or replaces the one with that id. Their teams are
    /// created as needed. For admins.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`] if a new id prints like another. Ids may differ in letter case alone.
    pub fn put_member(&mut self, member: Member) -> Result<(), Error> {
        self.who.require_admin()?;
        self.check_member(&member)?;
        for team in &member.teams {
            self.add_team(team)?;
        }
        let id = member.id.clone();
        let is_new = self.catalog.member(&id).is_none();
        if self.put(member) {
            self.log_subject(
                if is_new { EventAction::Add } else { EventAction::Update },
                Subject::Member(id),
            );
        }
        Ok(())
    }

    /// Refuses an id that cannot be stored, or that is not in the directory and prints like one
    /// that is.
    pub(super) fn check_subject(&self, subject: &Subject) -> Result<(), Error> {
        let catalog = &self.catalog;
        let (what, name, twins): (_, _, Vec<&str>) = match subject {
            Subject::Team(id) if catalog.team(id).is_none() => {
                let twins = catalog.twin_teams(id).into_iter();
                (Entity::Team, id.as_str(), twins.map(TeamId::as_str).collect())
            }
            Subject::Member(id) if catalog.member(id).is_none() => {
                let twins = catalog.twin_members(id).into_iter();
                (Entity::Member, id.as_str(), twins.map(MemberId::as_str).collect())
            }
            _ => return Ok(()),
        };
        check_name(what.into(), name)?;
        // Only admins may learn who is in the directory.
        let twin = twins.into_iter().find(|twin| self.who.admin && same_print(twin, name));
        check_distinct(what, name, twin)
    }

    fn check_member(&self, member: &Member) -> Result<(), Error> {
        self.check_subject(&Subject::member(&member.id))?;
        for (position, team) in member.teams.iter().enumerate() {
            self.check_subject(&Subject::team(team))?;
            let is_new = self.catalog.team(team).is_none();
            let mut earlier = member.teams.iter().take(position).map(TeamId::as_str);
            if is_new && let Some(twin) = earlier.find(|other| same_print(other, team.as_str())) {
                check_distinct(Entity::Team, team.as_str(), Some(twin))?;
            }
        }
        if let Some(email) = &member.email {
            check_name("e-mail address", email)?;
            if !email.contains('@') || email.contains(char::is_whitespace) {
                return Err(Error::invalid("e-mail address", "write it as name@example.com"));
            }
            if let Some(other) =
                self.catalog.member_with_email(email).filter(|it| it.id != member.id)
            {
                return Err(Conflict::EmailTaken {
                    email: email.clone(),
                    member: other.id.clone(),
                }
                .into());
            }
        }
        if let Some(subject) = &member.subject {
            check_name("subject", subject)?;
            let mut namesakes = self.catalog.members_with_subject(subject);
            let apart = |it: &Member| {
                it.issuer.is_some() && member.issuer.is_some() && it.issuer != member.issuer
            };
            if let Some(other) = namesakes.find(|it| it.id != member.id && !apart(it)) {
                return Err(Conflict::SubjectTaken { member: other.id.clone() }.into());
            }
        }
        Ok(())
    }

    /// Removes a member with their grants, team places, tokens and upstream credentials. It also
    /// clears up after one of the host's own users, who has no directory entry. For admins.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if nothing can be stored for them. A transaction does not see
    /// credentials, so where a connection takes members' own, no id is refused.
    pub fn remove_member(&mut self, id: impl Into<MemberId>) -> Result<(), Error> {
        self.who.require_admin()?;
        let id = id.into();
        let subject = Subject::member(&id);
        if !self.catalog.connections().any(|connection| connection.settings.per_member) {
            self.read().require_known(&subject)?;
        }
        check_name("member", id.as_str())?;
        self.delete_grants(|holder, _| *holder == subject);
        for token in
            self.catalog.directory.tokens.clone().values().filter(|token| token.member == id)
        {
            self.delete("token", token.id.as_str());
        }
        self.forget_credentials(&id);
        self.delete("member", id.as_str());
        self.log_subject(EventAction::Remove, subject);
        Ok(())
    }

    fn forget_credentials(&mut self, member: &MemberId) {
        let connections = self.catalog.contents.connections.keys();
        self.stale_cells.extend(connections.map(|id| Connection::holder_prefix(id, Some(member))));
    }

    /// Puts members on a team that a person named, which is created as needed. For admins.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`] if a new team has the [same name](crate::same_name) as another to a
    /// person, and [`Error::NotFound`] for a member who is not in the directory.
    pub fn add_to_team(&mut self, team: &TeamId, members: &[MemberId]) -> Result<(), Error> {
        self.who.require_admin()?;
        if self.catalog.team(team).is_none() {
            let twins = self.catalog.twin_teams(team);
            check_distinct(Entity::Team, team.as_str(), twins.first().map(|twin| twin.as_str()))?;
        }
        for member in members {
            self.listed_member(member.clone())?;
        }
        self.add_team(team)?;
        members.iter().try_for_each(|member| self.join_team(team, member))
    }

    /// Adds a team under the host's id for it, if it is not there. For admins.
    pub fn add_team(&mut self, id: impl Into<TeamId>) -> Result<(), Error> {
        self.who.require_admin()?;
        let id = id.into();
        self.check_subject(&Subject::team(&id))?;
        if self.put(Team { id: id.clone() }) {
            self.log_subject(EventAction::Add, Subject::Team(id));
        }
        Ok(())
    }

    /// Removes a team with its grants. Its members stay in the organization. For admins.
    pub fn remove_team(&mut self, id: impl Into<TeamId>) -> Result<(), Error> {
        self.who.require_admin()?;
        let id = id.into();
        let subject = Subject::team(&id);
        self.read().require_known(&subject)?;
        self.delete_grants(|holder, _| *holder == subject);
        for member in
            self.catalog.directory.members.clone().values().filter(|it| it.teams.contains(&id))
        {
            self.leave_team(&id, &member.id)?;
        }
        self.delete("team", id.as_str());
        self.log_subject(EventAction::Remove, subject);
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
            self.log(EventAction::Join, format!("member:{} team:{team}", member.id))
                .subject(Subject::member(&member.id))
                .subject(Subject::Team(team));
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
            self.read().require_listed(&Subject::team(&team))?;
            return Err(Error::not_found(Entity::TeamMember, format!("{team}/{}", member.id)));
        }
        self.log(EventAction::Leave, format!("member:{} team:{team}", member.id))
            .subject(Subject::member(&member.id))
            .subject(Subject::Team(team));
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
            return Err(Conflict::SecretTaken.into());
        }
        let id = self.new_id("token", TokenId::from_random);
        self.log(EventAction::Add, format!("token:{id} member:{member}"))
            .subject(Subject::member(&member));
        self.put(Token { id: id.clone(), member, digest, created_at: self.now });
        Ok(id)
    }

    /// Revokes an API token. For admins.
    pub fn revoke_token(&mut self, id: &TokenId) -> Result<(), Error> {
        self.who.require_admin()?;
        if !self.catalog.directory.tokens.contains_key(id) {
            return Err(Error::not_found(Entity::Token, id));
        }
        self.delete("token", id.as_str());
        self.log(EventAction::Revoke, format!("token:{id}"));
        Ok(())
    }

    fn listed_member(&self, id: MemberId) -> Result<Member, Error> {
        self.who.require_admin()?;
        self.read().member(&id)
    }
}
