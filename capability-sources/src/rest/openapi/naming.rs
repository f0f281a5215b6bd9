//! Gives each operation a name of its own that can be a capability's.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::RestOperation;

/// Leaves the operations sorted by name. An id that is usable as written is never displaced by a
/// name made here.
pub(super) fn make_unique(operations: &mut [RestOperation], warnings: &mut BTreeSet<String>) {
    operations.sort_by_cached_key(|it| (usable(it) != it.name, it.path.clone()));
    let reserved: HashSet<String> = operations.iter().map(usable).collect();
    let mut uses = HashMap::<String, usize>::new();
    for operation in operations.iter_mut() {
        let stem = usable(operation);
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

/// A colon would hand the name to another source.
fn usable(operation: &RestOperation) -> String {
    if !operation.name.is_empty() {
        return operation.name.replace(|c: char| c == ':' || c.is_control(), "_");
    }
    let method = operation.method.as_str().to_lowercase();
    let words = operation.path.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty());
    std::iter::once(method.as_str()).chain(words).collect::<Vec<_>>().join("_")
}
