//! Finding the members and teams whose names people cannot tell apart.

use std::borrow::Borrow;

use imbl::OrdMap;

use super::Catalog;
use super::multimap::MultiMap;
use crate::likeness::folded;
use crate::{MemberId, TeamId};

impl Catalog {
    /// The other members who have the [same name](crate::same_name) to a person.
    pub fn twin_members(&self, id: &MemberId) -> Vec<&MemberId> {
        twins(&self.members, &self.members_by_folded_name, id)
    }

    /// The other teams that have the [same name](crate::same_name) to a person.
    pub fn twin_teams(&self, id: &TeamId) -> Vec<&TeamId> {
        twins(&self.teams, &self.teams_by_folded_name, id)
    }
}

fn twins<'a, Id: Ord + Clone + Borrow<str>, V>(
    all: &'a OrdMap<Id, V>,
    index: &'a MultiMap<String, Id>,
    id: &Id,
) -> Vec<&'a Id> {
    let key = folded(id.borrow());
    let plain = all.get_key_value(key.as_str()).map(|(plain, _)| plain);
    plain.into_iter().chain(index.get(&key)).filter(|other| *other != id).collect()
}

pub(super) fn index_name<Id: Ord + Clone + Borrow<str>>(
    index: &mut MultiMap<String, Id>,
    id: &Id,
    present: bool,
) {
    let name: &str = id.borrow();
    let key = folded(name);
    if key != name {
        index.set(&key, id, present);
    }
}
