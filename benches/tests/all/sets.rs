//! Reading labelled sets as people save them.

use std::fs;

use capability_benches::quality::LabelledSet;

fn read(qrels: &str) -> anyhow::Result<LabelledSet> {
    let folder = tempfile::tempdir()?;
    let corpus = "\u{feff}{\"_id\":\"é\",\"title\":\"t\",\"text\":\"d\"}\r\n\r\n";
    fs::write(folder.path().join("corpus.jsonl"), corpus)?;
    let queries = "{\"_id\":\"q\",\"text\":\"t\"}\n{\"_id\":\"unlabelled\",\"text\":\"u\"}";
    fs::write(folder.path().join("queries.jsonl"), queries)?;
    fs::write(folder.path().join("qrels.tsv"), qrels)?;
    Ok(LabelledSet::read_all(folder.path())?.remove(0))
}

#[test]
fn marks_line_ends_and_the_header_do_not_matter() {
    for qrels in
        ["q\té\t2", "\u{feff}query-id\tcorpus-id\tscore\r\n\r\nq\té\t2\r\nunlabelled\té\t0"]
    {
        let set = read(qrels).unwrap();
        assert_eq!((set.rows.len(), set.queries.len(), set.queries[0].gains[&0]), (1, 1, 2.0));
    }
}

#[test]
fn a_wrong_label_names_its_line() {
    for (qrels, cause) in
        [("q\té\t1\nq\tx\t1", "line 2: no document"), ("q é 1", "with tabs"), ("", "no query")]
    {
        let said = format!("{:#}", read(qrels).unwrap_err());
        assert!(said.contains(cause), "{said}");
    }
}
