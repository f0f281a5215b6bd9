//! An operation's arguments: their schemas, and the check before a call.

use capability_rail::{Digest, ExecuteRequest, Failure, FailureCode};
use serde_json::{Map, Value, json};

use super::openapi::{OpenApi, Parameter, RestOperation};
use crate::schema::ArgumentCheck;

/// Arguments that fit their schema.
pub(super) struct Arguments {
    pub path: Value,
    pub query: Value,
    pub body: Option<Value>,
}

/// One schema over an operation's `path`, `query` and `body`.
#[derive(Debug)]
pub(super) struct Signature {
    schema: Value,
    check: ArgumentCheck,
    takes_body: bool,
}

impl Signature {
    pub(super) fn of(api: &OpenApi, operation: &RestOperation) -> Self {
        let mut properties = json!({
            "path": parameters_schema(&operation.path_parameters),
            "query": parameters_schema(&operation.query_parameters),
        });
        let mut required = Vec::new();
        if let Some(body) = &operation.body {
            properties["body"] = body.schema.clone();
            required.extend(body.required.then_some("body"));
        }
        let whole = closed_object(properties, &required);
        let schema = api.standalone(&whole, usize::MAX).unwrap_or_else(|| json!({}));
        Self { check: ArgumentCheck::new(&schema), schema, takes_body: operation.body.is_some() }
    }

    pub(super) fn accept(&self, request: &ExecuteRequest) -> Result<Arguments, Failure> {
        if request.schema_digest.is_some_and(|seen| seen != Digest::of_json(&self.schema)) {
            return Err(self.refuse("`schemaDigest` is not that of the current schema."));
        }
        let schemas = &self.schema["properties"];
        let parameters = |given: &Map<String, Value>, schema: &Value| {
            let present = given.iter().filter(|(_, value)| !value.is_null());
            let each = present
                .map(|(name, value)| (name.clone(), coerce(value, &schema["properties"][name])));
            Value::Object(each.collect())
        };
        let mut all = json!({
            "path": parameters(&request.path, &schemas["path"]),
            "query": parameters(&request.query, &schemas["query"]),
        });
        let is_blank = |body: &Value| *body == json!({}) || *body == "";
        match request.body.as_ref().filter(|body| self.takes_body || !is_blank(body)) {
            Some(text @ Value::String(_)) => all["body"] = coerce(text, &schemas["body"]),
            Some(body) => all["body"] = body.clone(),
            None => {}
        }
        self.check.check(&all).map_err(|errors| {
            self.refuse(&format!("The arguments do not fit the operation: {errors}."))
        })?;
        let body = all.get_mut("body").map(Value::take);
        Ok(Arguments { path: all["path"].take(), query: all["query"].take(), body })
    }

    pub(super) fn refuse(&self, message: &str) -> Failure {
        Failure::new(FailureCode::InvalidCapabilityArguments, message)
            .with_hint("Pass `path`, `query` and `body` as argumentsSchema describes them.")
            .with_schema(self.schema.clone())
    }
}

pub(super) fn parameters_schema(parameters: &[Parameter]) -> Value {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for parameter in parameters {
        properties.insert(parameter.name.clone(), parameter.schema.clone());
        required.extend(parameter.required.then_some(parameter.name.as_str()));
    }
    closed_object(properties.into(), &required)
}

/// The schema of an object that has no other properties than these.
fn closed_object(properties: Value, required: &[&str]) -> Value {
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

/// Converts a value to the type that its schema declares, where that is unambiguous.
/// In a URL, `7` and `"7"` are the same, and so are one value and a list of one. Agents send either.
fn coerce(value: &Value, schema: &Value) -> Value {
    let kinds = &schema["type"];
    let allows = |kind: &str| {
        *kinds == kind || kinds.as_array().is_some_and(|list| list.contains(&kind.into()))
    };
    match value {
        Value::Array(items) => items.iter().map(|item| coerce(item, &schema["items"])).collect(),
        Value::String(text) if !kinds.is_null() && !allows("string") => {
            match serde_json::from_str(text) {
                Ok(list @ Value::Array(_)) => list,
                _ if allows("array") => json!([coerce(value, &schema["items"])]),
                Ok(parsed) => parsed,
                Err(_) => value.clone(),
            }
        }
        Value::Number(_) | Value::Bool(_) if *kinds == "string" => value.to_string().into(),
        Value::Number(_) | Value::Bool(_) if *kinds == "array" => {
            json!([coerce(value, &schema["items"])])
        }
        _ => value.clone(),
    }
}
