//! One operation: its description, its parameters and its body.

use std::collections::BTreeMap;

use http::{HeaderValue, Method};
use serde_json::{Value, json};

use super::reference::follow;
use super::syntax::is_true;
use crate::rest::media::Media;

/// Who is offered an operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(ascii_case_insensitive)]
#[non_exhaustive]
pub enum Audience {
    /// Every member.
    Members,
    /// Admins only. The search type `admin` finds these.
    Admins,
    /// No one.
    Nobody,
}

/// One operation of an [`OpenApi`](crate::OpenApi) document.
#[derive(Debug, Clone)]
pub struct RestOperation {
    pub(in crate::rest) name: String,
    pub(in crate::rest) method: Method,
    pub(in crate::rest) path: String,
    pub(in crate::rest) summary: String,
    pub(in crate::rest) description: String,
    pub(in crate::rest) deprecated: bool,
    pub(in crate::rest) path_parameters: Vec<Parameter>,
    pub(in crate::rest) query_parameters: Vec<Parameter>,
    pub(in crate::rest) body: Option<RequestBody>,
    tags: Vec<String>,
    /// `None` where the document does not say.
    pub(in crate::rest) audience: Option<Audience>,
    /// Where the document states none.
    pub(super) default_audience: Audience,
    read_only: bool,
}

#[derive(Debug, Clone)]
pub(in crate::rest) struct Parameter {
    pub name: String,
    pub required: bool,
    pub style: Style,
    pub explode: bool,
    /// As the document has it, references and all.
    pub schema: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::rest) enum Style {
    /// `simple` in a path, `form` in a query.
    Plain,
    Label,
    Matrix,
    SpaceDelimited,
    PipeDelimited,
    DeepObject,
    /// Described by `content`, not by `schema`.
    Json,
}

#[derive(Debug, Clone)]
pub(in crate::rest) struct RequestBody {
    pub required: bool,
    pub media: Media,
    pub content_type: HeaderValue,
    pub schema: Value,
}

impl RestOperation {
    /// The capability's name: the `operationId`, or else one made from the method and path.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The HTTP verb, in capitals.
    pub fn method(&self) -> &str {
        self.method.as_str()
    }

    /// The path template.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Its tags.
    pub fn tags(&self) -> &[String] {
        &self.tags
    }

    /// What `x-capability-audience` says (`members`, `admins` or `nobody`). Without it, that is
    /// admins in a remote catalog, and members otherwise.
    pub fn audience(&self) -> Audience {
        self.audience.unwrap_or(self.default_audience)
    }

    /// What `x-capability-read-only` says, or else whether the verb is a safe one.
    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    pub(super) fn read(
        root: &Value,
        method: Method,
        path: &str,
        item: &Value,
        fields: &Value,
        warn: &mut dyn FnMut(String),
    ) -> Result<Self, String> {
        if !fields.is_object() || !path.starts_with('/') {
            return Err("it is not an object under a path that starts with /".into());
        }
        let inherited = |key| fields.get(key).unwrap_or(&item[key]);
        let text = |key| inherited(key).as_str().unwrap_or_default().trim().to_owned();
        let stated = [fields, item, root].map(|owner| &owner["x-capability-audience"]);
        let stated = stated.into_iter().find(|value| !value.is_null());
        let audience = stated.map(|value| value.as_str().unwrap_or_default().parse()).transpose();
        let audience =
            audience.map_err(|_| "x-capability-audience is not members, admins or nobody")?;

        // An operation's parameter replaces its path item's, and keeps its place.
        let mut declared = BTreeMap::new();
        let lists = [item, fields].map(|owner| owner["parameters"].as_array());
        for (order, parameter) in lists.into_iter().flatten().flatten().enumerate() {
            let parameter = follow(root, parameter).ok_or("a parameter's $ref leads nowhere")?;
            let key = parameter["in"].as_str().zip(parameter["name"].as_str());
            let key = key.ok_or("a parameter lacks `name` or `in`")?;
            declared.entry(key).or_insert((order, parameter)).1 = parameter;
        }
        let mut query = Vec::new();
        for (&(place, name), &(order, parameter)) in &declared {
            let standard = ["accept", "content-type", "authorization"];
            if place == "query" {
                query.push((order, Parameter::read(name, parameter, true)));
            } else if place != "path"
                && is_true(&parameter["required"])
                && !standard.contains(&name.to_lowercase().as_str())
            {
                warn(format!("agents cannot set the required {place} {name:?}; the host must"));
            }
        }
        query.sort_by_key(|(order, _)| *order);
        let placeholders = path.split('{').skip(1).filter_map(|rest| rest.split_once('}'));
        let mut path_parameters: Vec<Parameter> = Vec::new();
        for (name, _) in placeholders {
            let parameter = declared.get(&("path", name)).map_or(&Value::Null, |found| found.1);
            if path_parameters.iter().all(|known| known.name != name) {
                let parameter = Parameter::read(name, parameter, false);
                path_parameters.push(Parameter { required: true, ..parameter });
            }
        }

        let body = fields.get("requestBody").map(|body| RequestBody::read(root, body));
        let tags = fields["tags"].as_array().into_iter().flatten();
        Ok(Self {
            name: fields["operationId"].as_str().unwrap_or_default().trim().to_owned(),
            path: path.to_owned(),
            summary: text("summary"),
            description: text("description"),
            deprecated: is_true(&fields["deprecated"]),
            path_parameters,
            query_parameters: query.into_iter().map(|(_, parameter)| parameter).collect(),
            body: body.transpose()?.flatten(),
            tags: tags.filter_map(Value::as_str).map(str::to_owned).collect(),
            audience,
            default_audience: Audience::Members,
            read_only: fields.get("x-capability-read-only").map_or(method.is_safe(), is_true),
            method,
        })
    }
}

impl Parameter {
    fn read(name: &str, fields: &Value, in_query: bool) -> Self {
        let content = fields["content"].as_object().and_then(|types| types.iter().next());
        let style = match fields["style"].as_str().unwrap_or_default() {
            _ if content.is_some_and(|(name, _)| Media::of(name) == Media::Json) => Style::Json,
            "label" if !in_query => Style::Label,
            "matrix" if !in_query => Style::Matrix,
            "spaceDelimited" if in_query => Style::SpaceDelimited,
            "pipeDelimited" if in_query => Style::PipeDelimited,
            "deepObject" if in_query => Style::DeepObject,
            _ => Style::Plain,
        };
        let mut schema = schema_of(content.map_or(fields, |(_, media)| media));
        if let Some(description) = fields["description"].as_str() {
            schema["description"] = description.into();
        }
        let explode = fields.get("explode").map_or(in_query && style == Style::Plain, is_true);
        Self { name: name.into(), required: is_true(&fields["required"]), style, explode, schema }
    }
}

impl RequestBody {
    /// Of several media types, takes the one that JSON arguments map to most directly.
    fn read(root: &Value, fields: &Value) -> Result<Option<Self>, String> {
        let fields = follow(root, fields).ok_or("the $ref of its body leads nowhere")?;
        let types = fields["content"].as_object().into_iter().flatten();
        let Some((name, described)) = types.min_by_key(|(name, _)| (Media::of(name), *name)) else {
            return Ok(None);
        };
        let media = Media::of(name);
        let content_type = match media {
            _ if !name.contains('*') => name.as_str(),
            Media::Json => "application/json",
            _ => "text/plain; charset=utf-8",
        };
        let schema = match media {
            Media::Json => schema_of(described),
            Media::Form | Media::Multipart => {
                let mut schema = schema_of(described);
                schema["type"] = "object".into();
                schema
            }
            Media::Text => json!({"type": "string", "contentMediaType": content_type}),
        };
        let content_type = content_type.parse().map_err(|_| "its body's media type is invalid")?;
        Ok(Some(Self { required: is_true(&fields["required"]), media, content_type, schema }))
    }
}

fn schema_of(owner: &Value) -> Value {
    owner.get("schema").filter(|schema| schema.is_object()).cloned().unwrap_or_else(|| json!({}))
}
