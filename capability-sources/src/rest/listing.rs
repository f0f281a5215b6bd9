//! How an operation appears in a search.

use capability_rail::Match;
use capability_rail::search::Document;
use serde_json::Value;

use super::arguments::parameters_schema;
use super::openapi::{OpenApi, Parameter, RestOperation};

/// Converting a schema stops at this size, since a match would leave out one so large anyway.
pub(super) const SCHEMA_BYTES: usize = 8 << 10;

pub(super) fn document(api: &OpenApi, operation: &RestOperation) -> Document {
    let RestOperation { name, summary, description, path, .. } = operation;
    let document = Document::new(name.as_str(), name.as_str())
        .description(format!("{summary}\n{description}"))
        .context(api.title())
        .context(operation.tags().join(" "))
        .body(format!("{path} {}", names(&operation.query_parameters).join(" ")));
    if operation.deprecated { document.demoted() } else { document }
}

pub(super) fn to_match(api: &OpenApi, operation: &RestOperation, schema_bytes: usize) -> Match {
    let RestOperation { name, summary, description, path, query_parameters, .. } = operation;
    let summary = [summary, description].into_iter().find(|text| !text.is_empty()).unwrap_or(name);
    let mut found = Match::new(name, operation.method(), path, summary);
    found.path_params = names(&operation.path_parameters);
    found.query_params = names(query_parameters);
    found.has_body = operation.body.is_some();
    found.read_only = Some(operation.is_read_only());
    let mut standalone = |schema: &Value| {
        let schema = api.standalone(schema, schema_bytes);
        found.schema_omitted |= schema.is_none();
        schema
    };
    let query = (!query_parameters.is_empty()).then(|| parameters_schema(query_parameters));
    let query = query.as_ref().and_then(&mut standalone);
    let body = operation.body.as_ref().and_then(|body| standalone(&body.schema));
    found.query_schema = query;
    found.body_schema = body;
    found
}

fn names(parameters: &[Parameter]) -> Vec<String> {
    parameters.iter().map(|parameter| parameter.name.clone()).collect()
}
