//! Changes to an organization's metadata, which holds the kill switch.

use serde_json::{Map, Value};

use super::Transaction;
use crate::Error;
use crate::text::check_name;

const MAX_BYTES: usize = 256 << 10;
const MAX_DEPTH: usize = 32;

impl Transaction {
    /// Sets one value of the organization's metadata, by a dotted key. For admins.
    ///
    /// `capabilities.mcpConnections` is the kill switch, and takes only a boolean.
    pub fn set_metadata(&mut self, key: &str, value: Value) -> Result<(), Error> {
        self.who.require_admin()?;
        check_name("key", key)?;
        let mut root = Value::Object((*self.catalog.metadata).clone());
        let mut slot = &mut root;
        for part in key.split('.') {
            check_name("key", part)?;
            let Value::Object(map) = slot else {
                return Err(Error::invalid(
                    "key",
                    format!("what would hold {part:?} is not an object"),
                ));
            };
            slot = map.entry(part).or_insert_with(|| Map::new().into());
        }
        *slot = value;
        check(&root)?;
        if let Value::Object(metadata) = root
            && self.put(metadata)
        {
            self.log("set", key);
        }
        Ok(())
    }
}

pub(crate) fn check(root: &Value) -> Result<(), Error> {
    let refuse = |problem: &str| Err(Error::invalid("metadata", problem));
    let capabilities = root.get("capabilities");
    if capabilities.is_some_and(|it| !it.is_object()) {
        refuse("`capabilities` must be an object")
    } else if capabilities
        .and_then(|it| it.get("mcpConnections"))
        .is_some_and(|it| !it.is_boolean())
    {
        refuse("`capabilities.mcpConnections` must be true or false, without quotes")
    } else if nests_beyond(root, MAX_DEPTH) {
        refuse(&format!("it nests more than {MAX_DEPTH} deep"))
    } else if root.to_string().len() > MAX_BYTES {
        refuse(&format!("it is larger than {MAX_BYTES} bytes"))
    } else {
        Ok(())
    }
}

fn nests_beyond(value: &Value, depth: usize) -> bool {
    let deeper = |inner| depth == 0 || nests_beyond(inner, depth - 1);
    match value {
        Value::Array(items) => items.iter().any(deeper),
        Value::Object(fields) => fields.values().any(deeper),
        _ => false,
    }
}
