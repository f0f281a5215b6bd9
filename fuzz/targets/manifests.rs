//! Any manifests and entry files are read or reported, the same way each time.

#![no_main]

use capability_import::{Importer, Upload};

/// The input is files with a NUL between them, each its path, a line break and its bytes.
fn upload(input: &[u8]) -> Upload {
    let files = input.split(|byte| *byte == 0).filter_map(|file| {
        let (path, rest) = file.split_at(file.iter().position(|byte| *byte == b'\n')?);
        Some((str::from_utf8(path).ok()?, &rest[1..]))
    });
    files.collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let upload = upload(input);
    let importer = Importer::default().with_files(input.len().is_multiple_of(2));
    let read = || importer.read_tree("fuzz", "fuzz", &upload).map(|it| it.diagnostics).ok();
    assert_eq!(read(), read());
});
