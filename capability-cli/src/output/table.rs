//! Aligned columns for people.

use std::fmt;

use unicode_width::UnicodeWidthStr;

pub(crate) struct Table<const N: usize> {
    rows: Vec<[String; N]>,
    when_empty: &'static str,
}

impl<const N: usize> Table<N> {
    pub(crate) fn new(
        headings: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
        when_empty: &'static str,
    ) -> Self {
        let one_line = |cell: String| {
            super::escape_controls(&cell.split_whitespace().collect::<Vec<_>>().join(" "))
        };
        let rows = [headings.map(str::to_uppercase)].into_iter().chain(rows);
        Self { rows: rows.map(|row| row.map(one_line)).collect(), when_empty }
    }
}

impl<const N: usize> fmt::Display for Table<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.rows.len() == 1 {
            return f.write_str(self.when_empty);
        }
        let widths: [usize; N] = std::array::from_fn(|column| {
            self.rows.iter().map(|row| row[column].width()).max().unwrap_or(0)
        });
        let line = |row: &[String; N]| {
            let cells = row
                .iter()
                .zip(widths)
                .map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.width()));
            cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
        };
        f.write_str(&self.rows.iter().map(line).collect::<Vec<_>>().join("\n"))
    }
}
