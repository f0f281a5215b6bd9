//! Checks an agent's arguments against a JSON Schema.

use jsonschema::{PatternOptions, Validator};
use serde_json::Value;

const MAX_ERRORS: usize = 5;
const MAX_ERROR_CHARS: usize = 200;

/// A compiled schema. References to anything outside it are never fetched.
#[derive(Debug)]
pub(crate) struct ArgumentCheck(Option<Validator>);

impl ArgumentCheck {
    /// A schema that does not compile admits everything, and leaves the check to the server that
    /// published it: a flaw in the schema should not make a working tool unusable.
    pub(crate) fn new(schema: &Value) -> Self {
        let compiled = jsonschema::options()
            .with_retriever(NoRetrieval)
            // Patterns come from upstream, and this engine takes linear time.
            .with_pattern_options(PatternOptions::regex())
            .should_validate_formats(false)
            .build(schema);
        Self(compiled.inspect_err(|error| tracing::debug!(%error, "schema not checked")).ok())
    }

    /// Fails with the first few errors, each with its place in the arguments.
    pub(crate) fn check(&self, arguments: &Value) -> Result<(), String> {
        let Some(validator) = self.0.as_ref().filter(|schema| !schema.is_valid(arguments)) else {
            return Ok(());
        };
        let errors = validator.iter_errors(arguments).take(MAX_ERRORS).map(|error| {
            let text = match error.instance_path().as_str() {
                "" => error.masked().to_string(),
                place => format!("{place}: {}", error.masked()),
            };
            text.chars().take(MAX_ERROR_CHARS).collect::<String>()
        });
        Err(errors.collect::<Vec<_>>().join("; "))
    }
}

/// Another crate in the host's build may have switched on jsonschema's file and HTTP retrieval.
struct NoRetrieval;

impl jsonschema::Retrieve for NoRetrieval {
    fn retrieve(
        &self,
        _: &jsonschema::Uri<String>,
    ) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        Err("references outside the schema are not followed".into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn names_each_fault_and_its_place() {
        let check = ArgumentCheck::new(&json!({
            "properties": {"seats": {"$ref": "#/$defs/count"}},
            "required": ["room"],
            "$defs": {"count": {"type": "integer"}},
        }));
        assert_eq!(check.check(&json!({"room": "a", "seats": 2})), Ok(()));
        let errors = check.check(&json!({"seats": "two"})).unwrap_err();
        assert!(errors.contains(r#"/seats: value is not of type "integer""#), "{errors}");
        assert!(errors.contains(r#""room" is a required property"#), "{errors}");
    }

    #[test]
    fn does_not_follow_a_reference_to_a_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "false").unwrap();
        let reference = url::Url::from_file_path(file.path()).unwrap();
        assert_eq!(
            ArgumentCheck::new(&json!({"$ref": reference.as_str()})).check(&json!(1)),
            Ok(())
        );
    }
}
