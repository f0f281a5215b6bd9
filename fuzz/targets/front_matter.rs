//! Any Markdown file can be read, and its text is kept as it was saved.

#![no_main]

use capability_rail::{Draft, FrontMatter, Kind};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let parsed = FrontMatter::parse(text);
    assert!(text.ends_with(parsed.body()));
    let with_bom = format!("\u{feff}{text}");
    if !text.starts_with('\u{feff}') {
        let again = FrontMatter::parse(&with_bom);
        assert_eq!((again.name(), again.description()), (parsed.name(), parsed.description()));
    }
    assert_eq!(Draft::new(Kind::Command, "commands/a.md", text).text(), text);
});
