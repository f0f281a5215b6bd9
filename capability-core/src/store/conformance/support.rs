//! Shorthand for the checks.

use crate::store::{Commit, Head, LogEntry, MAX_KEY_BYTES, Record, RecordWrite, Store};
use crate::{CommitId, OrgId, Timestamp};

/// Text that databases tend to cut short, fold, trim or match as a pattern, in byte order.
pub(super) fn awkward_keys() -> Vec<String> {
    let short = ["", "\0", "%", "'; --", "A", "\\x00", "_", "a", "a\0", "a\0b", "a ", "a%", "ab"];
    let other = ["e\u{301}", "é", "日本", "\u{ffff}", "😀", "\u{10ffff}", "\u{10ffff}a"];
    let mut keys: Vec<_> = short.into_iter().chain(other).map(String::from).collect();
    keys.push(noise(MAX_KEY_BYTES).iter().map(|byte| char::from(b'!' + byte % 90)).collect());
    keys.sort();
    keys
}

/// Bytes that do not compress.
pub(super) fn noise(length: usize) -> Vec<u8> {
    let mut dice = Dice(length as u64);
    std::iter::repeat_with(|| dice.roll().to_le_bytes()).flatten().take(length).collect()
}

/// SplitMix64.
pub(super) struct Dice(pub(super) u64);

impl Dice {
    pub(super) fn roll(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub(super) fn below(&mut self, bound: usize) -> usize {
        (self.roll() % bound as u64) as usize
    }

    pub(super) fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len())]
    }

    pub(super) fn maybe<'a, T>(&mut self, choices: &'a [T]) -> Option<&'a T> {
        choices.get(self.below(choices.len() * 2 + 1))
    }
}

pub(super) fn at(millis: usize) -> Timestamp {
    Timestamp::from_millis(1_800_000_000_000 + millis as i64)
}

/// A commit on a parent; `writer` tells apart rivals for one sequence.
pub(super) fn commit_on(parent: Option<&Head>, writer: u64, writes: Vec<RecordWrite>) -> Commit {
    let sequence = parent.map_or(1, |head| head.sequence + 1);
    let head = Head::new(sequence, CommitId::from_random(writer << 16 | sequence), 1);
    let summary = format!(r#"[{{"action":"check","what":"{writer}"}}]"#);
    let entry = LogEntry::new(head, at(sequence as usize), format!("member:{writer}"), summary);
    Commit::new(parent.cloned(), entry, writes)
}

/// Commits on the current head, and returns the new one.
pub(super) async fn write(store: &dyn Store, org: &OrgId, writes: Vec<RecordWrite>) -> Head {
    let commit = commit_on(store.head(org).await.unwrap().as_ref(), 0, writes);
    store.commit(org, &commit).await.unwrap();
    commit.entry.head
}

pub(super) fn put(key: &str, json: &str) -> RecordWrite {
    RecordWrite::put("note", key, json)
}

pub(super) fn delete(key: &str) -> RecordWrite {
    RecordWrite::delete("note", key)
}

pub(super) fn note(key: &str, revision: u64, json: Option<&str>) -> Record {
    Record::new("note".into(), key.into(), revision, json.map(Into::into))
}

pub(super) async fn notes(store: &dyn Store, org: &OrgId) -> Vec<Record> {
    store.records(org, "note", "", None, usize::MAX).await.unwrap()
}

pub(super) fn sorted(mut records: Vec<Record>) -> Vec<Record> {
    records.sort_by(|a, b| (&a.kind, &a.key).cmp(&(&b.kind, &b.key)));
    records
}

/// Runs each check in an organization of its own, and erases that afterwards.
macro_rules! each {
    ($store:ident: $($check:ident),* $(,)?) => {$(
        let org = OrgId::from(stringify!($check));
        $check($store, &org).await;
        $store.erase(&org).await.unwrap();
    )*};
}
pub(super) use each;
