//! `execute`.

use anyhow::Result;
use capability_rail::{Error, ExecuteRequest, Execution, View};
use serde_json::{Map, Value};

use crate::Context;
use crate::output::{AlreadyReported, note, print, print_json};
use crate::sources::Sources;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The exact name, from `search` or `list`; or PLUGIN/TITLE
    name: String,
    /// The text that replaces $ARGUMENTS
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "body")]
    arguments: Option<String>,
    /// A tool's arguments, a REST body, or {"file": "PATH"} to read a file beside a skill
    #[arg(long, value_name = "JSON", value_parser = json)]
    body: Option<Value>,
    /// REST path parameters
    #[arg(long, value_name = "JSON", value_parser = json)]
    path: Option<Value>,
    /// REST query parameters
    #[arg(long, value_name = "JSON", value_parser = json)]
    query: Option<Value>,
    #[command(flatten)]
    sources: Sources,
}

fn json(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text)
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<()> {
    let rail = args.sources.rail(context.library().await?)?.build();
    let view = context.view_of(rail.library()).await?;
    let given = [
        ("name", Some(exact_name(args.name, &view)?.into())),
        ("body", args.body),
        ("path", args.path),
        ("query", args.query),
    ];
    let given: Map<_, _> =
        given.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect();
    let mut request = ExecuteRequest::from_arguments(given)?;
    if let Some(arguments) = &args.arguments {
        request = request.arguments(arguments);
    }
    let execution = rail.execute_in(&view, request).await?;
    match text_and_hint(&execution).filter(|_| !context.json) {
        Some((text, hint)) => {
            print(text.trim_end())?;
            note(format!("\n{hint}"));
        }
        None => print_json(&execution)?,
    }
    if execution.is_error() { Err(AlreadyReported.into()) } else { Ok(()) }
}

/// What is not found goes to the rail as typed, so that it fails as it would for an agent.
fn exact_name(typed: String, view: &View) -> Result<String, Error> {
    match typed.contains('/').then(|| view.read().find_object(&typed)) {
        Some(Ok(object)) => Ok(object.name().to_string()),
        Some(Err(ambiguous @ Error::Ambiguous { .. })) => Err(ambiguous),
        _ => Ok(typed),
    }
}

fn text_and_hint(execution: &Execution) -> Option<(&str, &str)> {
    match execution {
        Execution::Payload(it) => Some((it.content.as_ref().or(it.source.as_ref())?, &it.hint)),
        Execution::File(it) if it.encoding == Some("utf-8") => {
            Some((it.content.as_ref()?, it.hint))
        }
        _ => None,
    }
}
