//! A hundred organizations, each with ten members and the same catalog.

use anyhow::Result;
use capability_auth::ApiToken;
use capability_benches::{Row, Texts, publish};
use capability_rail::{Caller, Error, Library, Member, Object, Role, Subject};
use fastrand::Rng;

const ORGANIZATIONS: usize = 100;
const MEMBERS: usize = 10;
const SKILLS: usize = 200;
const PLUGIN_SIZE: usize = 10;

pub(crate) struct Tenants {
    pub(crate) rows: Vec<Row>,
    pub(crate) all: Vec<Tenant>,
    library: Library,
}

pub(crate) struct Tenant {
    admin: Caller,
    pub(crate) tokens: Vec<String>,
    /// In the order of the rows.
    pub(crate) objects: Vec<Object>,
}

impl Tenants {
    pub(crate) async fn create(library: Library, texts: &Texts) -> Result<Self> {
        let (rows, mut all) = (texts.rows(SKILLS, 1), Vec::new());
        for number in 0..ORGANIZATIONS {
            let admin = Caller::operator(format!("org-{number}"));
            let objects = library.write(&admin, |tx| {
                (0..MEMBERS).try_for_each(|it| tx.put_member(Member::new(it.to_string())))?;
                let mut objects = Vec::new();
                for rows in rows.chunks(PLUGIN_SIZE) {
                    let plugin = tx.add_plugin(&format!("p{}", objects.len()), "")?;
                    tx.grant(Subject::Org, &plugin, Role::Viewer)?;
                    for row in rows {
                        objects.push(publish(tx, &plugin, objects.len(), row)?);
                    }
                }
                Ok(objects)
            });
            let (objects, mut tokens) = (objects.await?, Vec::new());
            for member in 0..MEMBERS {
                tokens.push(
                    ApiToken::create(&library, &admin, member.to_string()).await?.secret().into(),
                );
            }
            all.push(Tenant { admin, tokens, objects });
        }
        Ok(Self { rows, all, library })
    }

    /// Publishes a new version, or gives or takes a grant, as another replica would.
    pub(crate) async fn write(&self, tenant: &Tenant, dice: &mut Rng) -> Result<(), Error> {
        let number = dice.usize(..SKILLS);
        let (plugin, mut row) = (tenant.objects[number].plugin(), self.rows[number].clone());
        row.body += &format!("\nEdition {}", dice.u32(..));
        let (who, publishes) = (Subject::member(dice.usize(..MEMBERS).to_string()), dice.bool());
        let writing = self.library.write(&tenant.admin, |tx| match publishes {
            true => publish(tx, plugin, number, &row).map(drop),
            false => {
                tx.revoke(&who, plugin).or_else(|_| tx.grant(who.clone(), plugin, Role::Editor))
            }
        });
        writing.await
    }
}
