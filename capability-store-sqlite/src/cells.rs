//! Cells: compare-and-swap, expiry and scans.

use capability_core::store::{Cell, CellWrite, Expect, KeyRange};
use capability_core::{OrgId, Timestamp};
use rusqlite::{Connection, OptionalExtension, params};

use crate::error::Result;
use crate::records::signed;
use crate::writer::Written;

pub(crate) fn get<'a>(
    db: &Connection,
    org: &OrgId,
    keys: impl Iterator<Item = &'a String>,
    now: Timestamp,
) -> Result<Vec<Option<Vec<u8>>>> {
    let mut select = db.prepare_cached(
        "SELECT value FROM capability_cells
         WHERE org = ?1 AND key = ?2 AND (expires IS NULL OR expires > ?3)",
    )?;
    let get = |key| {
        let params = params![org.as_str(), key, now.as_millis()];
        Ok(select.query_row(params, |row| row.get(0)).optional()?)
    };
    keys.map(get).collect()
}

pub(crate) fn scan(
    db: &Connection,
    org: &OrgId,
    keys: &KeyRange,
    limit: usize,
    now: Timestamp,
) -> Result<Vec<Cell>> {
    let mut select = db.prepare_cached(
        "SELECT key, value FROM capability_cells
         WHERE org = ?1 AND key >= CAST(?2 AS TEXT) AND key < CAST(?3 AS TEXT)
           AND (expires IS NULL OR expires > ?4)
         ORDER BY key LIMIT ?5",
    )?;
    let params = params![org.as_str(), keys.start(), keys.end(), now.as_millis(), signed(limit)];
    let cells = select.query_map(params, |row| Ok(Cell::new(row.get(0)?, row.get(1)?)))?;
    Ok(cells.collect::<rusqlite::Result<_>>()?)
}

pub(crate) fn write(
    db: &Connection,
    org: &OrgId,
    writes: &[CellWrite],
    now: Timestamp,
) -> Result<Written<bool>> {
    let conditional = || writes.iter().filter(|write| write.expect != Expect::Any);
    let current = get(db, org, conditional().map(|write| &write.key), now)?;
    if !conditional().zip(&current).all(|(write, value)| write.expect.admits(value.as_deref())) {
        return Ok(Written { value: false, erased: false });
    }
    let mut put =
        db.prepare_cached("INSERT OR REPLACE INTO capability_cells VALUES (?1, ?2, ?3, ?4)")?;
    let mut delete = db.prepare_cached(
        "DELETE FROM capability_cells WHERE org = ?1 AND key = ?2 RETURNING expires IS NULL",
    )?;
    let mut erased = false;
    for CellWrite { key, value, expires, .. } in writes {
        if let Some(value) = value {
            put.execute(params![org.as_str(), key, expires.map(Timestamp::as_millis), value])?;
        } else {
            // Releasing a lease is frequent, and not worth a scrub.
            let lasting = delete.query_row([org.as_str(), key], |row| row.get(0)).optional()?;
            erased |= lasting == Some(true);
        }
    }
    db.prepare_cached("DELETE FROM capability_cells WHERE org = ?1 AND expires <= ?2")?
        .execute(params![org.as_str(), now.as_millis()])?;
    Ok(Written { value: true, erased })
}
