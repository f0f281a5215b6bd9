//! The `capability` command.

fn main() {}
