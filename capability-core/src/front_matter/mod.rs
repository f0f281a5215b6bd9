//! The YAML block that opens a Markdown file.

use serde_json::{Map, Value};
use serde_saphyr::{MessageFormatter, NonFiniteFloatPolicy, UserMessageFormatter};

const MAX_DEPTH: usize = 32;
const MAX_ALIASES: usize = 100;
/// Both count what aliases expand to.
const MAX_NODES: usize = 20_000;
const MAX_TEXT_BYTES: usize = 2 << 20;

/// The front matter of a Markdown file, and the text after it.
///
/// Much published front matter is not valid YAML. Its fields are then read one by one, a field that
/// is not valid on its own is taken as typed, and [`problem`](Self::problem) says so.
///
/// ```
/// use capability_core::FrontMatter;
///
/// let front = FrontMatter::parse("---\nname: leave\ndescription: Plans leave: finds gaps\n---\n");
/// assert_eq!(front.description().as_deref(), Some("Plans leave: finds gaps"));
/// assert_eq!(front.problem().map(|problem| problem.line), Some(3));
/// ```
#[derive(Debug, Clone, Default)]
pub struct FrontMatter<'a> {
    fields: Map<String, Value>,
    written: Vec<Written<'a>>,
    present: bool,
    problem: Option<FrontMatterProblem>,
    body: &'a str,
}

/// Why front matter is not a valid YAML mapping.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FrontMatterProblem {
    /// The line of the file, from 1.
    pub line: usize,
    /// What is wrong there.
    pub message: String,
    /// It nests or expands past the limits, so no field was read.
    pub over_limit: bool,
}

/// One top-level field as it stands in the file, from its key up to the next key.
#[derive(Debug, Clone)]
struct Written<'a> {
    key: &'a str,
    line: usize,
    text: &'a str,
}

impl<'a> FrontMatter<'a> {
    /// Reads a file. One without front matter has no fields.
    pub fn parse(text: &'a str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let mut front = Self { body: text, ..Self::default() };
        let mut rest = lines(text).zip(1..).skip_while(|((_, line), _)| line.trim().is_empty());
        let is_fence = |((_, line), _): &((usize, &str), usize)| line.trim_end() == "---";
        let Some(((at, fence), opened)) = rest.next().filter(is_fence) else { return front };
        front.present = true;
        let Some(((end, closing), _)) = rest.find(is_fence) else {
            let message = "the front matter has no closing `---` line".into();
            front.problem = Some(FrontMatterProblem { line: opened, message, over_limit: false });
            return front;
        };
        let yaml = &text[at + fence.len()..end];
        front.body = &text[end + closing.len()..];
        front.written = split_fields(yaml, opened + 1);
        match read_yaml(yaml, MAX_ALIASES, opened) {
            Ok(fields) => front.fields = fields,
            Err(problem) => {
                if !problem.over_limit {
                    // The first of two equal keys wins.
                    let fields = front.written.iter().rev();
                    front.fields = fields.map(|it| (it.key.to_owned(), it.value())).collect();
                }
                front.problem = Some(problem);
            }
        }
        front
    }

    /// Whether the file opens with front matter, valid or not.
    pub fn is_present(&self) -> bool {
        self.present
    }

    /// Why it is not valid YAML, if it is not.
    pub fn problem(&self) -> Option<&FrontMatterProblem> {
        self.problem.as_ref()
    }

    /// Every field, as JSON.
    pub fn fields(&self) -> &Map<String, Value> {
        &self.fields
    }

    /// The line of the file, from 1, on which a field starts.
    pub fn line_of(&self, key: &str) -> Option<usize> {
        self.written(key).map(|field| field.line)
    }

    /// The `name` field.
    pub fn name(&self) -> Option<String> {
        self.text("name")
    }

    /// The `description` field.
    pub fn description(&self) -> Option<String> {
        self.text("description")
    }

    /// The `argument-hint` field.
    pub fn argument_hint(&self) -> Option<String> {
        self.text("argument-hint")
    }

    /// Whether `disable-model-invocation` is true.
    pub(crate) fn user_invoked_only(&self) -> bool {
        let flag = self.text("disable-model-invocation").unwrap_or_default();
        ["true", "yes", "on", "1"].iter().any(|yes| flag.eq_ignore_ascii_case(yes))
    }

    /// The text after the front matter.
    pub fn body(&self) -> &'a str {
        self.body
    }

    /// A field as text. YAML reads `[file]` as a list, but whoever typed it meant those characters.
    pub fn text(&self, key: &str) -> Option<String> {
        match self.fields.get(key)? {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            Value::Bool(flag) => Some(flag.to_string()),
            other => Some(self.written(key).map_or_else(|| other.to_string(), Written::as_typed)),
        }
    }

    fn written(&self, key: &str) -> Option<&Written<'a>> {
        self.written.iter().find(|field| field.key == key)
    }
}

impl Written<'_> {
    fn value(&self) -> Value {
        let valid = read_yaml(self.text, 0, 0).ok().and_then(|mut map| map.remove(self.key));
        valid.unwrap_or_else(|| self.as_typed().into())
    }

    fn as_typed(&self) -> String {
        let value = lines(&self.text[self.key.len() + 1..]).map(|(_, line)| line.trim());
        value.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

/// Each line with its offset and its ending, which is LF, CRLF or CR.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let (start, rest) = (at, text.get(at..).filter(|rest| !rest.is_empty())?);
        let ending = |end: usize| end + 1 + usize::from(rest[end..].starts_with("\r\n"));
        at += rest.find(['\n', '\r']).map_or(rest.len(), ending);
        Some((start, &text[start..at]))
    })
}

fn split_fields(yaml: &str, first_line: usize) -> Vec<Written<'_>> {
    let keyed = lines(yaml).zip(first_line..).filter_map(|((at, text), line)| {
        let (key, _) = text.split_once(':')?;
        let is_key = key.starts_with(char::is_alphabetic)
            && key.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'));
        is_key.then_some((at, key, line))
    });
    let starts: Vec<_> = keyed.take(MAX_NODES).collect();
    let ends = starts.iter().skip(1).map(|(at, ..)| *at).chain([yaml.len()]);
    let fields = starts.iter().zip(ends);
    fields.map(|(&(at, key, line), end)| Written { key, line, text: &yaml[at..end] }).collect()
}

fn read_yaml(
    yaml: &str,
    max_aliases: usize,
    lines_before: usize,
) -> Result<Map<String, Value>, FrontMatterProblem> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_aliases: max_aliases,
            max_nodes: MAX_NODES,
            max_total_scalar_bytes: MAX_TEXT_BYTES,
        },
        strict_booleans: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
    };
    let problem = |line: u64, message, over_limit| {
        let line = lines_before.saturating_add(usize::try_from(line.max(1)).unwrap_or(1));
        FrontMatterProblem { line, message, over_limit }
    };
    match serde_saphyr::from_str_with_options(yaml, options) {
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => {
            Err(problem(1, "the front matter is not a set of `key: value` lines".into(), false))
        }
        Err(cause) => {
            let line = cause.location().map_or(1, |at| at.line());
            if is_over_limit(&cause) {
                let message = format!(
                    "the front matter is past a limit: {MAX_DEPTH} levels of nesting, {MAX_ALIASES} \
                     aliases, or {MAX_NODES} values and {MAX_TEXT_BYTES} bytes once expanded"
                );
                return Err(problem(line, message, true));
            }
            let cause = UserMessageFormatter.format_message(&cause);
            Err(problem(line, format!("the front matter is not valid YAML ({cause})"), false))
        }
    }
}

fn is_over_limit(cause: &serde_saphyr::Error) -> bool {
    use serde_saphyr::granit_parser::ErrorKind;
    use serde_saphyr::{Error, ExternalMessageSource};
    // The scanner reads ahead, so it meets its own ceiling before the budget is consulted.
    if let Error::ExternalMessage { source, .. } = cause
        && let ExternalMessageSource::Parser(scanned) = &**source
    {
        return matches!(scanned.kind(), ErrorKind::RecursionLimitExceeded);
    }
    matches!(
        cause,
        Error::Budget { .. }
            | Error::AliasError { .. }
            | Error::AliasReplayLimitExceeded { .. }
            | Error::AliasExpansionLimitExceeded { .. }
            | Error::AliasReplayStackDepthExceeded { .. }
    )
}

#[cfg(test)]
mod tests;
