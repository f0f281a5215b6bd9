//! Reading documents, sound and faulty.

use capability_sources::{RestError, RestLimits};

use super::*;

async fn found(rail: &Rail, name: &str) -> Value {
    serde_json::to_value(&rail.search(&ada(), name).await.unwrap().matches[0]).unwrap()
}

/// One operation, `run`, whose body is the schema `S0`.
fn with_schemas(schemas: Value) -> String {
    let content = json!({"application/json": {"schema": {"$ref": "#/components/schemas/S0"}}});
    let paths =
        json!({"/run": {"post": {"operationId": "run", "requestBody": {"content": content}}}});
    json!({"openapi": "3.1.0", "paths": paths, "components": {"schemas": schemas}}).to_string()
}

fn reference(number: usize) -> Value {
    json!({"$ref": format!("#/components/schemas/S{number}")})
}

#[tokio::test]
async fn a_match_carries_schemas_that_stand_alone() {
    let rail = rail(in_process(ROOMS));
    let mut book = found(&rail, "bookRoom").await;
    book["score"].take();
    let booking = json!({"type": "object", "required": ["title"], "properties": {
        "id": {"type": "string", "readOnly": true},
        "title": {"type": "string"},
        "note": {"type": ["string", "null"]},
        "followUp": {"$ref": "#/$defs/Booking_1"},
    }});
    let mut schema = booking.clone();
    schema["$defs"] = json!({"Booking_1": booking});
    let expected = json!({
        "name": "bookRoom", "method": "POST", "path": "/rooms/{room}/bookings", "score": null,
        "summary": "Book a meeting room", "pathParams": ["room"], "queryParams": [],
        "hasBody": true, "bodySchema": schema, "readOnly": false,
    });
    assert_eq!(book, expected);
    let seats = &found(&rail, "listRooms").await["querySchema"]["properties"]["seats"];
    assert_eq!(*seats, json!({"type": "integer", "exclusiveMinimum": 0}));
}

#[tokio::test]
async fn references_that_double_at_each_step_stay_small() {
    let step = |n: usize| {
        (
            format!("S{n}"),
            json!({"type": "object", "properties": {"a": reference(n + 1), "b": reference(n + 1)}}),
        )
    };
    let schemas = (0..200).map(step).chain([("S200".into(), json!({}))]).collect();
    let rail = rail(in_process(&with_schemas(Value::Object(schemas))));
    let run = found(&rail, "run").await;
    assert_eq!((&run["schemaOmitted"], &run["bodySchema"]), (&json!(true), &Value::Null));
    let refused = execute(&rail, json!({"name": "run", "body": {"a": {"b": 1}}})).await;
    assert!(refused["message"].as_str().unwrap().contains("/body/a/b"), "{refused}");
    assert_eq!(refused["argumentsSchema"]["$defs"].as_object().unwrap().len(), 200);
}

#[tokio::test]
async fn references_that_only_lead_in_a_circle_admit_anything() {
    for schemas in
        [json!({"S0": reference(1), "S1": reference(0)}), json!({"S0": {"allOf": [reference(0)]}})]
    {
        let rail = rail(in_process(&with_schemas(schemas)));
        assert_eq!(execute(&rail, json!({"name": "run", "body": {"a": 1}})).await["status"], 200);
    }
}

#[test]
fn every_operation_gets_its_own_name_or_a_warning() {
    let api = OpenApi::parse(
        "openapi: 3.1\npaths:\n  /a: {get: {operationId: 'skill:x'}, put: {operationId: skill_x}}\n  \
         /b/{id}: {get: {}, put: {parameters: [{$ref: 'other.yaml#/p'}]}}\n  \
         /c: {get: {x-capability-audience: admin}}",
    );
    let api = api.unwrap();
    let names: Vec<_> = api.operations().iter().map(|it| (it.name(), it.method())).collect();
    assert_eq!(names, [("get_b_id", "GET"), ("skill_x", "PUT"), ("skill_x_2", "GET")]);
    let starts = [
        "$ref \"other.yaml#/p\"",
        "GET /a: \"skill:x\"",
        "GET /c: left out",
        "PUT /b/{id}: left out",
    ];
    assert_eq!(api.warnings().len(), starts.len());
    for (warning, start) in api.warnings().iter().zip(starts) {
        assert!(warning.starts_with(start), "{warning}");
    }
}

#[test]
fn a_bom_and_crlf_change_nothing() {
    for clean in [ROOMS.to_owned(), with_schemas(json!({"S0": {}}))] {
        let read = |text: &str| format!("{:?}", OpenApi::parse(text).unwrap().operations());
        assert_eq!(read(&format!("\u{feff}\r\n{}", clean.replace('\n', "\r\n"))), read(&clean));
    }
}

#[test]
fn a_refusal_names_its_cause() {
    let aliases = (1..12).map(|n| format!("k{n}: &k{n} [{}]\n", format!("*k{},", n - 1).repeat(9)));
    for (text, cause) in [
        (String::new(), "no `openapi` field"),
        ("swagger: '2.0'".into(), "OpenAPI 2.0 is not supported"),
        ("{\"openapi\": ".into(), "not valid JSON"),
        ("{\"a\":".repeat(500), "recursion limit"),
        (format!("k0: &k0 x\n{}", aliases.collect::<String>()), "not valid YAML"),
    ] {
        let message = OpenApi::parse(&text).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    let mut limits = RestLimits::default();
    limits.max_document_bytes = 100;
    assert!(matches!(
        OpenApi::parse_within(ROOMS, &limits),
        Err(RestError::TooLarge { limit: 100, .. })
    ));
}
