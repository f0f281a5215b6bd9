//! Bringing the people of a table into the directory.

use std::collections::{BTreeSet, HashMap};

use capability_core::{Catalog, Error, Member, MemberEdit, MemberId, TeamId, Transaction};

use super::person::{Person, filled};
use super::table::{Row, Table};

const PROBLEMS_NAMED: usize = 10;

/// Adds and updates everyone in the table, and returns who they are.
pub(super) fn merge(tx: &mut Transaction, table: &Table) -> Result<BTreeSet<MemberId>, Error> {
    tx.principal().require_admin()?;
    let before = tx.catalog().clone();
    let mut merge = Merge { tx, earlier: HashMap::new() };
    let mut problems = Vec::new();
    for row in &table.rows {
        let person = Person::read(&table.columns, &row.cells);
        if let Err(problem) = person.and_then(|person| merge.add_row(row.number, person)) {
            problems.push(format!("row {}: {problem}", row.number));
        }
        if problems.len() == PROBLEMS_NAMED {
            problems.push("the rows below were not checked".into());
            break;
        }
    }
    let room = PROBLEMS_NAMED.saturating_sub(problems.len());
    problems.extend(section_headings(table, &before, merge.tx.catalog()).take(room));
    if !problems.is_empty() {
        return Err(Error::invalid("file", problems.join("\n")));
    }
    Ok(merge.earlier.into_keys().collect())
}

/// The rows that may head a section, such as `Sales,,`. Each has only a new name, which is a team's,
/// or stands above someone's address and is not in lower case like a user name.
fn section_headings(
    table: &Table,
    before: &Catalog,
    after: &Catalog,
) -> impl Iterator<Item = String> {
    let has_address = |row: &Row| row.cells.iter().any(|cell| cell.contains('@'));
    table.rows.iter().enumerate().filter_map(move |(index, row)| {
        let written = row.cells.iter().filter(|cell| !cell.trim().is_empty()).count();
        if written > 1 || table.columns.width() == 1 || has_address(row) {
            return None;
        }
        let person = Person::read(&table.columns, &row.cells).ok()?;
        let name = &person.name;
        let is_above_address = table.rows.get(index + 1).is_some_and(has_address);
        let is_heading = find_team(after, name).is_some()
            || (is_above_address && !name.starts_with(char::is_lowercase));
        (is_heading && find_member(before, &person) == Ok(None)).then(|| {
            format!(
                "row {}: {name:?} reads as the heading of a section; delete the row, or for a person write - in another cell",
                row.number
            )
        })
    })
}

struct Merge<'a> {
    tx: &'a mut Transaction,
    /// The last row of each member so far, with all that their rows said.
    earlier: HashMap<MemberId, (usize, Person)>,
}

impl Merge<'_> {
    fn add_row(&mut self, number: usize, mut person: Person) -> Result<(), String> {
        let listed = find_member(self.tx.catalog(), &person)?;
        if let Some((row, earlier)) = listed.as_ref().and_then(|id| self.earlier.get(id)) {
            check_agreement(*row, earlier, &person)?;
            person.email = earlier.email.clone().or(person.email);
            person.admin = earlier.admin.or(person.admin);
        }
        let id = self.store(listed, &person).map_err(|error| error.to_string())?;
        self.earlier.insert(id, (number, person));
        Ok(())
    }

    fn store(&mut self, listed: Option<MemberId>, person: &Person) -> Result<MemberId, Error> {
        let teams = self.teams_of(person)?;
        let Some(id) = listed else {
            let mut member = Member::new(&person.name);
            member.email = person.email.clone();
            member.display_name = person.display_name.clone();
            member.admin = person.admin == Some(true);
            member.suspended = !person.is_in_use;
            member.teams = teams;
            self.tx.add_member(member)?;
            return Ok(MemberId::from(&person.name));
        };
        let catalog = self.tx.catalog();
        let is_new_address = |email: &String| catalog.member_with_email(email).is_none();
        let mut edit = MemberEdit::default();
        edit.email = person.email.clone().filter(is_new_address).map(Some);
        edit.display_name = person.display_name.clone().map(Some);
        edit.admin = person.admin;
        self.tx.edit_member(&id, &edit)?;
        for team in teams {
            self.tx.join_team(team, &id)?;
        }
        Ok(id)
    }

    /// The person's teams, spelled as the directory spells them. New ones are added.
    fn teams_of(&mut self, person: &Person) -> Result<BTreeSet<TeamId>, Error> {
        let mut teams = BTreeSet::new();
        for cell in &person.team_cells {
            // The name of a team that exists may hold a comma.
            if let Some(team) = filled(cell).and_then(|name| find_team(self.tx.catalog(), &name)) {
                teams.insert(team);
                continue;
            }
            for name in cell.split([',', ';', '|', '\n']).filter_map(filled) {
                let listed = find_team(self.tx.catalog(), &name);
                let team = listed.unwrap_or_else(|| TeamId::from(name));
                self.tx.add_team(&team)?;
                teams.insert(team);
            }
        }
        Ok(teams)
    }
}

fn find_team(catalog: &Catalog, name: &str) -> Option<TeamId> {
    let name = TeamId::from(name);
    let exact = catalog.team(&name).map(|team| &team.id);
    exact.or_else(|| catalog.twin_teams(&name).first().copied()).cloned()
}

/// The member who has the person's name, in any spelling, or their address.
fn find_member(catalog: &Catalog, person: &Person) -> Result<Option<MemberId>, String> {
    let name = MemberId::from(&person.name);
    let namesakes = match catalog.member(&name) {
        Some(member) => vec![&member.id],
        None => catalog.twin_members(&name),
    };
    let by_email = person.email.as_deref().and_then(|email| catalog.member_with_email(email));
    match (namesakes.as_slice(), by_email.map(|member| &member.id)) {
        ([], found) => Ok(found.cloned()),
        (_, Some(owner)) if !person.is_named || namesakes.contains(&owner) => {
            Ok(Some(owner.clone()))
        }
        (_, Some(owner)) => Err(format!(
            "it names {:?}, but its e-mail address belongs to {:?}; correct one of them",
            person.name,
            owner.as_str()
        )),
        ([only], None) => Ok(Some(MemberId::clone(only))),
        (_, None) => Err(format!("{:?} fits several members; spell it exactly", person.name)),
    }
}

/// A person may have a row for each of their teams, if the rows agree on the rest.
fn check_agreement(row: usize, earlier: &Person, person: &Person) -> Result<(), String> {
    let name = &person.name;
    if let (Some(first), Some(second)) = (&earlier.email, &person.email)
        && !first.eq_ignore_ascii_case(second)
    {
        return Err(format!(
            "{name:?} is also in row {row}, with another e-mail address; give each person a name of their own"
        ));
    }
    if earlier.is_named && person.is_named && !capability_core::same_name(&earlier.name, name) {
        return Err(format!(
            "{name:?} has the e-mail address of {:?} in row {row}; correct one of them",
            earlier.name
        ));
    }
    if earlier.admin.is_some() && person.admin.is_some() && earlier.admin != person.admin {
        return Err(format!("{name:?} is also in row {row}, and only one of the two says admin"));
    }
    Ok(())
}
