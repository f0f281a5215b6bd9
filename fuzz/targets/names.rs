//! Whatever parses as a name, id or digest prints as text that parses to the same.

#![no_main]

use std::fmt::{Debug, Display};
use std::str::FromStr;

use capability_rail::{ConnectionId, Digest, Kind, Name, ObjectId, PluginId, Timestamp};

fn round_trip<T: FromStr + Display + Debug + PartialEq>(text: &str) {
    if let Ok(parsed) = text.parse::<T>() {
        assert_eq!(parsed.to_string().parse().ok(), Some(parsed));
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    round_trip::<Name>(text);
    round_trip::<PluginId>(text);
    round_trip::<ObjectId>(text);
    round_trip::<ConnectionId>(text);
    round_trip::<Digest>(text);
    round_trip::<Kind>(text);
    round_trip::<Timestamp>(text);
});
