//! Who can use something, and who would gain or lose by a change, as the caller may know it.

use std::collections::{HashMap, HashSet};

use super::Reader;
use crate::person::{People, by_name};
use crate::{
    Access, Caller, Catalog, Connection, Error, Grant, Impact, MemberId, Person, Refusal, Role,
    Subject, Target, ToolPolicy,
};

impl Reader<'_> {
    /// Everyone who has [access](Catalog::access) to a target, by name: among the members, and the
    /// host's own users. For its managers. See [`obstacle`](Self::obstacle) for whether they can use
    /// it now.
    ///
    /// A manager who is no admin learns only of the grants that they manage, and is told `org` or
    /// `team:NAME` for all who are in it.
    pub fn who(
        &self,
        target: &Target,
        host_users: &[Person],
    ) -> Result<Vec<(MemberId, Access)>, Error> {
        let grants = self.grants_reaching(target)?;
        let holders: HashSet<&Subject> = grants.iter().map(|grant| &grant.subject).collect();
        let managed;
        let (catalog, people) = if self.who.admin {
            (self.catalog, self.catalog.people(host_users))
        } else {
            managed = self.managed_part_of(self.catalog);
            (&managed, by_name(holders.iter().copied().map(Person::standing_for)))
        };
        // People whose subjects hold the same of these grants are worked out once.
        let mut groups = HashMap::new();
        let mut admitted = Vec::new();
        for (name, person) in people {
            let subjects: Vec<_> =
                person.own_subjects().filter(|subject| holders.contains(subject)).collect();
            let access = groups.entry((person.admin, subjects)).or_insert_with(|| {
                let caller = Caller::asserted(&self.who.org, person.id, person.teams, person.admin);
                catalog.access(&caller.resolve(&Catalog::default()).ok()?, target)
            });
            admitted.extend(access.clone().map(|access| (name, access)));
        }
        Ok(admitted)
    }

    /// The grants that admit anyone to a target, nearest first, among those that the caller
    /// manages. For its managers.
    pub fn grants_reaching(&self, target: &Target) -> Result<Vec<Grant>, Error> {
        self.catalog.require(self.who, target, Role::Manager)?;
        let mut targets = self.catalog.admitting_targets(target);
        targets.retain(|target| self.manages(target));
        let distances: HashMap<&Target, usize> = targets.iter().zip(0..).collect();
        let mut grants = Vec::new();
        for target in &targets {
            let role = self.catalog.role_granted(&Subject::Org, target);
            grants.extend(role.map(|role| Grant {
                subject: Subject::Org,
                target: target.clone(),
                role,
            }));
        }
        grants.extend(self.catalog.grants.iter().filter(|grant| {
            grant.subject != Subject::Org && distances.contains_key(&grant.target)
        }));
        grants.sort_by_key(|grant| distances.get(&grant.target).copied());
        Ok(grants)
    }

    /// What keeps everyone from using a target, whatever their grants. Only admins are told of a
    /// tool that is blocked or not approved.
    pub fn obstacle(&self, target: &Target) -> Option<Refusal> {
        let obstacle = self.catalog.obstacle(target).filter(|_| self.knows(target));
        let is_about_tool = matches!(obstacle, Some(Refusal::Blocked | Refusal::NotApproved));
        obstacle.filter(|_| self.who.admin || !is_about_tool)
    }

    /// [Who gains and loses what](Catalog::impact) if the catalog becomes `after`. A caller who is
    /// no admin learns as much as from [`who`](Self::who).
    pub fn impact(&self, after: &Catalog, host_users: &[Person]) -> Impact {
        if self.who.admin {
            return self.catalog.impact(after, host_users);
        }
        let before = self.managed_part_of(self.catalog);
        let after = self.managed_part_of(after);
        let holders = before.grants.iter().chain(after.grants.iter()).map(|grant| grant.subject);
        let people: People =
            by_name(holders.chain([Subject::Org]).map(|subject| Person::standing_for(&subject)));
        crate::impact::between(&before, &people, &after, &people)
    }

    /// A catalog with only the grants that the caller manages now, and with no tool policies or pins.
    fn managed_part_of(&self, catalog: &Catalog) -> Catalog {
        let mut part = Catalog { grants: Default::default(), ..catalog.clone() };
        part.review.pins.clear();
        let mut is_managed = HashMap::new();
        for grant in catalog.grants.iter() {
            if *is_managed
                .entry(grant.target.clone())
                .or_insert_with(|| self.manages(&grant.target))
            {
                part.insert(grant.into());
            }
        }
        for connection in catalog.connections() {
            part.insert(Connection { tools: ToolPolicy::default(), ..connection.clone() }.into());
        }
        part
    }
}
