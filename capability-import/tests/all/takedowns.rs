//! Random edits, renames and moves at a source, between imports, archives and purges.

use capability_import::{Importer, Upload};
use capability_rail::{Digest, Export, Library, Object, Paging, Purge, Rail, SearchType};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

const SKILLS: usize = 4;

/// Numbers pick a skill, or a plugin, modulo how many there are.
#[derive(Debug, Clone)]
enum Step {
    Sync,
    Edit(usize),
    Describe(usize),
    RenameFolder(usize),
    RenameFolderAndTitle(usize),
    Move(usize),
    RenamePlugin(usize),
    Archive(usize),
    ArchivePlugin(usize),
    Purge(usize),
    PurgeFile(usize),
}

fn step() -> impl Strategy<Value = Step> {
    let n = || 0..SKILLS;
    prop_oneof![
        8 => Just(Step::Sync),
        2 => n().prop_map(Step::Edit),
        2 => n().prop_map(Step::Describe),
        2 => n().prop_map(Step::RenameFolder),
        2 => n().prop_map(Step::RenameFolderAndTitle),
        2 => n().prop_map(Step::Move),
        1 => n().prop_map(Step::RenamePlugin),
        2 => n().prop_map(Step::Archive),
        1 => n().prop_map(Step::ArchivePlugin),
        2 => n().prop_map(Step::Purge),
        1 => n().prop_map(Step::PurgeFile),
    ]
}

struct Skill {
    plugin: usize,
    folder: String,
    title: String,
    description: String,
    /// Added to its text and to its file.
    edits: String,
}

struct Source {
    plugins: [String; 2],
    skills: Vec<Skill>,
}

/// In every version of the skill, whatever it is called.
fn text_mark(skill: usize) -> String {
    format!("textmark{skill}")
}

fn file_mark(skill: usize) -> String {
    format!("filemark{skill}")
}

impl Source {
    fn new() -> Self {
        let skill = |n| {
            let name = format!("skill-{n}");
            let description = format!("Does job {n}");
            Skill {
                plugin: n % 2,
                folder: name.clone(),
                title: name,
                description,
                edits: String::new(),
            }
        };
        Self { plugins: ["left".into(), "right".into()], skills: (0..SKILLS).map(skill).collect() }
    }

    async fn import(&self, org: &Org) {
        let mut files = Upload::default();
        for name in &self.plugins {
            files.insert(
                format!("{name}/.claude-plugin/plugin.json"),
                format!(r#"{{"name": "{name}"}}"#),
            );
        }
        for (n, Skill { plugin, folder, title, description, edits }) in
            self.skills.iter().enumerate()
        {
            let folder = format!("{}/skills/{folder}", self.plugins[*plugin]);
            let steps: String = (0..40).map(|step| format!("step{n}x{step} ")).collect();
            let text = format!(
                "---\nname: {title}\ndescription: {description}\n---\n{} {steps}{edits}",
                text_mark(n)
            );
            files.insert(format!("{folder}/SKILL.md"), text);
            files.insert(format!("{folder}/notes.txt"), format!("{}{edits}", file_mark(n)));
        }
        let importer = Importer::default().with_files(true);
        org.import(&importer.read_tree("upload:test", "test", &files).unwrap()).await;
    }
}

/// Each object that is served, with its text and its file.
async fn served(org: &Org) -> Vec<(Object, String)> {
    let (rail, view) = (Rail::new(org.0.clone()), org.0.view(&admin()).await.unwrap());
    let mut all = Vec::new();
    for found in rail.list(&view, SearchType::All, &Paging::all()).await.unwrap().items {
        let request = capability_rail::ExecuteRequest::new(&found.name);
        let text = org.execute(request.clone()).await["content"].take();
        let file = org.execute(request.file("notes.txt")).await["content"].take();
        all.push((org.object(&found.name).await, format!("{text} {file}")));
    }
    all
}

async fn assert_not_stored(library: &Library, purged: &[Digest]) {
    let org = admin().org().clone();
    assert!(library.store().blobs(&org, purged).await.unwrap().iter().all(Option::is_none));
    let export: Export = library.export(&admin()).await.unwrap();
    let export = serde_json::to_value(export).unwrap();
    assert!(purged.iter().all(|digest| export["blobs"].get(digest.to_string()).is_none()));
}

async fn run(steps: Vec<Step>) {
    let (org, mut source) = (Org::new(), Source::new());
    source.import(&org).await;
    let (mut forbidden, mut purged) = (Vec::new(), Vec::new());
    for (at, step) in steps.into_iter().enumerate() {
        let now = served(&org).await;
        let serving = |n: usize| {
            now.iter().find(|(_, text)| text.contains(&text_mark(n))).map(|(object, _)| object)
        };
        match step {
            Step::Sync => source.import(&org).await,
            Step::Edit(n) => source.skills[n].edits += "\nmore",
            Step::Describe(n) => source.skills[n].description = format!("Described at {at}"),
            Step::RenameFolder(n) => source.skills[n].folder = format!("folder-{at}"),
            Step::RenameFolderAndTitle(n) => {
                source.skills[n].folder = format!("title-{at}");
                source.skills[n].title = format!("title-{at}");
            }
            Step::Move(n) => source.skills[n].plugin ^= 1,
            Step::RenamePlugin(n) => source.plugins[n % 2] = format!("plugin-{at}"),
            Step::Archive(n) => {
                let Some(object) = serving(n) else { continue };
                org.write(|tx| tx.archive(object.id())).await;
                forbidden.push(text_mark(n));
            }
            Step::ArchivePlugin(n) => {
                let Some(object) = serving(n) else { continue };
                org.write(|tx| tx.archive(object.plugin())).await;
                let is_inside =
                    |n: &usize| serving(*n).is_some_and(|other| other.plugin() == object.plugin());
                forbidden.extend((0..SKILLS).filter(is_inside).map(text_mark));
            }
            Step::Purge(n) | Step::PurgeFile(n) => {
                let Some(object) = serving(n) else { continue };
                let mut purge = Purge::new(object.id(), None);
                if matches!(step, Step::PurgeFile(_)) {
                    purge = purge.file("notes.txt");
                } else {
                    forbidden.push(text_mark(n));
                }
                forbidden.push(file_mark(n));
                purged.extend(org.0.purge(&admin(), &purge).await.unwrap().banned);
            }
        }
        let now = served(&org).await;
        for (object, text) in &now {
            assert!(
                forbidden.iter().all(|mark| !text.contains(mark)),
                "{} is served after step {at}",
                object.path()
            );
        }
        assert_not_stored(&org.0, &purged).await;
        if forbidden.is_empty() {
            assert_eq!(now.len(), SKILLS, "a skill was lost or doubled at step {at}");
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 128, max_shrink_iters: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn nothing_taken_down_is_served_and_nothing_purged_is_stored(steps in prop::collection::vec(step(), 5..30)) {
        tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(run(steps));
    }
}
