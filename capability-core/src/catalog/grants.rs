//! The grants, by who holds them. [`Catalog::access`](crate::Catalog::access) gives them meaning.

use imbl::OrdMap;
use imbl::ordmap::DiffItem;

use super::{changed_keys, set};
use crate::{ConnectionId, Grant, Role, Subject, Target};

/// The grants of one subject.
pub(crate) type HeldGrants = OrdMap<Target, Role>;

#[derive(Debug, Clone, Default)]
pub(crate) struct Grants(OrdMap<Subject, HeldGrants>);

impl Grants {
    /// The role that this very subject was granted on this very target.
    pub(crate) fn role(&self, subject: &Subject, target: &Target) -> Option<Role> {
        self.held_by(subject)?.get(target).copied()
    }

    /// The targets on which a subject holds a grant.
    pub(crate) fn targets_of<'a>(
        &'a self,
        subject: &Subject,
    ) -> impl Iterator<Item = &'a Target> + use<'a> {
        self.held_by(subject).into_iter().flat_map(OrdMap::keys)
    }

    /// The tools of one connection on which a subject holds a grant.
    pub(crate) fn tools_of<'a>(
        &'a self,
        subject: &Subject,
        id: &'a ConnectionId,
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        let held = self.held_by(subject).into_iter();
        let from_first = held.flat_map(move |held| held.range(Target::tool(id, "")..));
        from_first.map_while(move |(target, _)| match target {
            Target::Tool(other, tool) if other == id => Some(tool.as_str()),
            _ => None,
        })
    }

    pub(crate) fn has_subject(&self, subject: &Subject) -> bool {
        self.0.contains_key(subject)
    }

    /// `None` if the subject holds no grant.
    pub(crate) fn held_by(&self, subject: &Subject) -> Option<&HeldGrants> {
        self.0.get(subject)
    }

    /// Every grant, by subject and then by target.
    pub(crate) fn iter(&self) -> impl Iterator<Item = Grant> {
        self.0.iter().flat_map(|(subject, held)| {
            held.iter().map(|(target, role)| Grant {
                subject: subject.clone(),
                target: target.clone(),
                role: *role,
            })
        })
    }

    /// The targets of the grants that differ. One may repeat.
    pub(crate) fn changed_targets(&self, other: &Self) -> Vec<Target> {
        let mut targets = Vec::new();
        for change in self.0.diff(&other.0) {
            match change {
                DiffItem::Add(_, held) | DiffItem::Remove(_, held) => {
                    targets.extend(held.keys().cloned());
                }
                DiffItem::Update { old: (_, old), new: (_, new) } => {
                    targets.extend(changed_keys(old, new).cloned());
                }
            }
        }
        targets
    }

    /// True only if they are the same grants. It compares no entries.
    pub(crate) fn ptr_eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }

    pub(super) fn count(&self) -> usize {
        self.0.values().map(OrdMap::len).sum()
    }

    pub(super) fn set(&mut self, grant: &Grant, present: bool) {
        let held = self.0.entry(grant.subject.clone()).or_default();
        set(held, &grant.target, &grant.role, present);
        if held.is_empty() {
            self.0.remove(&grant.subject);
        }
    }
}
