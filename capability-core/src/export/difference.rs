//! What a restore changes, record by record.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::catalog::Row;
use crate::{MemberId, PurgedVersion, Reader, Target, TokenId};

/// What a restore did, or would do.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RestoreReport {
    /// The revision that it replaces; 0 if it creates the organization.
    pub replaces_revision: u64,
    /// Each record that comes back, changes or goes, by kind and name.
    pub changes: Vec<RestoreChange>,
    /// How many versions the export does not hold. Their texts and files are deleted.
    pub versions_deleted: usize,
    /// How many records could not be read. Each is replaced or deleted.
    pub damaged_records: usize,
    /// The members of the export who have been removed since. They stay removed, with their grants.
    pub members_left_out: Vec<MemberId>,
    /// The texts and files of the export that have been purged since. They stay erased.
    pub still_purged: Vec<PurgedVersion>,
    /// How many tokens go on working. None comes back, since an export holds none.
    pub tokens_kept: usize,
    /// The tokens that end with their members.
    pub tokens_ended: Vec<TokenId>,
    /// The connections that lose their credentials, because they go or get other settings.
    pub credentials_deleted: Vec<String>,
    /// The kill switch is thrown and stays so, though it was not in the export.
    pub kill_switch_stays_thrown: bool,
    /// How many changes wait for review, since that is on and stays so.
    pub waiting: usize,
}

/// One record that a restore affects.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RestoreChange {
    /// The kind of record, such as `member`, `grant` or `object`.
    pub kind: &'static str,
    /// What people call it.
    pub name: String,
    /// What happens to it.
    pub effect: RestoreEffect,
    /// The fields that change, if it stays.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<String>,
    /// Whether someone may reach more afterwards: a grant, role or team place comes back, or
    /// something that was archived, disabled or blocked is served again.
    pub gives_access: bool,
}

/// What a restore does to a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum RestoreEffect {
    /// It is only in the export, and comes back.
    Restored,
    /// It becomes as it is in the export.
    Changed,
    /// It is not in the export, and goes.
    Removed,
}

/// The report says what becomes of these in its own fields.
const NOT_LISTED: [&str; 5] = ["token", "cleanup", "purged", "rejection", "retired"];

/// `rows` are those of both catalogs.
pub(super) fn between<'a>(
    before: Reader<'_>,
    after: Reader<'_>,
    rows: impl Iterator<Item = &'a Row>,
) -> Vec<RestoreChange> {
    let listed = rows.filter(|row| !NOT_LISTED.contains(&row.kind()));
    let places: BTreeSet<_> = listed.map(|row| (row.kind(), row.key())).collect();
    let mut changes = Vec::new();
    for (kind, key) in places {
        let old = before.catalog.row(kind, &key).filter(is_stored);
        let new = after.catalog.row(kind, &key).filter(is_stored);
        let (effect, name, fields) = match (&old, &new) {
            (None, Some(new)) => (RestoreEffect::Restored, name_of(new, after), Vec::new()),
            (Some(old), None) => (RestoreEffect::Removed, name_of(old, before), Vec::new()),
            (Some(old), Some(new)) if old != new => {
                (RestoreEffect::Changed, name_of(new, after), changed_fields(old, new))
            }
            _ => continue,
        };
        let gives_access = gives_access(old.as_ref(), new.as_ref());
        changes.push(RestoreChange { kind, name, effect, fields, gives_access });
    }
    changes.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
    changes
}

/// A catalog has metadata even where there is no record of it.
fn is_stored(row: &Row) -> bool {
    !matches!(row, Row::Metadata(values) if values.is_empty())
}

fn name_of(row: &Row, read: Reader<'_>) -> String {
    match row {
        Row::Marketplace(marketplace) => marketplace.name.clone(),
        Row::Plugin(plugin) => plugin.name.clone(),
        Row::Connection(connection) => connection.name.clone(),
        Row::Source(source) => source.key.clone(),
        Row::Pins(pins) => read.label(&Target::from(&pins.connection)),
        Row::Object(object) => match read.catalog.plugin(&object.plugin) {
            Some(plugin) => format!("{}/{}", plugin.name, object.title()),
            None => object.title().to_owned(),
        },
        Row::Grant(grant) => {
            let target = match &grant.target {
                Target::Object(id) => read.catalog.row("object", id.as_str()),
                _ => None,
            };
            let what = target.map_or_else(|| read.label(&grant.target), |row| name_of(&row, read));
            format!("{} is {} of {what}", grant.subject, grant.role)
        }
        other => other.key(),
    }
}

fn changed_fields(old: &Row, new: &Row) -> Vec<String> {
    let old = crate::json::to_value(old);
    let new = crate::json::to_value(new);
    let objects = [&old, &new].into_iter().filter_map(|value| value.as_object());
    let names: BTreeSet<_> = objects.flat_map(|fields| fields.keys()).collect();
    names.into_iter().filter(|name| old.get(name) != new.get(name)).cloned().collect()
}

fn gives_access(old: Option<&Row>, new: Option<&Row>) -> bool {
    match (old, new) {
        (None, Some(Row::Grant(_) | Row::Member(_))) | (Some(Row::HostChoice(_)), _) => true,
        (_, Some(Row::Connection(new))) => new.enabled,
        (Some(Row::Grant(old)), Some(Row::Grant(new))) => new.role > old.role,
        (Some(Row::Member(old)), Some(Row::Member(new))) => {
            (new.admin && !old.admin) || !new.teams.is_subset(&old.teams)
        }
        (Some(Row::Marketplace(old)), Some(Row::Marketplace(new))) => old.archived && !new.archived,
        (Some(Row::Plugin(old)), Some(Row::Plugin(new))) => {
            let is_rehoused = new.marketplaces.iter().any(|id| !old.marketplaces.contains(id));
            is_rehoused || (old.archived && !new.archived)
        }
        (Some(Row::Object(old)), Some(Row::Object(new))) => {
            let is_bound_again = new.binding().is_some() && new.binding() != old.binding();
            is_bound_again || (old.archived && !new.archived)
        }
        _ => false,
    }
}
