//! The binary with a database and a folder of its own.

mod server;

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;
use tokio::sync::RwLock;

pub(crate) use self::server::Server;

pub(crate) const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/marketplace");

/// Held for writing by the test that stops PostgreSQL, and for reading by those that use it.
pub(crate) static POSTGRES: RwLock<()> = RwLock::const_new(());

pub(crate) struct Installation {
    pub(crate) db: String,
    folder: TempDir,
}

impl Installation {
    pub(crate) fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { db: folder.path().join("capability.db").to_str().unwrap().into(), folder }
    }

    /// In a new database on the server in `DATABASE_URL`.
    pub(crate) async fn postgres() -> Self {
        let url = std::env::var("DATABASE_URL").expect("this needs PostgreSQL: run scripts/test");
        let name = format!("capability_test_{}", fastrand::u64(..));
        run_sql(&url, &format!("CREATE DATABASE {name}")).await;
        let mut url: url::Url = url.parse().unwrap();
        url.set_path(&name);
        Self { db: url.into(), ..Self::sqlite() }
    }

    pub(crate) async fn both() -> [Self; 2] {
        [Self::sqlite(), Self::postgres().await]
    }

    /// The sample marketplace, as `sample`, granted to ada's team. Bob is granted nothing.
    pub(crate) fn with_sample(self) -> Self {
        self.json(&["import", SAMPLE, "--marketplace", "sample"]);
        for line in [
            "member add ada",
            "member add bob",
            "team add writers ada",
            "grant team:writers marketplace:sample",
        ] {
            self.run(line);
        }
        self
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap_or(Path::new("."))).unwrap();
        std::fs::write(path, text).unwrap();
    }

    pub(crate) fn write_skill(&self, folder: &str, name: &str, body: &str) {
        let text = format!("---\nname: {name}\ndescription: About {name}\n---\n{body}");
        self.write(&format!("{folder}/{name}/SKILL.md"), &text);
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(binary());
        command.args(args).current_dir(self.folder.path()).stdin(Stdio::null());
        command.env_clear().env("CAPABILITY_DB", &self.db);
        command
    }

    pub(crate) fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&succeeded(self.command(args).arg("--json").output().unwrap()))
            .unwrap()
    }

    /// Runs a line of plain words with `--json`.
    pub(crate) fn run(&self, line: &str) -> Value {
        self.json(&words(line))
    }

    pub(crate) fn text(&self, line: &str) -> String {
        succeeded(self.command(&words(line)).output().unwrap())
    }

    /// The exit status and standard error of a command that fails.
    pub(crate) fn refusal(&self, args: &[&str]) -> (i32, String) {
        let output = self.command(args).output().unwrap();
        assert!(!output.status.success(), "{args:?} succeeded");
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    /// The exit status of a command whose standard output nobody reads.
    pub(crate) fn status_unread(&self, line: &str) -> Option<i32> {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        self.command(&words(line)).stdout(writer).output().unwrap().status.code()
    }

    /// The name of the capability with this title.
    pub(crate) fn name_of(&self, title: &str) -> String {
        self.json(&["search", title, "--type=marketplace"])["matches"][0]["name"]
            .as_str()
            .unwrap()
            .into()
    }

    pub(crate) fn token(&self, member: &str) -> String {
        self.json(&["token", "create", member])["token"].as_str().unwrap().into()
    }

    pub(crate) fn count(&self, line: &str) -> usize {
        self.run(line).as_array().unwrap().len()
    }
}

/// `CAPABILITY_BIN` names another build, to see how a test fares on it.
pub(crate) fn binary() -> PathBuf {
    std::env::var_os("CAPABILITY_BIN").unwrap_or(env!("CARGO_BIN_EXE_capability").into()).into()
}

pub(crate) async fn run_sql(url: &str, sql: &str) {
    let mut connection = PgConnection::connect(url).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await.unwrap();
}

pub(crate) fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
