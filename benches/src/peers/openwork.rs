//! OpenWork's scorer, which has no index: it tokenizes every visible row on every query.

use std::cmp::Reverse;

use crate::Row;

/// The best `limit` of the visible rows.
pub fn search(
    rows: &[Row],
    visible: impl Fn(usize) -> bool,
    query: &str,
    limit: usize,
) -> Vec<usize> {
    let query = query.to_lowercase();
    let query = tokens(&query);
    let mut scored: Vec<_> = (0..rows.len())
        .filter(|number| visible(*number))
        .map(|number| (Reverse(score(&rows[number], &query)), &rows[number].title, number))
        .filter(|(score, ..)| score.0 > 0)
        .collect();
    scored.sort_unstable();
    scored.into_iter().take(limit).map(|(.., number)| number).collect()
}

fn tokens(lower_case: &str) -> Vec<&str> {
    let parts = lower_case.split(|c: char| !c.is_ascii_lowercase() && !c.is_ascii_digit());
    parts.filter(|part| !part.is_empty()).collect()
}

fn score(row: &Row, query: &[&str]) -> u32 {
    let fields = [&row.title, &row.description, &row.body].map(|field| field.to_lowercase());
    let [title, description, body] = fields.each_ref().map(|field| tokens(field));
    let of_token = |token: &&str| {
        let shares_prefix = |word: &&str| word.starts_with(token) || token.starts_with(word);
        let in_title = match title.contains(token) {
            true => 5,
            false => 3 * u32::from(title.iter().any(shares_prefix)),
        };
        in_title + 2 * u32::from(description.contains(token)) + u32::from(body.contains(token))
    };
    query.iter().map(of_token).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_field_adds_its_points() {
        let row = Row::new("Translate-Text", "Translate prose", "Keep the prose; translate.");
        for (token, points) in
            [("translate", 8), ("transl", 3), ("texts", 3), ("prose", 3), ("keep", 1), ("x", 0)]
        {
            assert_eq!(score(&row, &[token]), points, "{token}");
        }
    }
}
