//! What a newcomer writes first compiles, and does what it looks like.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use capability_rail::store::{MemoryStore, Store};
use capability_rail::{Caller, Error, Library, Rail, Role, Subject, Target, TeamId};

#[tokio::test]
async fn teams_names_and_queries_are_strings_of_any_kind() {
    let (org, name, teams) =
        (String::from("acme"), String::from("ada"), vec![String::from("docs")]);
    let expected = Caller::asserted("acme", "ada", ["docs"], false);
    assert_eq!(Caller::asserted(&org, &name, &teams, false), expected);
    assert_eq!(Caller::asserted(&org, &name, teams.iter().map(TeamId::from), false), expected);
    assert_eq!(Caller::asserted(&org, &name, HashSet::from(["docs"]), false), expected);
    assert_eq!(Caller::asserted(org, name, teams, false), expected);

    let (rail, text) =
        (Rail::new(Library::builder(MemoryStore::new()).build()), String::from("anything"));
    assert!(rail.search(&expected, &text).await.unwrap().matches.is_empty());
    assert!(rail.search(&expected, text.clone()).await.unwrap().matches.is_empty());
    assert_eq!(rail.execute(&expected, &text).await, rail.execute(&expected, text.clone()).await);
}

#[tokio::test]
async fn a_write_moves_what_it_needs_and_fails_with_the_hosts_own_error() {
    #[derive(Debug, thiserror::Error)]
    enum AppError {
        #[error("no seats are left")]
        NoSeats,
        #[error(transparent)]
        Library(#[from] Error),
    }
    let store: Arc<dyn Store> = Arc::new(MemoryStore::new());
    let (library, admin) = (Library::new(store), Caller::operator("acme"));
    let plugin = library.write(&admin, |tx| tx.add_plugin("writing", "")).await.unwrap();
    let (subject, target) = (Subject::member("ada"), Target::from(&plugin));
    library.write(&admin, |tx| tx.grant(subject, target, Role::Viewer)).await.unwrap();

    let refused = library.try_write(&admin, |tx| {
        tx.add_team("late")?;
        Err::<(), _>(AppError::NoSeats)
    });
    assert!(matches!(refused.await, Err(AppError::NoSeats)));
    assert_eq!(library.view(&admin).await.unwrap().revision(), 2);
}

#[tokio::test]
async fn an_observer_is_a_bare_closure_or_an_async_one() {
    let (sender, mut seen) = tokio::sync::mpsc::unbounded_channel();
    let other = sender.clone();
    let rail = Rail::builder(Library::new(MemoryStore::new()))
        .on_activity(move |activity| sender.send(activity.request_id).unwrap())
        .on_activity(async move |activity| {
            tokio::task::yield_now().await;
            other.send(activity.outcome.as_str().to_owned()).unwrap();
        })
        .build();
    rail.search(&Caller::operator("acme").with_request_id("r-1"), "anything").await.unwrap();
    assert!(rail.shutdown(Duration::from_secs(60)).await);
    assert_eq!([seen.try_recv().unwrap(), seen.try_recv().unwrap()], ["r-1", "ok"]);
}
