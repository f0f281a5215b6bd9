//! An import that is killed leaves all of itself or nothing.

use std::process::Stdio;
use std::time::Instant;

use crate::support::*;

const SKILLS: usize = 150;

fn kill_fifty_imports(it: &Installation) {
    for n in 0..SKILLS {
        it.write_skill("source", &format!("skill-{n}"), &format!("Step {n}. ").repeat(100));
    }
    it.run("member add first");
    let started = Instant::now();
    it.run("import source --org timed");
    let (whole, mut points, mut outcomes) =
        (started.elapsed(), fastrand::Rng::with_seed(1), Vec::new());
    for attempt in 0..50 {
        let org = format!("--org=try-{attempt}");
        let mut import = it
            .command(&["import", "source", &org])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(whole.mul_f64(points.f64() * 1.2));
        import.kill().unwrap();
        import.wait().unwrap();

        // An export reads every text, so it fails if one is missing.
        let exists =
            it.run("org list").as_array().unwrap().contains(&format!("try-{attempt}").into());
        let count = if exists { it.count(&format!("list {org}")) } else { 0 };
        assert!(
            !exists || (count == SKILLS && it.run(&format!("export {org}")).is_object()),
            "{count}"
        );
        outcomes.push(count);
    }
    let cut = outcomes.iter().position(|count| *count == 0).expect("no import was cut short");
    it.run(&format!("import source --org=try-{cut}"));
    assert_eq!(it.count(&format!("list --org=try-{cut}")), SKILLS);
}

#[test]
fn on_sqlite() {
    kill_fifty_imports(&Installation::sqlite());
}

#[tokio::test]
async fn on_postgres() {
    let _postgres = POSTGRES.read().await;
    kill_fifty_imports(&Installation::postgres().await);
}
