//! Gives each operation a name of its own that can be a capability's.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::operation::RestOperation;

/// Leaves the operations sorted by name. An `operationId` that is valid as written keeps its name,
/// and the generated names give way to it.
pub(super) fn make_unique(operations: &mut [RestOperation], warnings: &mut BTreeSet<String>) {
    operations.sort_by_cached_key(|operation| {
        (valid_name(operation) != operation.name, operation.path.clone())
    });
    let reserved: HashSet<String> = operations.iter().map(valid_name).collect();
    let mut uses = HashMap::<String, usize>::new();
    for operation in operations.iter_mut() {
        let stem = valid_name(operation);
        let count = uses.entry(stem.clone()).or_default();
        let name = loop {
            *count += 1;
            let numbered = format!("{stem}_{count}");
            if *count == 1 {
                break stem;
            } else if !reserved.contains(&numbered) {
                break numbered;
            }
        };
        if !operation.name.is_empty() && operation.name != name {
            let RestOperation { method, path, name: id, .. } = &*operation;
            let why = "an operationId must be unique and hold no colon";
            warnings.insert(format!("{method} {path}: {id:?} is served as {name:?}, as {why}"));
        }
        operation.name = name;
    }
    operations.sort_by(|a, b| a.name.cmp(&b.name));
}

/// The operation's id, or a name made from its method and path. It holds no colon, because the rail
/// reads what precedes one as another source's prefix.
fn valid_name(operation: &RestOperation) -> String {
    if !operation.name.is_empty() {
        return operation.name.replace(|c: char| c == ':' || c.is_control(), "_");
    }
    let method = operation.method.as_str().to_lowercase();
    let words =
        operation.path.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    std::iter::once(method.as_str()).chain(words).collect::<Vec<_>>().join("_")
}
