//! Who searches, and which capabilities each of them sees.
//!
//! Every plugin is in two groups: its marketplace, and one that is drawn at random. A team is
//! granted one group, and a member is on five teams of one kind, so each sees a different tenth.

use std::fmt;

use capability_benches::ORG;
use capability_rail::Caller;
use fastrand::Rng;

pub(crate) const PLUGIN_SIZE: usize = 10;
pub(crate) const MARKETPLACES: usize = 50;
/// The marketplaces, and as many scattered groups.
pub(crate) const GROUPS: usize = 2 * MARKETPLACES;
const TEAMS_OF_A_MEMBER: usize = MARKETPLACES / 10;
const MEMBERS_OF_A_KIND: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Who {
    Admin,
    /// Members who are granted whole marketplaces.
    Members,
    /// Members who are granted single plugins, all over the marketplaces.
    Scattered,
}

pub(crate) struct Person {
    pub(crate) name: String,
    /// A bit for each group that they see; `None` for an admin.
    pub(crate) groups: Option<u128>,
}

impl Who {
    pub(crate) fn people(self) -> Vec<Person> {
        let first_group = match self {
            Self::Admin => return vec![Person { name: "admin".into(), groups: None }],
            Self::Members => 0,
            Self::Scattered => MARKETPLACES,
        };
        let mut dice = Rng::with_seed(first_group as u64);
        let member = |number| {
            let groups = dice.choose_multiple(0..MARKETPLACES, TEAMS_OF_A_MEMBER);
            let groups = groups.into_iter().map(|group| 1 << (first_group + group)).sum();
            Person { name: format!("{self}-{number}"), groups: Some(groups) }
        };
        (0..MEMBERS_OF_A_KIND).map(member).collect()
    }
}

impl fmt::Display for Who {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Admin => "admin",
            Self::Members => "members",
            Self::Scattered => "scattered",
        })
    }
}

impl Person {
    pub(crate) fn caller(&self) -> Caller {
        if self.groups.is_some() { Caller::member(ORG, &self.name) } else { Caller::operator(ORG) }
    }

    pub(crate) fn teams(&self) -> impl Iterator<Item = String> {
        (0..GROUPS).filter(|group| self.groups.unwrap_or(0) >> group & 1 == 1).map(team_of)
    }
}

pub(crate) fn team_of(group: usize) -> String {
    format!("team-{group}")
}

/// The marketplace and the scattered group of a row, among `size` rows.
pub(crate) fn groups_of(row: usize, size: usize) -> [usize; 2] {
    let plugin = row / PLUGIN_SIZE;
    let marketplace = plugin * MARKETPLACES / size.div_ceil(PLUGIN_SIZE);
    [marketplace, Rng::with_seed(plugin as u64).fork().usize(MARKETPLACES..GROUPS)]
}

/// The same as bits.
pub(crate) fn group_bits(row: usize, size: usize) -> u128 {
    groups_of(row, size).iter().map(|group| 1 << group).sum()
}
