//! No writes by members let them reach beyond what they were granted.

use capability_rail::{Paging, Role, Target};
use proptest::prelude::*;

use super::world::{MEMBERS, Step, World, caller, step, steps, targets};
use super::{block_on, seeded};
use crate::support::admin;

fn attempts() -> impl Strategy<Value = Vec<(usize, Step)>> {
    let brazen = prop_oneof![
        (0..3usize).prop_map(|member| Step::Promote { member }),
        (0..3usize).prop_map(|member| Step::Token { member }),
    ];
    prop::collection::vec((0..3usize, prop_oneof![9 => step(), 1 => brazen]), 20..60)
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_write_reaches_only_what_its_author_holds(steps in steps(), attempts in attempts()) {
        block_on(async {
            let world = World::after(&steps).await;
            for (author, step) in &attempts {
                let (author, mut before) = (*author, Vec::new());
                for member in MEMBERS {
                    before.push(world.view(&caller(member)).await);
                }
                let (objects, was) = (world.objects().await, world.view(&admin()).await);
                let accepted = world.attempt(&caller(MEMBERS[author]), step).await;
                let all = world.view(&admin()).await;
                if !matches!(step, Step::Publish { .. } | Step::Grant { .. } | Step::Revoke { .. }) {
                    assert!(!accepted, "{step:?} is for admins");
                }
                if all.revision() == was.revision() {
                    continue;
                }

                // A new object counts as its plugin did.
                let known = |target: &Target| match target {
                    Target::Object(id) if was.catalog().object(id).is_none() => (all.read().object(id).unwrap().plugin()).into(),
                    _ => target.clone(),
                };
                for object in world.objects().await.iter().filter(|it| !objects.contains(it)) {
                    assert!(before[author].read().role(&known(&(object.id()).into())) >= Some(Role::Editor));
                    let earlier = was.catalog().object(object.id()).filter(|it| it.url() == object.url());
                    assert_eq!(object.binding(), earlier.and_then(|it| it.binding()));
                }
                let [old, new] = [&was, &all].map(|view| view.read().grants(&Paging::all()).items);
                for grant in old.iter().chain(&new).filter(|it| old.contains(it) != new.contains(it)) {
                    assert_eq!(before[author].read().role(&grant.target), Some(Role::Manager));
                }
                for (at, member) in MEMBERS.into_iter().enumerate() {
                    let after = world.view(&caller(member)).await;
                    assert_eq!(after.principal(), before[at].principal());
                    for target in targets(all.read()) {
                        let ceiling = [at, author].map(|who| before[who].read().role(&known(&target))).into_iter().max();
                        assert!(after.read().role(&target) <= ceiling.flatten(), "{member} gained {target} by {step:?}");
                    }
                }
            }
        });
    }
}
