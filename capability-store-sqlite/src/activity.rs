//! The activity log, and the daily totals beside it.

use std::collections::HashMap;

use capability_core::store::{
    ActivityFilter, ActivityRecord, DailyTotals, Day, KeyRange, QueryErasure, UsageBy, UsageTotal,
};
use capability_core::{OrgId, Timestamp};
use rusqlite::{Connection, Row, params};

use crate::error::Result;
use crate::records::signed;
use crate::schema::has_table;
use crate::writer::Written;

const QUERIES_PER_STEP: usize = 1000;

/// A file that may only be read is not migrated, so it can be from before there was a log.
fn has_log(db: &Connection) -> Result<bool> {
    has_table(db, "capability_activity_log")
}

fn unsigned(row: &Row, column: usize) -> rusqlite::Result<u64> {
    row.get(column).map(i64::unsigned_abs)
}

fn text<'a>(row: &'a Row, column: usize) -> rusqlite::Result<&'a str> {
    Ok(row.get_ref(column)?.as_str()?)
}

pub(crate) fn append(
    db: &Connection,
    org: &OrgId,
    records: &[ActivityRecord],
) -> Result<Written<()>> {
    let mut insert = db.prepare_cached(
        "INSERT INTO capability_activity_log VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
         ON CONFLICT (org, at, id) DO UPDATE
         SET outcome = excluded.outcome, details = excluded.details WHERE outcome = 'started'",
    )?;
    let mut added = DailyTotals::default();
    for record in records {
        let (at, id) = record.key;
        let [member_id, member, operation, name, outcome, details, search] = record.columns();
        let row = params![
            org.as_str(),
            at.as_millis(),
            signed(id),
            member_id.as_deref(),
            member.as_deref(),
            operation.as_deref(),
            name.as_deref(),
            outcome.as_deref(),
            details.as_deref(),
            search.as_deref(),
        ];
        if insert.execute(row)? > 0 {
            added.add(record);
        }
    }
    add_totals(db, org, &added)?;
    Ok(Written { value: (), erased: false })
}

fn add_totals(db: &Connection, org: &OrgId, added: &DailyTotals<'_>) -> Result<()> {
    let mut add = db.prepare_cached(
        "INSERT INTO capability_activity_totals VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
         ON CONFLICT (org, kind, day, key) DO UPDATE
         SET searches = searches + ?5, executions = executions + ?6, last = max(last, ?7),
             label = CASE WHEN ?7 >= last THEN ?8 ELSE label END",
    )?;
    for ((by, day, key), total) in &added.totals {
        let kind: &str = by.into();
        add.execute(params![
            org.as_str(),
            kind,
            day.number(),
            key,
            signed(total.searches),
            signed(total.executions),
            total.last.as_millis(),
            total.label,
        ])?;
    }
    let mut advance = db.prepare_cached(
        "INSERT INTO capability_activity_users VALUES (?1, ?2, ?3, ?4)
         ON CONFLICT (org, name, member_id) DO UPDATE SET day = ?4 WHERE day < ?4",
    )?;
    for ((name, member_id), day) in &added.users {
        advance.execute(params![org.as_str(), name, member_id, day.number()])?;
    }
    Ok(())
}

pub(crate) fn read(
    db: &Connection,
    org: &OrgId,
    filter: &ActivityFilter,
    limit: usize,
) -> Result<Vec<ActivityRecord>> {
    if !has_log(db)? {
        return Ok(Vec::new());
    }
    let mut select = db.prepare_cached(
        "SELECT at, id, member_id, member, operation, name, outcome, details, search
         FROM capability_activity_log
         WHERE org = ?1 AND at >= ?2 AND at <= ?3 AND (at < ?3 OR id < ?4)
           AND (?5 = '' OR member_id = ?5) AND (?6 = '' OR member = ?6)
           AND (?7 = '' OR operation = ?7)
           AND (?8 = '' OR name >= ?8 AND name < CAST(?9 AS TEXT))
           AND (NOT ?10 OR outcome <> 'ok')
           AND (?12 = '[]' OR coalesce(member_id, '') NOT IN (SELECT value FROM json_each(?12)))
         ORDER BY at DESC, id DESC LIMIT ?11",
    )?;
    let (at, id) = filter.before.map_or((i64::MAX, 0), |(at, id)| (at.as_millis(), signed(id)));
    let names = KeyRange::new(&filter.name_prefix, None);
    let mut rows = select.query(params![
        org.as_str(),
        filter.since.as_millis(),
        at,
        id,
        filter.member_id,
        filter.member,
        filter.operation,
        filter.name_prefix,
        names.end(),
        filter.refused,
        signed(limit),
        filter.except_member_ids_json(),
    ])?;
    let mut records = Vec::new();
    while let Some(row) = rows.next()? {
        let key = (Timestamp::from_millis(row.get(0)?), unsigned(row, 1)?);
        let mut columns: [Option<String>; 7] = Default::default();
        for (index, column) in columns.iter_mut().enumerate() {
            *column = row.get(index + 2)?;
        }
        records.push(ActivityRecord::from_columns(key, columns)?);
    }
    Ok(records)
}

pub(crate) fn usage(
    db: &Connection,
    org: &OrgId,
    by: UsageBy,
    since: Day,
) -> Result<Vec<UsageTotal>> {
    if !has_log(db)? {
        return Ok(Vec::new());
    }
    if by == UsageBy::Day {
        return usage_by_day(db, org, since);
    }
    let mut totals = totals_by_key(db, org, by, since)?;
    if by == UsageBy::Capability {
        let mut select = db.prepare_cached(
            "SELECT name, count(*) FROM capability_activity_users
             WHERE org = ?1 AND day >= ?2 GROUP BY name",
        )?;
        let mut rows = select.query(params![org.as_str(), since.number()])?;
        while let Some(row) = rows.next()? {
            if let Some(total) = totals.get_mut(text(row, 0)?) {
                total.members = unsigned(row, 1)?;
            }
        }
    }
    Ok(totals.into_values().collect())
}

/// Summed here, because SQLite would sort all the rows to group them.
fn totals_by_key(
    db: &Connection,
    org: &OrgId,
    by: UsageBy,
    since: Day,
) -> Result<HashMap<String, UsageTotal>> {
    let mut select = db.prepare_cached(
        "SELECT key, searches, executions, last, label FROM capability_activity_totals
         WHERE org = ?1 AND kind = ?2 AND day >= ?3",
    )?;
    let kind: &str = by.into();
    let mut rows = select.query(params![org.as_str(), kind, since.number()])?;
    let mut totals = HashMap::<String, UsageTotal>::new();
    while let Some(row) = rows.next()? {
        let key = text(row, 0)?;
        let total = match totals.get_mut(key) {
            Some(total) => total,
            None => totals.entry(key.into()).or_insert(UsageTotal::new(key)),
        };
        let last = Timestamp::from_millis(row.get(3)?);
        total.add(unsigned(row, 1)?, unsigned(row, 2)?, last, text(row, 4)?);
    }
    Ok(totals)
}

fn usage_by_day(db: &Connection, org: &OrgId, since: Day) -> Result<Vec<UsageTotal>> {
    let mut select = db.prepare_cached(
        "SELECT sum(searches), sum(executions), max(last), sum(key <> '')
         FROM capability_activity_totals
         WHERE org = ?1 AND kind = 'member' AND day >= ?2 GROUP BY day",
    )?;
    let totals = select.query_map(params![org.as_str(), since.number()], |row| {
        let mut total = UsageTotal::default();
        total.add(unsigned(row, 0)?, unsigned(row, 1)?, Timestamp::from_millis(row.get(2)?), "");
        total.members = unsigned(row, 3)?;
        Ok(total)
    })?;
    Ok(totals.collect::<rusqlite::Result<_>>()?)
}

pub(crate) fn expire(
    db: &Connection,
    org: &OrgId,
    before: Day,
    limit: usize,
) -> Result<Written<u64>> {
    let records = "DELETE FROM capability_activity_log WHERE (org, at, id) IN (
        SELECT org, at, id FROM capability_activity_log WHERE org = ?1 AND at < ?2 LIMIT ?3)";
    let totals = "DELETE FROM capability_activity_totals WHERE (org, kind, day, key) IN (
        SELECT org, kind, day, key FROM capability_activity_totals
        WHERE org = ?1 AND kind IN ('capability', 'member') AND day < ?2 LIMIT ?3)";
    let users = "DELETE FROM capability_activity_users WHERE (org, name, member_id) IN (
        SELECT org, name, member_id FROM capability_activity_users
        WHERE org = ?1 AND day < ?2 LIMIT ?3)";
    let start = before.start().as_millis();
    for (delete, bound) in [(records, start), (totals, before.number()), (users, before.number())] {
        let deleted =
            db.prepare_cached(delete)?.execute(params![org.as_str(), bound, signed(limit)])?;
        if deleted > 0 {
            return Ok(Written { value: deleted as u64, erased: false });
        }
    }
    Ok(Written { value: 0, erased: false })
}

/// How far an erasure of queries has come.
#[derive(Clone, Copy, Default)]
pub(crate) struct Erasing {
    pub(crate) is_done: bool,
    has_erased: bool,
}

/// One step, of a transaction that is short even where all queries go.
pub(crate) fn erase_queries(
    db: &Connection,
    org: &OrgId,
    erasures: &[QueryErasure],
    so_far: Erasing,
) -> Result<Written<Erasing>> {
    let erase_where = |condition: &str, value: &str| -> Result<usize> {
        let mut erase = db.prepare_cached(&format!(
            "UPDATE capability_activity_log INDEXED BY capability_activity_queries
             SET search = NULL WHERE org = ?1 AND search IS NOT NULL AND {condition}"
        ))?;
        Ok(erase.execute([org.as_str(), value])?)
    };
    let some = "UPDATE capability_activity_log SET search = NULL WHERE (org, at, id) IN (
        SELECT org, at, id FROM capability_activity_log INDEXED BY capability_activity_queries
        WHERE org = ?1 AND search IS NOT NULL LIMIT ?2)";
    let mut now = Erasing { is_done: true, ..so_far };
    for erasure in erasures {
        let count = match erasure {
            QueryErasure::ByMember(id) => erase_where("member_id = ?2", id)?,
            QueryErasure::ThatFound(name) => {
                erase_where("instr(search, ?2) > 0", &QueryErasure::quoted(name))?
            }
            QueryErasure::All => {
                let count = db.execute(some, params![org.as_str(), signed(QUERIES_PER_STEP)])?;
                now.is_done = count < QUERIES_PER_STEP;
                count
            }
        };
        now.has_erased |= count > 0;
    }
    Ok(Written { value: now, erased: now.is_done && now.has_erased })
}
