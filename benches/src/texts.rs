//! Catalogs of any size, and queries for them.

use std::path::Path;

use anyhow::{Result, ensure};
use capability_import::{EntryKind, FileTree, Folder};
use capability_rail::{Draft, FrontMatter};
use fastrand::Rng;

use crate::Row;

const VOCABULARY: f64 = 200_000.0;
const FUNCTION_WORDS: [&str; 12] =
    ["the", "to", "and", "a", "of", "for", "in", "is", "with", "or", "if", "on"];
const SYLLABLES: [&str; 24] = [
    "ba", "cor", "de", "fi", "gan", "hu", "jo", "kel", "li", "mar", "no", "pra", "qui", "ru",
    "sto", "ta", "ul", "ven", "wo", "xi", "yar", "zo", "tri", "mu",
];

/// Where the words come from.
#[derive(Debug)]
pub enum Texts {
    /// Made-up words whose frequencies follow Zipf's law, with bodies of about 7 KB.
    Seeded,
    /// Real skills, mixed so that no two rows are alike.
    Real(Vec<Row>),
}

/// The two kinds of query.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Length {
    /// Two to four words of a title and description.
    Short,
    /// A pasted task of 30 words, from a description and a body.
    Long,
}

impl Texts {
    /// Every `SKILL.md` under a folder, or seeded text without one.
    pub fn open(folder: Option<&Path>) -> Result<Self> {
        let Some(folder) = folder else { return Ok(Self::Seeded) };
        let mut skills: Vec<Row> = skills_under(folder)?.into_iter().map(|(_, row)| row).collect();
        skills.retain(|it| !it.description.is_empty() && !it.body.is_empty());
        ensure!(!skills.is_empty(), "{} holds no SKILL.md", folder.display());
        Ok(Self::Real(skills))
    }

    /// The same rows for the same seed.
    pub fn rows(&self, count: usize, seed: u64) -> Vec<Row> {
        (0..count).map(|number| self.row(number, seed)).collect()
    }

    /// One of those rows. A million of them do not fit in memory.
    pub fn row(&self, number: usize, seed: u64) -> Row {
        let mut dice = Rng::with_seed(seed << 32 | number as u64).fork();
        match self {
            Self::Seeded => seeded(&mut dice),
            Self::Real(skills) => mixed(skills, number, &mut dice),
        }
    }

    /// A query that one of the rows answers.
    pub fn query(rows: &[Row], length: Length, dice: &mut Rng) -> String {
        Self::query_for(&rows[dice.usize(..rows.len())], length, dice)
    }

    /// A query that this row answers.
    pub fn query_for(row: &Row, length: Length, dice: &mut Rng) -> String {
        let count = dice.usize(1..=3);
        let mut stretch = |text: &str, count: usize| {
            let words = text.split(|it: char| !it.is_alphanumeric());
            let words: Vec<_> =
                words.filter(|it| it.len() > usize::from(length == Length::Short) * 3).collect();
            let start = dice.usize(..=words.len().saturating_sub(count));
            words[start..words.len().min(start + count)].join(" ")
        };
        let parts = match length {
            Length::Short => [stretch(&row.title, 1), stretch(&row.description, count)],
            Length::Long => [stretch(&row.description, 15), stretch(&row.body, 15)],
        };
        Some(parts.join(" ")).filter(|it| it.len() > 1).unwrap_or_else(|| row.title.clone())
    }
}

/// A query whose longest word has a letter dropped, doubled, changed or swapped with the next.
pub fn with_typo(query: &str, dice: &mut Rng) -> String {
    let longest = query.split(' ').max_by_key(|word| word.len()).unwrap_or(query);
    let mut letters: Vec<char> = longest.chars().collect();
    if letters.len() > 1 {
        let at = dice.usize(..letters.len() - 1);
        match dice.u8(..4) {
            0 => _ = letters.remove(at),
            1 => letters.insert(at, letters[at]),
            2 => letters[at] = dice.lowercase(),
            _ => letters.swap(at, at + 1),
        }
    }
    query.replacen(longest, &String::from_iter(letters), 1)
}

/// Every `SKILL.md` under a folder with its path there, in the order of the paths.
pub(crate) fn skills_under(folder: &Path) -> Result<Vec<(String, Row)>> {
    let tree = Folder::open(folder)?;
    let mut entries = tree.list("", usize::MAX - 1)?;
    entries.retain(|entry| {
        matches!(entry.kind, EntryKind::File { .. }) && entry.path.ends_with("SKILL.md")
    });
    entries.sort_by(|a, b| a.path.cmp(&b.path));
    let mut skills = Vec::new();
    for entry in entries {
        let text = String::from_utf8_lossy(&tree.read(&entry.path)?).into_owned();
        let draft = Draft::skill(&text);
        let row = Row::new(draft.title(), draft.description(), FrontMatter::parse(&text).body());
        skills.push((entry.path, row));
    }
    Ok(skills)
}

/// Frequent words are short. `commonest` leaves out those that say nothing of a topic.
fn word(commonest: f64, dice: &mut Rng) -> String {
    let mut rank = (commonest * (VOCABULARY / commonest).powf(dice.f64().powf(1.6))) as usize
        + SYLLABLES.len();
    let mut word = String::new();
    while rank > 0 {
        word.push_str(SYLLABLES[rank % SYLLABLES.len()]);
        rank /= SYLLABLES.len();
    }
    word
}

/// A text repeats the words of its own topic, as real ones do.
fn seeded(dice: &mut Rng) -> Row {
    let topic: Vec<_> = (0..150).map(|_| word(20.0, dice)).collect();
    let text = |words: usize, dice: &mut Rng| {
        let mut text = String::new();
        for at in 1..=words {
            match dice.u8(..100) {
                0..25 => text += FUNCTION_WORDS[dice.usize(..FUNCTION_WORDS.len())],
                25..70 => text += &topic[(dice.f64().powi(3) * topic.len() as f64) as usize],
                _ => text += &word(10.0, dice),
            }
            text += if at % 12 == 0 { ". " } else { " " };
        }
        text
    };
    let (description, body) = (dice.usize(15..60), (250.0 * 11_f64.powf(dice.f64())) as usize);
    Row::new(
        &topic[..dice.usize(2..=3)].join("-"),
        text(description, dice).trim(),
        &text(body, dice),
    )
}

/// One skill's description and most of its body, with a part of another's and a name of its own.
fn mixed(skills: &[Row], number: usize, dice: &mut Rng) -> Row {
    let (own, other) = (&skills[number % skills.len()], &skills[dice.usize(..skills.len())]);
    let name = word(1000.0, dice);
    let mut share = |text: &str, percent| {
        text.split_inclusive('\n').filter(|_| dice.u8(..100) < percent).collect::<String>()
    };
    let body = share(&own.body, 80) + &share(&other.body, 20);
    Row::new(&format!("{}-{name}", own.title), &format!("{} For {name}.", own.description), &body)
}
