use serde_json::json;

use super::*;

#[test]
fn invalid_yaml_is_read_as_typed_with_its_line() {
    let front = FrontMatter::parse(
        "---\nname: \"leave\"\ndescription: Plans team leave: finds gaps\n  in cover\n\
         argument-hint: [team] [month]\ntools:\n  - Read\n---\nBody",
    );
    assert_eq!(
        Value::Object(front.fields().clone()),
        json!({
            "name": "leave",
            "description": "Plans team leave: finds gaps in cover",
            "argument-hint": "[team] [month]",
            "tools": ["Read"],
        })
    );
    assert_eq!(front.problem().map(|problem| (problem.line, problem.over_limit)), Some((3, false)));
    assert_eq!((front.line_of("tools"), front.body()), (Some(6), "Body"));
}

#[test]
fn line_endings_a_bom_and_blank_lines_change_no_field() {
    let clean = "---\nname: no\ndescription: |\n  One\n  two\nargument-hint: [file]\n---\n";
    let saved = [
        clean.to_owned(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        format!("\n\n{}", clean.replace("---", "--- ")),
    ];
    for text in &saved {
        let front = FrontMatter::parse(text);
        assert_eq!(front.problem(), None, "{text:?}");
        assert_eq!(front.name().as_deref(), Some("no"));
        assert_eq!(front.description().as_deref(), Some("One\ntwo\n"));
        assert_eq!(front.argument_hint().as_deref(), Some("[file]"));
    }
}

#[test]
fn absent_and_unclosed_front_matter_are_told_apart() {
    let absent = FrontMatter::parse("# Title\n---\nname: x\n---\n");
    assert!(!absent.is_present() && absent.fields().is_empty() && absent.problem().is_none());
    let unclosed = FrontMatter::parse("---\nname: x\n");
    assert!(unclosed.problem().is_some_and(|problem| problem.message.contains("closing")));
}

#[test]
fn nesting_and_alias_expansion_are_bounded() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(","));
    let hostile = [
        format!("a0: &a0 [x]\n{}", (1..10).map(level).collect::<String>()),
        format!("a: &a {}\nb: [{}]\n", "x".repeat(500_000), ["*a"; 90].join(",")),
        format!("a: {}{}\n", "[".repeat(40), "]".repeat(40)),
        format!("a:\n  {}x\n", "- ".repeat(100_000)),
    ];
    for (index, yaml) in hostile.iter().enumerate() {
        let text = format!("---\n{yaml}---\n");
        let front = FrontMatter::parse(&text);
        assert!(
            front.problem().is_some_and(|problem| problem.over_limit),
            "{index}: {:?}",
            front.problem()
        );
        assert!(front.fields().is_empty());
    }
    let modest = FrontMatter::parse("---\nname: &name x\ndescription: *name\n---\n");
    assert_eq!(modest.description().as_deref(), Some("x"));
}
