//! Blobs, and the references from records that keep them alive.

use capability_core::store::{Blob, StoreError};
use capability_core::{Digest, OrgId, Timestamp};
use rusqlite::{CachedStatement, Connection, OptionalExtension, params};

use crate::error::Result;
use crate::writer::Written;

pub(crate) fn stage(
    db: &Connection,
    org: &OrgId,
    blobs: &[Blob],
    now: Timestamp,
) -> Result<Written<()>> {
    let mut put = db.prepare_cached(
        "INSERT INTO capability_blobs (org, digest, staged, bytes) VALUES (?1, ?2, ?3, ?4)
         ON CONFLICT (org, digest) DO UPDATE SET staged = ?3, bytes = ?4",
    )?;
    for blob in blobs {
        let digest = blob.digest();
        put.execute(params![org.as_str(), digest.as_bytes(), now.as_millis(), blob.bytes()])?;
    }
    Ok(Written { value: (), erased: false })
}

pub(crate) fn get(
    db: &Connection,
    org: &OrgId,
    digests: &[Digest],
) -> Result<Vec<Option<Vec<u8>>>> {
    let mut select = db.prepare_cached(
        "SELECT CAST(bytes AS BLOB) FROM capability_blobs WHERE org = ?1 AND digest = ?2",
    )?;
    let get = |digest: &Digest| {
        let params = params![org.as_str(), digest.as_bytes()];
        Ok(select.query_row(params, |row| row.get(0)).optional()?)
    };
    digests.iter().map(get).collect()
}

pub(crate) fn collect(db: &Connection, org: &OrgId, before: Timestamp) -> Result<Written<u64>> {
    let deleted = db.execute(
        "DELETE FROM capability_blobs WHERE id IN (
             SELECT id FROM capability_blobs
             WHERE org = ?1 AND NOT EXISTS (SELECT 1 FROM capability_references WHERE blob = id)
         ) AND staged < ?2",
        params![org.as_str(), before.as_millis()],
    )?;
    Ok(Written { value: deleted as u64, erased: deleted > 0 })
}

/// The changes that one commit makes to references.
pub(crate) struct References<'a> {
    db: &'a Connection,
    org: &'a OrgId,
    release: CachedStatement<'a>,
    find: CachedStatement<'a>,
    hold: CachedStatement<'a>,
    released: Vec<i64>,
}

impl<'a> References<'a> {
    pub(crate) fn new(db: &'a Connection, org: &'a OrgId) -> Result<Self> {
        let release = "DELETE FROM capability_references WHERE record = ?1 RETURNING blob";
        let find = "SELECT id FROM capability_blobs WHERE org = ?1 AND digest = ?2";
        let hold = "INSERT OR IGNORE INTO capability_references VALUES (?1, ?2)";
        Ok(Self {
            db,
            org,
            release: db.prepare_cached(release)?,
            find: db.prepare_cached(find)?,
            hold: db.prepare_cached(hold)?,
            released: Vec::new(),
        })
    }

    pub(crate) fn replace(&mut self, record: i64, digests: &[Digest]) -> Result<()> {
        for blob in self.release.query_map([record], |row| row.get(0))? {
            self.released.push(blob?);
        }
        for digest in digests {
            let params = params![self.org.as_str(), digest.as_bytes()];
            let blob = self.find.query_row(params, |row| row.get(0)).optional()?;
            self.hold.execute([record, blob.ok_or(StoreError::MissingBlob(*digest))?])?;
        }
        Ok(())
    }

    /// Deletes the blobs that lost their last reference, and says whether there were any.
    pub(crate) fn delete_released_blobs(self) -> Result<bool> {
        let mut delete = self.db.prepare_cached(
            "DELETE FROM capability_blobs
             WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM capability_references WHERE blob = ?1)",
        )?;
        self.released.iter().try_fold(false, |any, blob| Ok(delete.execute([blob])? > 0 || any))
    }
}
