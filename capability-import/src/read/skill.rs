//! Checking a `SKILL.md` against the Agent Skills specification.

use capability_core::FrontMatter;
use capability_core::import::{Code, Severity};
use serde_json::Value;

use super::reading::{Fault, Reading, some_of};

const NAME_CHARS: usize = 64;
const DESCRIPTION_CHARS: usize = 1024;
const COMPATIBILITY_CHARS: usize = 500;
const TEXT_KEYS: [&str; 4] = ["description", "license", "compatibility", "allowed-tools"];
/// What Claude Code documents beyond Agent Skills.
const CLAUDE_KEYS: [&str; 12] = [
    "agent",
    "argument-hint",
    "arguments",
    "context",
    "disable-model-invocation",
    "effort",
    "hooks",
    "model",
    "paths",
    "shell",
    "user-invocable",
    "when_to_use",
];

/// Whose rules a skill is held to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Rules {
    /// A broken rule skips the skill.
    AgentPlugins,
    /// Every deviation is a warning, as in the clients that these skills are written for.
    Lenient,
}

/// How a skill deviates, each with its line.
#[derive(Default)]
struct Deviations {
    broken: Vec<(Option<usize>, String)>,
    tolerable: Vec<(Option<usize>, String)>,
}

impl Reading<'_> {
    /// The text of a skill that may be imported. `folder` is the name that it must have, if any.
    pub(super) fn skill_text(
        &mut self,
        path: &str,
        folder: Option<&str>,
        rules: Rules,
    ) -> Result<String, Fault> {
        let text = self.text(path, Code::InvalidSkill)?;
        if text.trim_start_matches('\u{feff}').trim().is_empty() {
            return Err(Fault::new(Code::InvalidSkill, "the file is empty"));
        }
        let front = FrontMatter::parse(&text);
        let strict = self.importer.options.strict;
        let Deviations { mut broken, mut tolerable } = deviations(&front, folder)?;
        let is_known = |key: &str| {
            let claude = rules == Rules::Lenient && !strict && CLAUDE_KEYS.contains(&key);
            claude || TEXT_KEYS.contains(&key) || matches!(key, "name" | "metadata")
        };
        let mut unknown: Vec<_> = front.fields().keys().filter(|key| !is_known(key)).collect();
        unknown.sort();
        // Keys that were read out of invalid YAML may be lines of a description.
        let unknown = unknown.first().filter(|_| front.problem().is_none()).map(|first| {
            (
                front.line_of(first),
                format!("Agent Skills defines no front matter key {}", some_of(&unknown)),
            )
        });

        if strict {
            broken.append(&mut tolerable);
            broken.extend(unknown.clone());
        } else if rules == Rules::Lenient {
            tolerable.splice(0..0, broken.drain(..));
        }
        if let Some(fault) = merge(Code::InvalidSkill, broken) {
            return Err(fault);
        }
        let warnings = [merge(Code::InvalidSkill, tolerable), merge(Code::UnknownField, unknown)];
        for warning in warnings.into_iter().flatten() {
            self.note(Severity::Warning, path, warning);
        }
        Ok(text)
    }

    /// The text of a command or agent, which needs no front matter.
    pub(super) fn prompt_text(&mut self, path: &str) -> Result<String, Fault> {
        let text = self.text(path, Code::InvalidComponent)?;
        if let Some((line, message)) = yaml_problem(&FrontMatter::parse(&text))? {
            let fault = Fault::new(
                Code::InvalidComponent,
                format!("{message}, so its values are read as typed"),
            );
            self.note(Severity::Warning, path, fault.at(line));
        }
        Ok(text)
    }
}

fn merge(code: Code, found: impl IntoIterator<Item = (Option<usize>, String)>) -> Option<Fault> {
    let (lines, messages): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    let line = lines.first()?.or(Some(1));
    Some(Fault::new(code, messages.join("; ")).at(line))
}

fn yaml_problem(front: &FrontMatter) -> Result<Option<(Option<usize>, String)>, Fault> {
    match front.problem() {
        Some(it) if it.over_limit => {
            Err(Fault::new(Code::LimitExceeded, &it.message).at(Some(it.line)))
        }
        problem => Ok(problem.map(|it| (Some(it.line), it.message.clone()))),
    }
}

fn deviations(front: &FrontMatter, folder: Option<&str>) -> Result<Deviations, Fault> {
    let mut found = Deviations::default();
    found.broken.extend(yaml_problem(front)?);
    if !front.is_present() {
        found.broken.push((
            None,
            "it has no front matter; open it with `---`, `name` and `description`".into(),
        ));
    }
    if front.fields().is_empty() && !found.broken.is_empty() {
        return Ok(found);
    }
    let mut broken = |key: &str, rule: String| {
        found.broken.push((front.line_of(key), format!("`{key}` {rule}")))
    };
    match front.name() {
        None => broken("name", "is missing".into()),
        Some(name) if !is_skill_name(&name) => {
            broken(
                "name",
                format!(
                    "must be 1 to {NAME_CHARS} of a-z, 0-9 and single hyphens, with no hyphen at an end"
                ),
            );
        }
        Some(name) => {
            if let Some(folder) = folder.filter(|folder| *folder != name) {
                broken("name", format!("is {name:?}, and must be that of its folder, {folder:?}"));
            }
        }
    }
    for (key, limit) in [("description", DESCRIPTION_CHARS), ("compatibility", COMPATIBILITY_CHARS)]
    {
        match front.text(key).map(|text| text.trim().chars().count()) {
            None if key == "description" => broken(key, "is missing".into()),
            Some(0) => broken(key, "is empty".into()),
            Some(length) if length > limit => {
                broken(key, format!("has {length} characters; the most is {limit}"))
            }
            _ => {}
        }
    }

    let mut texts: Vec<_> =
        TEXT_KEYS.iter().map(|key| (*key, "be a string", front.fields().get(*key))).collect();
    match front.fields().get("metadata") {
        Some(Value::Object(all)) => {
            texts.extend(all.values().map(|it| ("metadata", "hold only strings", Some(it))))
        }
        Some(Value::Null) | None => {}
        Some(_) => broken("metadata", "must map keys to strings".into()),
    }
    for (key, rule, value) in texts {
        let (list, instead) = match value {
            None | Some(Value::String(_) | Value::Null) => continue,
            Some(Value::Array(_)) => (&mut found.tolerable, "a list"),
            Some(Value::Object(_)) => (&mut found.broken, "a mapping"),
            Some(_) => (&mut found.broken, "a number or boolean (put it in quotes)"),
        };
        let deviation = (front.line_of(key), format!("`{key}` must {rule}, not {instead}"));
        if !list.contains(&deviation) {
            list.push(deviation);
        }
    }
    Ok(found)
}

fn is_skill_name(name: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
    };
    name.len() <= NAME_CHARS && name.split('-').all(is_word)
}
