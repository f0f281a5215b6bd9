//! Starting `serve`, its audit log, and output that nobody reads.

use std::process::Command;

use serde_json::Value;

use crate::support::*;

const SERVE: &str = "serve --json --listen=127.0.0.1:0";

fn lines(it: &Installation, file: &str) -> usize {
    let text = std::fs::read_to_string(it.path(file)).unwrap();
    text.lines().filter(|line| serde_json::from_str::<Value>(line).is_ok()).count()
}

#[test]
fn stdio_asks_whose_agent_it_serves_unless_all_members_are_admins() {
    let it = Installation::sqlite();
    let asks = |line| {
        let output = it.command(&words(line)).output().unwrap();
        String::from_utf8_lossy(&output.stderr).contains("--as MEMBER")
    };
    it.run("member add root --admin");
    assert!(!asks("serve --stdio"));
    it.run("member add ada");
    assert!(asks("serve --stdio") && !asks("serve --stdio --as ada"));
}

#[test]
fn unread_output_leaves_the_true_status() {
    let it = Installation::sqlite();
    it.write_skill("source", "alpha", "");
    it.run("import source");
    assert_eq!(it.status_unread("member add ada"), Some(0));
    std::fs::remove_dir_all(it.path("source")).unwrap();
    for line in ["sync", "export", "token create ada", SERVE] {
        assert_eq!(it.status_unread(line), Some(1), "{line}");
    }
    assert_eq!(it.count("token list"), 0);
}

#[tokio::test]
async fn the_start_after_a_failed_first_one_prints_the_token_once() {
    let it = Installation::sqlite();
    it.status_unread(SERVE);
    it.status_unread(SERVE);
    let token = Server::start(&it).token.clone().unwrap();
    let later = Server::start(&it);
    assert_eq!((&later.token, it.count("token list")), (&None, 1));
    assert!(later.search(&token, "anything").await["matches"].is_array());
}

#[test]
fn no_token_is_made_for_an_organization_that_was_set_up_by_hand() {
    for lines in [
        &["member add ada"][..],
        &["token create admin"],
        &["member remove admin"],
        &["member remove admin", "member add admin --admin"],
    ] {
        let it = Installation::sqlite();
        it.status_unread(SERVE);
        lines.iter().for_each(|line| drop(it.run(line)));
        assert_eq!(Server::start(&it).token, None, "{lines:?}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn the_audit_log_follows_a_rename_and_outlives_a_hangup() {
    let it = Installation::sqlite();
    it.write("audit.log", "{\"torn");
    let server = Server::spawn(it.command(&words(&format!("{SERVE} --audit-log audit.log"))));
    let token = server.token.as_ref().unwrap();
    server.search(token, "one").await;
    std::fs::rename(it.path("audit.log"), it.path("audit.1")).unwrap();
    server.search(token, "two").await;
    server.hang_up();
    server.search(token, "three").await;
    assert_eq!((lines(&it, "audit.1"), lines(&it, "audit.log")), (1, 2));
}

#[cfg(unix)]
#[tokio::test]
async fn a_line_that_does_not_fit_is_counted_and_leaves_no_part() {
    const BLOCKS: usize = 8192;
    let it = Installation::sqlite();
    let almost_full = "\n".repeat(BLOCKS * 512 - 20);
    it.write("audit.log", &almost_full);
    let script =
        format!("trap '' XFSZ; ulimit -f {BLOCKS}; exec \"$0\" {SERVE} --audit-log audit.log");
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &script]).arg(binary()).current_dir(it.path(""));
    command.env_clear().env("POSIXLY_CORRECT", "1");
    let server = Server::spawn(command);
    let token = server.token.as_ref().unwrap();
    server.search(token, "one").await;
    assert_eq!(it.path("audit.log").metadata().unwrap().len(), almost_full.len() as u64);
    assert!(server.metrics().await.contains("capability_audit_lines_lost_total 1"));

    it.write("audit.log", "");
    server.search(token, "two").await;
    assert_eq!(lines(&it, "audit.log"), 1);
}
