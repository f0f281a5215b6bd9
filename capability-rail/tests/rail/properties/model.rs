//! Names and the cascade, beside slow and obvious models of them.

use capability_rail::{Name, Object, Paging, Principal, Reader, Role, Subject, Target};
use proptest::prelude::*;

use super::world::{MEMBERS, World, caller, steps, targets};
use super::{block_on, seeded};
use crate::support::admin;

/// Tries every grant in the organization.
fn role(all: Reader<'_>, who: &Principal, target: &Target) -> Option<Role> {
    let holds = |subject: &Subject| match subject {
        Subject::Team(team) => who.teams.contains(team),
        Subject::Member(member) => who.member.as_ref() == Some(member),
        other => *other == Subject::Org,
    };
    let grants = all.grants(&Paging::all()).items.into_iter();
    let granted = grants
        .filter(|it| holds(&it.subject) && covers(all, &it.target, target))
        .map(|it| it.role)
        .max();
    let lends = |server: &Object| {
        server.binding().map(Target::from).as_ref() == Some(target)
            && is_active(all, server)
            && role(all, who, &(server.id()).into()).is_some()
    };
    granted.or_else(|| {
        all.objects(None, &Paging::all()).items.iter().any(lends).then_some(Role::Viewer)
    })
}

fn covers(all: Reader<'_>, granted: &Target, target: &Target) -> bool {
    let whole = Paging::all();
    match (granted, target) {
        (Target::Marketplace(id), _)
            if all.marketplaces(&whole).items.iter().any(|it| it.id == *id && it.archived) =>
        {
            false
        }
        _ if granted == target => true,
        (_, Target::Object(id)) => covers(all, granted, &(all.object(id).unwrap().plugin()).into()),
        (Target::Marketplace(marketplace), Target::Plugin(id)) => all
            .plugins(&whole)
            .items
            .iter()
            .any(|it| it.id == *id && it.marketplaces.contains(marketplace)),
        _ => false,
    }
}

fn is_active(all: Reader<'_>, object: &Object) -> bool {
    let marketplaces = all.marketplaces(&Paging::all()).items;
    let plugins = all.plugins(&Paging::all()).items;
    let plugin = plugins.iter().find(|it| it.id == *object.plugin()).unwrap();
    let is_housed =
        marketplaces.iter().any(|it| !it.archived && plugin.marketplaces.contains(&it.id));
    !object.is_archived() && !plugin.archived && (is_housed || plugin.marketplaces.is_empty())
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn names_round_trip(a in "[A-Za-z0-9_-]{1,40}", b in "[A-Za-z0-9_-]{1,40}", free in ".+") {
        let names = [
            Name::Object(a.parse().unwrap(), b.parse().unwrap()),
            Name::Tool(a.parse().unwrap(), free.clone()),
            Name::HostSkill(free.clone()),
            Name::Operation(b),
        ];
        for name in names {
            prop_assert_eq!(name.to_string().parse(), Ok(name));
        }
        for text in [free.clone(), format!("plugin:{free}"), format!("mcp:{a}:{free}")] {
            prop_assert!(text.parse::<Name>().ok().is_none_or(|name| name.to_string() == text));
        }
    }

    #[test]
    fn the_cascade_agrees_with_trying_every_grant(steps in steps()) {
        block_on(async {
            let world = World::after(&steps).await;
            let all = world.view(&admin()).await;
            for member in MEMBERS {
                let view = world.view(&caller(member)).await;
                let (catalog, who) = (view.catalog(), view.principal());
                for target in targets(all.read()) {
                    let access = catalog.access(who, &target);
                    assert_eq!(access.as_ref().map(|it| it.role), role(all.read(), who, &target), "{member} {target}");
                    if let Some(access) = access {
                        let reason = access.grant.unwrap();
                        assert!(all.read().grants(&Paging::all()).items.contains(&reason));
                        assert!(covers(all.read(), &reason.target, &access.via.as_ref().map_or(target, Target::from)));
                    }
                }
                let mut expected = world.objects().await;
                expected.retain(|it| is_active(all.read(), it) && role(all.read(), who, &(it.id()).into()).is_some());
                assert_eq!(catalog.visible_objects(who), expected.iter().collect::<Vec<_>>());
            }
        });
    }
}
