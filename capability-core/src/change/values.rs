//! The values before and after a commit, derived from the rows that it writes, so that no
//! operation can forget them.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::catalog::{Row, grant_key};
use crate::{Catalog, Settings, Subject, Target, Uid, url_secrets};

/// The fields whose text the history keeps. Of any other it keeps numbers and booleans, and for a
/// text only that it changed: the history cannot be purged, so it must hold no content or secret.
const SHOWN: &[(&str, &[&str])] = &[
    (
        "member",
        &[
            "id",
            "email",
            "subject",
            "issuer",
            "teams",
            "displayName",
            "givenName",
            "familyName",
            "externalId",
        ],
    ),
    ("team", &["id", "externalId"]),
    ("token", &["member", "purpose", "label", "expiresAt"]),
    ("marketplace", &["name"]),
    ("plugin", &["name", "marketplaces", "origin.commit", "origin.version"]),
    ("object", &["path", "binding"]),
    ("grant", &["role"]),
    (
        "connection",
        &[
            "name",
            "url",
            "transport",
            "auth",
            "keyHeader",
            "clientId",
            "scopes",
            "headers",
            "otherServers",
            "oauth.issuer",
            "oauth.authorizationEndpoint",
            "oauth.tokenEndpoint",
            "tools.allowed",
            "tools.blocked",
            "tools.readOnly",
        ],
    ),
];

/// The fields of members and teams that only the library reads.
const INTERNAL: &[&str] = &["uid", "epoch"];

/// By their dotted names.
type Fields = BTreeMap<String, Value>;

/// How a commit changed one record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RecordChange {
    /// What kind of record it is, such as `member`, `grant` or `settings`.
    pub kind: String,
    /// What it was called that day.
    pub name: String,
    /// The fields that changed, as they were; `None` if it was added.
    pub before: Option<BTreeMap<String, Value>>,
    /// The same fields afterwards; `None` if it was removed.
    pub after: Option<BTreeMap<String, Value>>,
    /// The fields that changed too, and whose values may be content or secrets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<String>,
    /// The members and teams concerned, by the names of that day, with their lasting ids.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "BTreeMap<String, Uid>")]
    pub subjects: BTreeMap<Subject, Uid>,
    /// The ids of the things concerned.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<Target>,
}

impl RecordChange {
    /// `added`, `changed` or `removed`.
    pub fn effect(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        }
    }

    /// One line for each field, such as `admin: false → true`.
    pub fn lines(&self) -> Vec<String> {
        let text = |value: &Value| match value {
            Value::Null => "none".to_owned(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let mut lines = Vec::new();
        for (field, value) in self.after.as_ref().or(self.before.as_ref()).into_iter().flatten() {
            let earlier = self.before.as_ref().and_then(|before| before.get(field));
            lines.push(match (earlier, &self.after) {
                (None, _) => format!("{field}: {}", text(value)),
                (Some(_), None) => format!("{field}: was {}", text(value)),
                (Some(earlier), Some(_)) => format!("{field}: {} → {}", text(earlier), text(value)),
            });
        }
        lines.extend(self.withheld.iter().map(|field| format!("{field}: changed")));
        lines
    }

    /// How one record differs between two catalogs; `None` if the history says nothing of it.
    pub(super) fn of(before: &Catalog, after: &Catalog, kind: &str, key: &str) -> Option<Self> {
        let old = before.row(kind, key);
        let mut new = after.row(kind, key);
        // A rename moves rows to other keys. It is told once, as a change of name.
        match (&old, &new) {
            (Some(row), None) => new = renamed(row, before, after),
            (None, Some(row)) if renamed(row, after, before).is_some() => return None,
            _ => {}
        }
        // Events tell of review. A proposal is content, and so are the names of a server's tools.
        if matches!(kind, "proposal" | "rejection" | "pins") {
            return None;
        }
        let (row, catalog) = match (&old, &new) {
            // A new capability is told by its first version, and an import brings thousands.
            (None, Some(Row::Object(_))) | (_, Some(Row::Cleanup(_))) => return None,
            (Some(Row::Cleanup(_)), _) | (None, None) => return None,
            (_, Some(row)) => (row, after),
            (Some(row), None) => (row, before),
        };
        let mut change = Self::about(row, catalog);
        let mut earlier = old.as_ref().map(|row| fields(row, before));
        let mut later = new.as_ref().map(|row| fields(row, after));
        if let (Some(earlier), Some(later)) = (&mut earlier, &mut later) {
            keep_differences(earlier, later);
            if later.is_empty() {
                return None;
            }
            let is_hidden = |field: &&String| {
                !is_shown(kind, field, &earlier[*field]) || !is_shown(kind, field, &later[*field])
            };
            change.withheld = later.keys().filter(is_hidden).cloned().collect();
        }
        let is_update = earlier.is_some() && later.is_some();
        for fields in earlier.iter_mut().chain(&mut later) {
            fields.retain(|field, value| match is_update {
                true => !change.withheld.contains(field),
                false => is_shown(kind, field, value) && !is_empty(value),
            });
        }
        change.before = earlier;
        change.after = later;
        let is_blank = |fields: &Option<Fields>| fields.as_ref().is_none_or(Fields::is_empty);
        if !is_update
            && change.name.is_empty()
            && is_blank(&change.before)
            && is_blank(&change.after)
        {
            return None;
        }
        change.note_teams(old.as_ref(), before, new.as_ref(), after);
        Some(change)
    }

    /// Names the record, and who and what it concerns.
    fn about(row: &Row, catalog: &Catalog) -> Self {
        let mut kind = row.kind();
        let (name, subject, target) = match row {
            Row::Metadata(_) => {
                kind = "settings";
                (String::new(), None, None)
            }
            Row::Member(member) => (member.id.to_string(), Some(Subject::member(&member.id)), None),
            Row::Team(team) => (team.id.to_string(), Some(Subject::team(&team.id)), None),
            Row::Token(token) => (token.id.to_string(), Some(Subject::member(&token.member)), None),
            Row::Marketplace(found) => (found.name.clone(), None, Some(Target::from(&found.id))),
            Row::Plugin(found) => (found.name.clone(), None, Some(Target::from(&found.id))),
            Row::Connection(found) => (found.name.clone(), None, Some(Target::from(&found.id))),
            // Its title comes from its text, which may be purged.
            Row::Object(object) => {
                let plugin = catalog.plugin(&object.plugin).map_or("", |plugin| &plugin.name);
                (format!("{plugin}/{}", object.path()), None, Some(Target::from(&object.id)))
            }
            Row::HostChoice(choice) => {
                (choice.target.to_string(), None, Some(Target::Host(choice.target.clone())))
            }
            Row::Grant(grant) => {
                let name = format!("{} on {}", grant.subject, catalog.label(&grant.target));
                (name, Some(grant.subject.clone()), Some(grant.target.clone()))
            }
            Row::Source(source) => (source.key.clone(), None, None),
            _ => (String::new(), None, None),
        };
        let with_uid = |subject: Subject| catalog.subject_uid(&subject).map(|uid| (subject, uid));
        Self {
            kind: kind.into(),
            name,
            before: None,
            after: None,
            withheld: Vec::new(),
            subjects: subject.and_then(with_uid).into_iter().collect(),
            targets: target.into_iter().collect(),
        }
    }

    /// A member who joins or leaves a team concerns that team.
    fn note_teams(
        &mut self,
        old: Option<&Row>,
        before: &Catalog,
        new: Option<&Row>,
        after: &Catalog,
    ) {
        let teams = |row: Option<&Row>| match row {
            Some(Row::Member(member)) => member.teams.clone(),
            _ => BTreeSet::new(),
        };
        let earlier = teams(old);
        let later = teams(new);
        for team in earlier.symmetric_difference(&later) {
            let catalog = if later.contains(team) { after } else { before };
            self.subjects.insert(Subject::team(team), catalog.team_uid(team));
        }
    }
}

/// The row of the same member, team or grant in a catalog where its holder has another name.
fn renamed(row: &Row, from: &Catalog, to: &Catalog) -> Option<Row> {
    let subject_in_to = |subject: &Subject| match subject {
        Subject::Member(name) => {
            Some(Subject::member(&to.member_by_uid(from.member_uid(name))?.id))
        }
        Subject::Team(name) => Some(Subject::team(&to.team_by_uid(from.team_uid(name))?.id)),
        Subject::Org => None,
    };
    match row {
        Row::Member(member) => to.row("member", to.member_by_uid(member.uid())?.id.as_str()),
        Row::Team(team) => to.row("team", to.team_by_uid(team.uid())?.id.as_str()),
        Row::Grant(grant) => {
            to.row("grant", &grant_key(&subject_in_to(&grant.subject)?, &grant.target))
        }
        _ => None,
    }
}

/// A row's fields, with names in place of ids, and without the secrets of a URL.
fn fields(row: &Row, catalog: &Catalog) -> Fields {
    let mut fields = Fields::new();
    match crate::json::to_value(row) {
        whole if matches!(row, Row::Metadata(_) | Row::Plugin(_) | Row::Connection(_)) => {
            flatten(String::new(), whole, &mut fields);
        }
        // In another row, even the keys of a map may be content.
        Value::Object(own) => fields.extend(own),
        _ => {}
    }
    match row {
        Row::Member(_) | Row::Team(_) => fields.retain(|field, _| !INTERNAL.contains(&&**field)),
        Row::Grant(_) => fields.retain(|field, _| field == "role"),
        Row::Metadata(_) => {
            let settings = catalog.settings();
            fields.insert(Settings::KILL_SWITCH.into(), settings.switched_on.into());
            fields.insert(Settings::REVIEW.into(), settings.review.into());
            fields.insert(Settings::KEEP_QUERIES.into(), settings.keep_queries.into());
            fields.insert(Settings::USAGE_DAYS.into(), settings.usage_days.into());
        }
        Row::Plugin(plugin) => {
            let homes = plugin.marketplaces.iter().filter_map(|id| catalog.marketplace(id));
            fields.insert("marketplaces".into(), homes.map(|home| home.name.as_str()).collect());
        }
        Row::Connection(connection) => {
            fields.insert("url".into(), url_secrets::mask(&connection.settings.url).into());
        }
        _ => {}
    }
    fields
}

fn flatten(name: String, value: Value, into: &mut Fields) {
    match value {
        Value::Object(fields) => {
            for (field, inner) in fields {
                flatten(
                    if name.is_empty() { field } else { format!("{name}.{field}") },
                    inner,
                    into,
                );
            }
        }
        other => _ = into.insert(name, other),
    }
}

/// Leaves both with the same fields: those that differ. One that is not stored has its default.
fn keep_differences(earlier: &mut Fields, later: &mut Fields) {
    let default_for = |value: &Value| if value.is_boolean() { false.into() } else { Value::Null };
    for (field, value) in earlier.iter() {
        later.entry(field.clone()).or_insert_with(|| default_for(value));
    }
    later.retain(|field, value| {
        *earlier.entry(field.clone()).or_insert_with(|| default_for(value)) != *value
    });
    earlier.retain(|field, _| later.contains_key(field));
}

fn is_shown(kind: &str, field: &str, value: &Value) -> bool {
    let is_listed = |(listed, fields): &(&str, &[&str])| *listed == kind && fields.contains(&field);
    matches!(value, Value::Null | Value::Bool(_) | Value::Number(_)) || SHOWN.iter().any(is_listed)
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Array(items) => items.is_empty(),
        other => *other == 0,
    }
}
