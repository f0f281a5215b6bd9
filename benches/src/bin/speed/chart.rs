//! One catalog's median times, as an SVG on a logarithmic scale.

use crate::LARGE;
use crate::fixture::Words;
use crate::people::Who;
use crate::ranking::{Case, Scenario};

const LEFT: f64 = 210.0;
const DECADE: f64 = 75.0;
const ROW: usize = 18;
const TICKS: [&str; 8] = ["1 µs", "10 µs", "100 µs", "1 ms", "10 ms", "100 ms", "1 s", "10 s"];

pub(crate) fn draw(cases: &[Case]) -> String {
    // The largest that every peer ran.
    let size = cases.iter().map(|case| case.size).filter(|size| *size <= LARGE).max().unwrap_or(0);
    let is_drawn = |case: &&Case| {
        let Scenario { words, who, is_changed } = case.scenario;
        case.size == size && words != Words::Typo && who != Who::Scattered && !is_changed
    };
    let (mut bars, mut y) = (String::new(), 40);
    for case in cases.iter().filter(is_drawn) {
        y += ROW + 6;
        bars +=
            &format!("<text x=\"12\" y=\"{y}\" font-weight=\"bold\">{}</text>\n", case.scenario);
        for (engine, colour, seconds) in [
            ("capability, ranking", "#0b62a4", case.ranking.quantile(0.5)),
            ("capability, whole search", "#5aa0d8", case.whole_search.quantile(0.5)),
            ("tantivy", "#999", case.tantivy(0.5)),
            ("SQLite FTS5", "#999", case.fts5.quantile(0.5)),
            ("OpenWork's scorer", "#999", case.openwork.quantile(0.5)),
        ] {
            y += ROW;
            let (width, top) = ((seconds * 1e6).log10().max(0.0) * DECADE, y - 11);
            let value = if seconds < 1e-3 {
                format!("{:.0} µs", seconds * 1e6)
            } else {
                format!("{:.1} ms", seconds * 1e3)
            };
            bars += &format!(
                "<text x=\"28\" y=\"{y}\">{engine}</text>\
                 <rect x=\"{LEFT}\" y=\"{top}\" width=\"{width:.0}\" height=\"13\" fill=\"{colour}\"/>\
                 <text x=\"{:.0}\" y=\"{y}\">{value}</text>\n",
                LEFT + width + 6.0
            );
        }
    }
    let (bottom, height) = (y + 12, y + 40);
    let grid = (0..).zip(TICKS).map(|(decade, tick)| {
        let x = LEFT + f64::from(decade) * DECADE;
        format!(
            "<path d=\"M{x} 52V{bottom}\" stroke=\"#e4e4e4\"/>\
             <text x=\"{x}\" y=\"{}\" text-anchor=\"middle\" fill=\"#666\">{tick}</text>\n",
            bottom + 16
        )
    });
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 800 {height}\" width=\"800\" font-family=\"sans-serif\" font-size=\"13\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n\
         <text x=\"12\" y=\"28\" font-size=\"16\">Median time of a query over {size} capabilities (logarithmic scale)</text>\n\
         {}{bars}</svg>\n",
        grid.collect::<String>()
    )
}
