//! The SQLite file itself: its mode, reading it without the right to write, and replacing it.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Output};

use crate::support::*;

const NOBODY: u32 = 65534;

fn set_mode(path: impl AsRef<Path>, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_new_database_and_its_side_files_are_private() {
    let it = Installation::sqlite();
    let create = "umask 022; exec \"$0\" member add ada";
    let status =
        Command::new("sh").args(["-c", create]).arg(binary()).env("CAPABILITY_DB", &it.db).output();
    assert!(status.unwrap().status.success());
    let _server = Server::start(&it);
    for suffix in ["", "-wal", "-shm"] {
        assert_eq!(fs::metadata(format!("{}{suffix}", it.db)).unwrap().mode() & 0o777, 0o600);
    }
}

/// Runs the binary as a user whom file modes bind, which root is not.
struct Unprivileged(tempfile::TempDir);

impl Unprivileged {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        set_mode(folder.path(), 0o755);
        // By another process, so that no child of this one inherits the file while it is written.
        assert!(
            Command::new("cp")
                .arg(binary())
                .arg(folder.path().join("capability"))
                .status()
                .unwrap()
                .success()
        );
        Self(folder)
    }

    fn run(&self, db: &Path, line: &str) -> Output {
        let mut command = Command::new(self.0.path().join("capability"));
        command.args(words(line)).env_clear().env("CAPABILITY_DB", db).current_dir(self.0.path());
        if self.0.path().metadata().unwrap().uid() == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.output().unwrap()
    }
}

#[test]
fn a_database_that_may_only_be_read_is_read_whole_and_left_alone() {
    let it = Installation::sqlite().with_sample();
    let server = Server::start(&it);
    // While the server runs, this commit stays in the write-ahead log.
    it.run("member add carol");
    let reads = ["list", "export", "search proofread", "member list", "history"];
    let expected = reads.map(|line| it.text(line));
    let user = Unprivileged::new();

    let check = |suffixes: &[&str], file_mode: u32, folder_mode: u32| {
        let folder = tempfile::tempdir().unwrap();
        let db = folder.path().join("é #1?.db");
        for suffix in suffixes {
            let copy = format!("{}{suffix}", db.display());
            fs::copy(format!("{}{suffix}", it.db), &copy).unwrap();
            set_mode(copy, file_mode);
        }
        set_mode(folder.path(), folder_mode);
        for (line, expected) in reads.iter().zip(&expected) {
            let output = user.run(&db, line);
            let error = String::from_utf8_lossy(&output.stderr);
            assert_eq!(
                &String::from_utf8_lossy(&output.stdout),
                expected,
                "{suffixes:?} {line}: {error}"
            );
        }
        let refusal = user.run(&db, "member add dan");
        assert!(String::from_utf8_lossy(&refusal.stderr).contains("cannot be opened for writing"));
        assert_eq!(folder.path().read_dir().unwrap().count(), suffixes.len());
        set_mode(folder.path(), 0o700);
    };
    check(&["", "-wal", "-shm"], 0o444, 0o555);
    check(&["", "-wal"], 0o444, 0o777);
    drop(server);
    it.run("list");
    assert!(!it.path("capability.db-wal").exists(), "the last to leave empties the log");
    for (file_mode, folder_mode) in [(0o444, 0o777), (0o444, 0o555), (0o666, 0o555)] {
        check(&[""], file_mode, folder_mode);
    }
}

#[tokio::test]
async fn a_server_follows_a_file_that_is_moved_into_place() {
    let it = Installation::sqlite().with_sample();
    let token = it.token("ada");
    fs::copy(&it.db, it.path("copy.db")).unwrap();
    let server = Server::start(&it);
    // It is in the old file's log, which must not reach the new file.
    it.run("member add carol");
    assert!(server.finds(&token, "proofread").await);

    fs::rename(it.path("copy.db"), &it.db).unwrap();
    it.run("revoke team:writers marketplace:sample");
    assert!(!server.finds(&token, "proofread").await);
    assert_eq!(it.count("member list"), 2);
    it.run("grant team:writers marketplace:sample");
    assert!(server.finds(&token, "proofread").await);
}

#[tokio::test]
async fn a_server_refuses_while_its_file_is_gone_and_follows_a_restore() {
    let it = Installation::sqlite().with_sample();
    let server = Server::start(&it);
    let old_token = it.token("ada");
    it.run("export backup.json");
    assert!(server.finds(&old_token, "proofread").await);

    fs::remove_file(&it.db).unwrap();
    assert_eq!(server.search(&old_token, "proofread").await["error"], "store_unavailable");
    it.run("restore backup.json");
    assert_eq!(server.search(&old_token, "proofread").await["status"], 401);
    assert!(server.finds(&it.token("ada"), "proofread").await);
}
