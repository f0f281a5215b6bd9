//! Any text can be indexed and searched for, and a hidden document changes no score.

#![no_main]

use capability_rail::search::{Collection, Document, Selection, rank};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (query, rest) = text.split_once('\n').unwrap_or((text, text));
    let (title, body) = rest.split_once('\n').unwrap_or((rest, ""));
    let shown = || Document::new("shown", title).description(body).body(body);
    let alone: Collection = [shown()].into_iter().collect();
    let both: Collection =
        [shown(), Document::new("hidden", query).body(text)].into_iter().collect();
    let hits = |selection: Selection| -> Vec<_> {
        rank(query, &[selection], 5).iter().map(|hit| (hit.name.to_string(), hit.score)).collect()
    };
    assert_eq!(hits(both.select(|name| name == "shown")), hits(alone.all()));
});
