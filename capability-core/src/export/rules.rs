//! What a stored record may be.
//!
//! These are the rules of the storage format. Writes may have stricter ones, but a backup must bring
//! back all that any release has accepted, such as the members "ada" and "ada ".

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::catalog::Row;
use crate::import::RecordedImport;
use crate::web_url::{has_user, is_http};
use crate::{
    Auth, Catalog, Connection, ImportSource, Kind, MAX_ID_BYTES, Member, Object, Proposed, Subject,
};

// With the ellipsis of one that was cut.
const TITLE_CHARS: usize = 256;
const DESCRIPTION_CHARS: usize = 8193;
const SETTINGS_BYTES: usize = 32 << 10;

/// The error says what is wrong. It never repeats a URL, which may hold a secret.
pub(super) type Checked = Result<(), String>;

/// The values that only one record may have, each with what it is.
type Unique = BTreeSet<(&'static str, String)>;

pub(super) fn ensure(holds: bool, problem: &str) -> Checked {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

pub(super) fn check_row(row: &Row, catalog: &Catalog, unique: &mut Unique) -> Checked {
    match row {
        Row::Metadata(_) => crate::change::check_metadata(&crate::json::to_value(row))
            .map_err(|error| error.to_string()),
        Row::Member(member) => check_member(member, catalog, unique),
        Row::Team(team) => {
            check_name("name", team.id.as_str())?;
            team.external_id.iter().try_for_each(|id| check_name("external id", id))?;
            claim(unique, "lasting id", team.uid().to_string())
        }
        Row::Marketplace(marketplace) => {
            check_name("name", &marketplace.name)?;
            claim(unique, "marketplace name", marketplace.name.to_ascii_lowercase())
        }
        Row::Plugin(plugin) => {
            check_name("name", &plugin.name)?;
            check_summary("", &plugin.description)?;
            let mut seen = BTreeSet::new();
            plugin.marketplaces.iter().try_for_each(|id| {
                ensure(catalog.marketplace(id).is_some(), "one of its marketplaces is missing")?;
                ensure(seen.insert(id), "it is in a marketplace twice")
            })
        }
        Row::Object(object) => check_object(object, catalog),
        Row::Connection(connection) => check_connection(connection, unique),
        Row::Grant(grant) => {
            let is_hosts = matches!(grant.target, crate::Target::Host(_));
            ensure(is_hosts || catalog.contains(&grant.target), "its target is missing")?;
            if let crate::Target::Tool(_, tool) = &grant.target {
                check_name("tool", tool)?;
            }
            // A subject may be one of the host's own, with no record.
            match &grant.subject {
                Subject::Org => Ok(()),
                Subject::Team(id) => check_name("team", id.as_str()),
                Subject::Member(id) => check_name("member", id.as_str()),
            }
        }
        Row::Source(source) => check_source(source),
        Row::Words(words) => {
            let is_name = words.name.parse::<crate::Name>().is_ok();
            ensure(is_name && !words.name.contains(char::is_control), "it names no capability")
        }
        Row::Proposal(proposal) => check_proposed(&proposal.change, catalog, unique),
        Row::Pins(pins) => {
            ensure(catalog.connection(&pins.connection).is_some(), "its connection is missing")
        }
        _ => Ok(()),
    }
}

fn claim(unique: &mut Unique, what: &'static str, value: String) -> Checked {
    ensure(unique.insert((what, value)), &format!("another has the same {what}"))
}

fn check_name(what: &str, name: &str) -> Checked {
    if name.trim().is_empty() || name.len() > MAX_ID_BYTES || name.contains(char::is_control) {
        return Err(format!(
            "its {what} is blank, is over {MAX_ID_BYTES} bytes or holds a control character"
        ));
    }
    Ok(())
}

pub(super) fn check_path(path: &str) -> Checked {
    crate::text::check_path(path).map_err(|error| error.to_string())
}

pub(super) fn check_summary(title: &str, description: &str) -> Checked {
    ensure(title.chars().count() <= TITLE_CHARS, "its title is too long")?;
    ensure(description.chars().count() <= DESCRIPTION_CHARS, "its description is too long")
}

fn check_member(member: &Member, catalog: &Catalog, unique: &mut Unique) -> Checked {
    check_name("name", member.id.as_str())?;
    member.profile().try_for_each(|(field, text)| check_name(field, text))?;
    claim(unique, "lasting id", member.uid().to_string())?;
    ensure(
        member.teams.iter().all(|id| catalog.team(id).is_some()),
        "one of its teams is missing",
    )?;
    if let Some(email) = &member.email {
        check_name("e-mail address", email)?;
        ensure(
            email.contains('@') && !email.contains(char::is_whitespace),
            "its e-mail address is not one",
        )?;
        claim(unique, "e-mail address", email.to_ascii_lowercase())?;
    }
    if let Some(subject) = &member.subject {
        check_name("subject", subject)?;
        claim(unique, "subject", crate::json::to_text(&(subject, &member.issuer)))?;
    }
    Ok(())
}

fn check_object(object: &Object, catalog: &Catalog) -> Checked {
    ensure(catalog.plugin(&object.plugin).is_some(), "its plugin is missing")?;
    check_path(object.path())?;
    // A purge makes the server's whole name the title.
    let is_named_by_server = object.server() == Some(object.title());
    check_summary(if is_named_by_server { "" } else { object.title() }, object.description())?;
    if let Some(connection) = object.binding() {
        ensure(object.kind == Kind::Mcp, "it is bound to a connection, and is no server")?;
        ensure(catalog.connection(connection).is_some(), "its connection is missing")?;
    }
    Ok(())
}

fn check_proposed(change: &Proposed, catalog: &Catalog, unique: &mut Unique) -> Checked {
    match change {
        Proposed::Object { object, entry_path, .. } => {
            check_object(object, catalog)?;
            check_path(entry_path)?;
            let follows = catalog.object(&object.id).map_or(object.version == 0, |stored| {
                stored.plugin == object.plugin && stored.version == object.version
            });
            ensure(follows, "it does not follow its object's latest version")?;
            claim(unique, "proposed object", object.id.to_string())
        }
        Proposed::Plugin { id, texts } => {
            ensure(catalog.plugin(id).is_some(), "its plugin is missing")?;
            check_name("name", &texts.name)?;
            check_summary("", &texts.description)?;
            claim(unique, "proposed plugin", id.to_string())
        }
    }
}

fn check_connection(connection: &Connection, unique: &mut Unique) -> Checked {
    let Connection { name, settings, tools, .. } = connection;
    check_name("name", name)?;
    claim(unique, "connection name", name.to_ascii_lowercase())?;
    ensure(crate::json::to_text(settings).len() <= SETTINGS_BYTES, "its settings are too large")?;
    ensure(is_http(&settings.url), "its URL is not http or https")?;
    ensure(!has_user(&settings.url), "its URL holds a user name or password")?;
    ensure(
        !settings.per_member || settings.auth != Auth::None,
        "it is per member, with no credential",
    )?;
    settings.check_options().map_err(|error| error.to_string())?;
    let mut named = tools.allowed.iter().flatten().chain(&tools.blocked).chain(&tools.read_only);
    named.try_for_each(|tool| check_name("tool", tool))
}

/// Whether a source may be read is for the importer to say, when `sync` asks it.
fn check_source(source: &ImportSource) -> Checked {
    ensure(!source.key.is_empty(), "it names no source")?;
    let imports = Vec::<RecordedImport>::deserialize(&source.options["imports"]);
    for import in imports.map_err(|cause| format!("its imports cannot be read: {cause}"))? {
        ensure(import.source == source.key, "it holds an import from another source")?;
        let folder = &import.scope.path;
        let leaves = folder.starts_with('/') || folder.split('/').any(|part| part == "..");
        ensure(!leaves, "it holds an import from outside the source")?;
    }
    Ok(())
}
