//! An organization in one portable value: the backup, and the way between stores.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::catalog::Row;
use crate::store::{Blob, Record, StoreError};
use crate::{Catalog, Digest, Error, FORMAT, Transaction, Version};

/// An organization's records and files, with ids, versions and grants. It holds no token,
/// credential or commit log.
#[derive(Debug, Serialize, Deserialize)]
pub struct Export {
    format: u32,
    records: Vec<ExportedRecord>,
    /// In base64.
    blobs: BTreeMap<Digest, String>,
}

#[derive(Debug, Serialize, Deserialize)]
struct ExportedRecord {
    kind: String,
    value: Box<RawValue>,
}

impl Export {
    /// The kinds of record that an export holds.
    #[doc(hidden)]
    pub fn kinds() -> Vec<&'static str> {
        let kinds =
            Catalog::KINDS.iter().copied().filter(|kind| !matches!(*kind, "token" | "cleanup"));
        kinds.chain([Version::KIND]).collect()
    }

    /// Begins an export, and names the blobs to [add](Self::add_blob).
    ///
    /// # Errors
    ///
    /// [`StoreError::Corrupt`].
    #[doc(hidden)]
    pub fn of_records(mut records: Vec<Record>) -> Result<(Self, Vec<Digest>), StoreError> {
        records.sort_by(|a, b| (&a.kind, &a.key).cmp(&(&b.kind, &b.key)));
        let mut export = Self { format: FORMAT, records: Vec::new(), blobs: BTreeMap::new() };
        let mut needed = Vec::new();
        for Record { kind, json, .. } in records {
            let Some(json) = json else { continue };
            if kind == Version::KIND {
                needed.extend(Version::from_json(&json)?.blobs());
            }
            let json = crate::Connection::exported(&kind, json);
            let value = RawValue::from_string(json).map_err(StoreError::corrupt)?;
            export.records.push(ExportedRecord { kind, value });
        }
        needed.sort();
        needed.dedup();
        Ok((export, needed))
    }

    /// Adds the bytes of a blob.
    #[doc(hidden)]
    pub fn add_blob(&mut self, bytes: &[u8]) {
        self.blobs.insert(Digest::of(bytes), STANDARD.encode(bytes));
    }
}

impl Transaction {
    /// Fills an organization that does not exist yet from an export. For admins.
    pub fn restore(&mut self, export: &Export) -> Result<(), Error> {
        self.who.require_admin()?;
        if export.format > FORMAT {
            return Err(StoreError::NewerFormat { found: export.format, supported: FORMAT }.into());
        }
        if self.revision() > 0 {
            let what = format!("organization {:?}", self.who.org.as_str());
            return Err(Error::conflict(
                what,
                "already exists; delete it or restore under another name",
            ));
        }
        let (mut rows, mut versions, mut blobs) = (Vec::new(), Vec::new(), Vec::new());
        for ExportedRecord { kind, value } in &export.records {
            match kind.as_str() {
                Version::KIND => versions.push(Version::from_json(value.get()).map_err(damaged)?),
                _ => rows.push(Row::decode(kind, value.get()).map_err(damaged)?),
            }
        }
        for row in &rows {
            if let Row::Metadata(metadata) = row {
                crate::change::check_metadata(&(**metadata).clone().into())?;
            }
        }
        for (digest, text) in &export.blobs {
            let blob = Blob::new(STANDARD.decode(text).map_err(damaged)?);
            if blob.digest() != *digest {
                return Err(damaged(format!("the bytes of {digest} were changed")));
            }
            blobs.push(blob);
        }
        if let Some(lost) =
            versions.iter().flat_map(Version::blobs).find(|it| !export.blobs.contains_key(it))
        {
            return Err(damaged(format!("{lost} is missing")));
        }

        blobs.into_iter().for_each(|blob| self.stage(blob));
        versions.iter().for_each(|version| self.write_version(version));
        for row in rows {
            self.put(row);
        }
        self.log("restore", format!("{} records", export.records.len()));
        Ok(())
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid("export", format!("it is damaged ({cause}); export again"))
}
