//! A peer that is set up wrongly would flatter us.

use capability_benches::peers::bm25f::Bm25f;
use capability_benches::peers::fts5::Fts5;
use capability_benches::peers::openwork;
use capability_benches::peers::tantivy::{Fields, TantivyWriter};
use capability_benches::quality::LabelledSet;

#[test]
fn every_peer_finds_the_obvious_and_obeys_the_filter() {
    let rows = LabelledSet::read_all(&LabelledSet::own_folder()).unwrap().remove(0).rows;
    let wanted = rows.iter().position(|row| row.title == "book_room").unwrap();
    let granted = |row| row != wanted;
    let mut writer = TantivyWriter::new(true).unwrap();
    for (number, row) in rows.iter().enumerate() {
        writer.add(row, if granted(number) { 0b10 << (number % 2) } else { 1 }).unwrap();
    }
    let mut tantivy = writer.finish().unwrap();
    tantivy.prepare(0b110);
    let fts5 = Fts5::build(&rows, granted).unwrap();
    let query = "reserve the \"meeting\" room";
    assert_eq!(Bm25f::build(&rows).search(query, 2)[0], wanted);
    for filtered in [false, true] {
        let filter = filtered.then_some(0b110);
        let scanned = openwork::search(&rows, |row| !filtered || granted(row), query, 2);
        let mut results = vec![scanned, fts5.search(query, filtered, 2).unwrap()];
        for method in tantivy.methods() {
            results.push(tantivy.search(query, filter, method, 2).unwrap());
            results.push(tantivy.search_with_typos("resevr rooom", filter, method, 2).unwrap());
        }
        for found in results {
            assert_eq!(found.first() == Some(&wanted), !filtered);
            assert_eq!(found.contains(&wanted), !filtered);
        }
    }
    let [separate, fused] = [Fields::Separate, Fields::Fused].map(|it| tantivy.bytes(it).unwrap());
    assert!(0 < fused && fused < separate, "{fused} against {separate}");
}
