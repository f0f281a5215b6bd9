//! Skill URIs. They hold ids, so each is stable and tells nothing about any other skill.

use capability_rail::Name;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

const HOST_PLUGIN: &str = "host_";

/// `skill://<pluginId>/<objectId>/<skill>/<file>`. A host plugin's skill is
/// `skill://host_<plugin>/<skill>/<file>`, and a host skill `skill://<skill>/<file>`.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct SkillUri {
    pub(super) capability: Name,
    /// The `name` in its front matter.
    pub(super) skill: String,
    pub(super) file: String,
}

impl SkillUri {
    pub(super) fn parse(uri: &str) -> Option<Self> {
        let path = percent_decode_str(uri.strip_prefix("skill://")?).decode_utf8().ok()?;
        let (first, rest) = path.split_once('/')?;
        // A plugin's id has an underscore, which a skill's name may not.
        if !first.contains('_') {
            let capability = Name::HostSkill(first.to_owned());
            return Some(Self { capability, skill: first.to_owned(), file: rest.to_owned() });
        }
        if let Some(plugin) = first.strip_prefix(HOST_PLUGIN) {
            let (skill, file) = rest.split_once('/')?;
            let capability = Name::Hosted(plugin.to_owned(), skill.to_owned());
            return Some(Self { capability, skill: skill.to_owned(), file: file.to_owned() });
        }
        let (object, rest) = rest.split_once('/')?;
        let (skill, file) = rest.split_once('/')?;
        let capability = Name::Object(first.parse().ok()?, object.parse().ok()?);
        Some(Self { capability, skill: skill.to_owned(), file: file.to_owned() })
    }
}

pub(super) fn format(capability: &Name, skill: &str, file: &str) -> Option<String> {
    let path = match capability {
        Name::Object(plugin, object) => format!("{plugin}/{object}/{skill}/{file}"),
        Name::HostSkill(name) => format!("{name}/{file}"),
        Name::Hosted(plugin, title) => format!("{HOST_PLUGIN}{plugin}/{title}/{file}"),
        _ => return None,
    };
    Some(format!("skill://{}", utf8_percent_encode(&path, ESCAPED)))
}
