//! The activity log, and the daily totals beside it.

use std::collections::HashSet;

use capability_core::store::{
    ActivityFilter, ActivityKey, ActivityRecord, DailyTotals, Day, KeyRange, QueryErasure, UsageBy,
    UsageTotal,
};
use capability_core::{OrgId, Timestamp};

use crate::database::{BATCH_ROWS, Database, Lock, Session};
use crate::error::Result;
use crate::query::{Query, Row};

fn key_from(row: &Row) -> Result<ActivityKey> {
    Ok((Timestamp::from_millis(row.get(0)?), row.unsigned(1)?))
}

fn record_from(row: &Row) -> Result<ActivityRecord> {
    let mut columns: [Option<String>; 7] = Default::default();
    for (index, column) in columns.iter_mut().enumerate() {
        *column = row.optional_text(index + 2)?;
    }
    ActivityRecord::from_columns(key_from(row)?, columns)
}

fn total_from(row: &Row) -> Result<UsageTotal> {
    let mut total = UsageTotal::new(row.text(0)?);
    let last = Timestamp::from_millis(row.get(3)?);
    total.add(row.unsigned(1)?, row.unsigned(2)?, last, &row.text(4)?);
    total.members = row.unsigned(5)?;
    Ok(total)
}

pub(crate) async fn append(db: &Database, org: &OrgId, records: &[ActivityRecord]) -> Result<()> {
    let mut tx = db.write(&[Lock::Activity(org)]).await?;
    let mut added = DailyTotals::default();
    for records in records.chunks(BATCH_ROWS) {
        let written = insert(&mut tx, org, records).await?;
        for record in records {
            if written.contains(&record.key) {
                added.add(record);
            }
        }
    }
    if !added.totals.is_empty() {
        tx.execute(add_totals(org, &added)).await?;
    }
    if !added.users.is_empty() {
        tx.execute(advance_users(org, &added)).await?;
    }
    tx.commit().await
}

/// Returns the keys of the records that changed the log.
async fn insert(
    tx: &mut Session<'_>,
    org: &OrgId,
    records: &[ActivityRecord],
) -> Result<HashSet<ActivityKey>> {
    let rows: Vec<_> = records.iter().map(ActivityRecord::columns).collect();
    let mut insert = Query::new(
        "INSERT INTO {schema}.activity_log AS log
         SELECT $1, * FROM unnest($2, $3, $4, $5, $6, $7, $8, $9, $10)
         ON CONFLICT (org, at, id) DO UPDATE
         SET outcome = excluded.outcome, details = excluded.details WHERE log.outcome = 'started'
         RETURNING at, id",
    )
    .text(org.as_str())
    .integers(records.iter().map(|record| Some(record.key.0.as_millis())))
    .integers(records.iter().map(|record| record.key.1.try_into().ok()));
    for column in 0..7 {
        insert = insert.list(rows.iter().map(|row| row[column].as_deref().map(str::as_bytes)));
    }
    let written = tx.fetch(insert, key_from).await?;
    Ok(written.into_iter().collect())
}

fn add_totals<'a>(org: &'a OrgId, added: &'a DailyTotals<'a>) -> Query<'a> {
    let totals = &added.totals;
    Query::new(
        "INSERT INTO {schema}.activity_totals AS total
         SELECT $1, * FROM unnest($2, $3, $4, $5, $6, $7, $8)
         ON CONFLICT (org, kind, day, key) DO UPDATE
         SET searches = total.searches + excluded.searches,
             executions = total.executions + excluded.executions,
             last = greatest(total.last, excluded.last),
             label = CASE WHEN excluded.last >= total.last THEN excluded.label ELSE total.label END",
    )
    .text(org.as_str())
    .list(totals.keys().map(|(by, ..)| <&'static str>::from(by).as_bytes()))
    .integers(totals.keys().map(|(_, day, _)| Some(day.number())))
    .list(totals.values().map(|total| total.key.as_bytes()))
    .integers(totals.values().map(|total| total.searches.try_into().ok()))
    .integers(totals.values().map(|total| total.executions.try_into().ok()))
    .integers(totals.values().map(|total| Some(total.last.as_millis())))
    .list(totals.values().map(|total| total.label.as_bytes()))
}

fn advance_users<'a>(org: &'a OrgId, added: &'a DailyTotals<'a>) -> Query<'a> {
    Query::new(
        "INSERT INTO {schema}.activity_users AS pair SELECT $1, * FROM unnest($2, $3, $4)
         ON CONFLICT (org, name, member_id) DO UPDATE SET day = excluded.day
         WHERE pair.day < excluded.day",
    )
    .text(org.as_str())
    .list(added.users.keys().map(|(name, _)| name.as_bytes()))
    .list(added.users.keys().map(|(_, member_id)| member_id.as_bytes()))
    .integers(added.users.values().map(|day| Some(day.number())))
}

pub(crate) async fn read(
    db: &Database,
    org: &OrgId,
    filter: &ActivityFilter,
    limit: usize,
) -> Result<Vec<ActivityRecord>> {
    let (at, id) = filter.before.map_or((i64::MAX, 0), |(at, id)| (at.as_millis(), id));
    let names = KeyRange::new(&filter.name_prefix, None);
    let select = Query::new(
        "SELECT at, id, member_id, member, operation, name, outcome, details, search
         FROM {schema}.activity_log
         WHERE org = $1 AND at >= $2 AND at <= $3 AND (at < $3 OR id < $4)
           AND ($5 = '' OR member_id = $5) AND ($6 = '' OR member = $6)
           AND ($7 = '' OR operation = $7) AND ($8 = '' OR name >= $8 AND name < $9)
           AND ($10 = 0 OR outcome <> 'ok')
           AND coalesce(member_id, '') <> ALL ($12)
         ORDER BY at DESC, id DESC LIMIT $11",
    )
    .text(org.as_str())
    .integer(filter.since.as_millis())
    .integer(at)
    .integer(id)
    .text(&filter.member_id)
    .text(&filter.member)
    .text(&filter.operation)
    .text(&filter.name_prefix)
    .bytes(names.end())
    .integer(i64::from(filter.refused))
    .integer(limit)
    .list(filter.except_member_ids.iter().map(String::as_bytes));
    let mut tx = db.snapshot(Some(org)).await?;
    let records = tx.fetch(select, record_from).await?;
    tx.commit().await?;
    Ok(records)
}

pub(crate) async fn usage(
    db: &Database,
    org: &OrgId,
    by: UsageBy,
    since: Day,
) -> Result<Vec<UsageTotal>> {
    let by_day = "
        SELECT ''::bytea, sum(searches)::bigint, sum(executions)::bigint, max(last), ''::bytea,
               count(*) FILTER (WHERE key <> '')
        FROM {schema}.activity_totals WHERE org = $1 AND day >= $2 AND kind = 'member'
        GROUP BY day";
    let by_key = "
        SELECT key, searches, executions, last,
               (SELECT label FROM {schema}.activity_totals AS latest
                WHERE org = $1 AND kind = $3 AND day = sums.day AND latest.key = sums.key),
               coalesce(members, 0)
        FROM (SELECT key, sum(searches)::bigint AS searches, sum(executions)::bigint AS executions,
                     max(last) AS last, max(day) AS day
              FROM {schema}.activity_totals WHERE org = $1 AND day >= $2 AND kind = $3
              GROUP BY key) AS sums
        LEFT JOIN (SELECT name AS key, count(*) AS members FROM {schema}.activity_users
                   WHERE org = $1 AND day >= $2 AND $3 = 'capability' GROUP BY name) AS users
        USING (key)";
    let select = Query::new(if by == UsageBy::Day { by_day } else { by_key });
    let select = select.text(org.as_str()).integer(since.number()).text(<&'static str>::from(by));
    let mut tx = db.snapshot(Some(org)).await?;
    // Enough to group a large catalog's totals in memory. Without statistics, as after a burst of
    // writes, the planner would join them in a nested loop.
    tx.script("SET LOCAL work_mem = '64MB'; SET LOCAL enable_nestloop = off").await?;
    let totals = tx.fetch(select, total_from).await?;
    tx.commit().await?;
    Ok(totals)
}

pub(crate) async fn expire(db: &Database, org: &OrgId, before: Day, limit: usize) -> Result<u64> {
    let records = "DELETE FROM {schema}.activity_log WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM {schema}.activity_log WHERE org = $1 AND at < $2 ORDER BY at LIMIT $3))";
    let totals = "DELETE FROM {schema}.activity_totals WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM {schema}.activity_totals
        WHERE org = $1 AND kind IN ('capability', 'member') AND day < $2 LIMIT $3))";
    let users = "DELETE FROM {schema}.activity_users WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM {schema}.activity_users WHERE org = $1 AND day < $2 LIMIT $3))";
    let start = before.start().as_millis();
    let mut tx = db.write(&[Lock::Activity(org)]).await?;
    let mut deleted = 0;
    for (delete, bound) in [(records, start), (totals, before.number()), (users, before.number())] {
        let delete = Query::new(delete).text(org.as_str()).integer(bound).integer(limit);
        deleted = tx.execute(delete).await?;
        if deleted > 0 {
            break;
        }
    }
    tx.commit().await?;
    Ok(deleted)
}

pub(crate) async fn erase_queries(
    db: &Database,
    org: &OrgId,
    erasures: &[QueryErasure],
) -> Result<()> {
    if erasures.contains(&QueryErasure::All) {
        return erase_all_queries(db, org).await;
    }
    let by_member = "UPDATE {schema}.activity_log SET search = NULL
                     WHERE org = $1 AND search IS NOT NULL AND member_id = $2";
    let that_found = "UPDATE {schema}.activity_log SET search = NULL
                      WHERE org = $1 AND search IS NOT NULL AND position($2 IN search) > 0";
    let mut tx = db.write(&[Lock::Activity(org)]).await?;
    for erasure in erasures {
        let (erase, value) = match erasure {
            QueryErasure::All => continue,
            QueryErasure::ByMember(id) => (by_member, id.clone()),
            QueryErasure::ThatFound(name) => (that_found, QueryErasure::quoted(name)),
        };
        tx.execute(Query::new(erase).text(org.as_str()).text(&value)).await?;
    }
    tx.commit().await
}

/// In steps, since a call that may change something waits for the lock.
async fn erase_all_queries(db: &Database, org: &OrgId) -> Result<()> {
    let some = "UPDATE {schema}.activity_log SET search = NULL WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM {schema}.activity_log WHERE org = $1 AND search IS NOT NULL
        ORDER BY member_id LIMIT 1000))";
    loop {
        let mut tx = db.write(&[Lock::Activity(org)]).await?;
        let erased = tx.execute(Query::new(some).text(org.as_str())).await?;
        tx.commit().await?;
        if erased == 0 {
            return Ok(());
        }
    }
}
