//! What joins this workspace's crates to each other. None of it is promised: it can change in any
//! release, which is why the crates depend on each other's exact version.

use std::collections::{BTreeMap, BTreeSet};

use crate::caller::Identity;
pub use crate::caller::SavedCaller;
pub use crate::catalog::HostManifests;
pub use crate::change::{Prepared, PurgeHistory};
pub use crate::encoding::{NotText, decode_text};
pub use crate::export::{Inspection, stored_kinds};
pub use crate::files::relative_to;
pub use crate::holder::{fingerprint, holder};
use crate::import::Scope;
pub use crate::likeness::{check_distinct, nearest, tidy_name};
pub use crate::model::{Cleanup, Holder};
pub use crate::payload::{
    BundleManifest, Owners, Ownership, Presentation, asks_for_file, body_schema, folders_above,
    linked_capabilities, markdown_links,
};
pub use crate::read::VisiblePlugin;
pub use crate::search::internal::*;
use crate::store::{Blob, LogEntry, Record, StoreError};
pub use crate::text::{normalized_chars, without_bom};
use crate::{
    Caller, Catalog, CommitId, Connection, ConnectionId, Digest, Draft, Error, Export, Member,
    ObjectId, Purge, PurgeReport, Transaction, Version,
};

/// Which addresses outbound requests may go to.
#[cfg(feature = "network")]
pub mod network {
    pub use crate::network::*;
}

/// The kind of the records that hold versions. No snapshot loads them.
pub const VERSION_KIND: &str = Version::KIND;

/// Gives a copy of a catalog these pins, less some tools, to ask it who reaches what.
pub fn assume_pins(catalog: &mut Catalog, mut pins: crate::ToolPins, withheld: &[&str]) {
    for tool in withheld {
        pins.tools.remove(*tool);
    }
    catalog.insert(pins.into());
}

/// The lists of files that [`finish`] needs from the store.
pub fn kept_file_lists(tx: &Transaction) -> Vec<Digest> {
    tx.kept_file_lists()
}

/// Ends a transaction; `None` if it changed nothing. The commit also drops the records of the
/// cleanups up to the revision `cleaned`.
pub fn finish(
    mut tx: Transaction,
    id: CommitId,
    file_lists: &BTreeMap<Digest, Vec<u8>>,
    cleaned: u64,
) -> Result<Option<Prepared>, StoreError> {
    tx.refer_to_kept_files(file_lists)?;
    Ok(tx.finish(id, cleaned))
}

/// Erases what a purge names from every version in the history.
pub fn purge(
    tx: &mut Transaction,
    purge: &Purge,
    history: &PurgeHistory,
) -> Result<PurgeReport, Error> {
    tx.purge(purge, history)
}

/// Has the cell of a member's credential deleted after the commit. For admins, and for that member.
pub fn end_credential(
    tx: &mut Transaction,
    member: &crate::MemberId,
    key: &str,
    label: &str,
) -> Result<(), Error> {
    if tx.who.member.as_ref() != Some(member) {
        tx.who.require_admin()?;
    }
    tx.stale_cells.push(key.into());
    let holder = crate::Subject::member(member);
    tx.log(crate::EventAction::Revoke, format!("{label} {holder}")).subject(holder);
    Ok(())
}

/// The work that commits have left to do, oldest first. Some of it may be finished.
pub fn cleanups(catalog: &Catalog) -> impl DoubleEndedIterator<Item = &Cleanup> {
    catalog.cleanups.values().map(AsRef::as_ref)
}

/// How many records a catalog holds, near enough to estimate its memory.
pub fn record_count(catalog: &Catalog) -> usize {
    catalog.record_count()
}

/// At a first sign-in, the member as they should be saved, bound to the provider.
pub fn first_sign_in(caller: &Caller, catalog: &Catalog) -> Option<Member> {
    caller.first_sign_in(catalog)
}

/// The kinds of record that [`Caller::resolve`] reads.
pub const DIRECTORY_KINDS: &[&str] = &["member", "token"];

/// Whether only the directory can tell that a caller is no stranger.
pub fn needs_directory(caller: &Caller) -> bool {
    !matches!(caller.identity, Identity::Operator | Identity::Asserted { .. })
}

/// A draft's text, its files and their list.
pub fn draft_blobs(draft: &Draft) -> impl Iterator<Item = Blob> {
    draft.blobs()
}

/// What the keys of an object's versions start with.
pub fn version_key_prefix(object: &ObjectId) -> String {
    Version::key_prefix(object)
}

/// The key of one version. Keys sort by number.
pub fn version_key(object: &ObjectId, number: u32) -> String {
    Version::key(object, number)
}

/// Reads a version's record.
pub fn read_version(json: &str) -> Result<Version, StoreError> {
    Version::from_json(json)
}

/// Takes out what only admins may read: the URL that an `mcp` object declares.
pub fn hide_url(version: &mut Version) {
    if let Some(content) = &mut version.content {
        content.edit(|facts| facts.url = None);
    }
}

/// Orders the parts of a source: the import of a narrower one decides.
pub fn narrowness(scope: &Scope) -> (bool, usize) {
    scope.narrowness()
}

/// What the keys of the cells that hold a connection's credentials start with.
pub fn secrets_prefix(id: &ConnectionId) -> String {
    Connection::secrets_prefix(id)
}

/// What the keys of the cells with tools that wait for review start with: one connection's, or all.
pub fn waiting_tools_prefix(id: Option<&ConnectionId>) -> String {
    id.map_or(Connection::WAITING_TOOLS.into(), Connection::waiting_tools_prefix)
}

/// What the keys of the cells with one member's credentials start with, or of the shared ones.
pub fn holder_prefix(id: &ConnectionId, member: Option<crate::Uid>) -> String {
    Connection::holder_prefix(id, member)
}

/// The same for the secrets that were taken out of its URL.
pub fn url_prefix(connection: &Connection) -> String {
    connection.url_prefix()
}

/// The same for the value of one fixed header.
pub fn header_prefix(connection: &Connection, name: &str) -> String {
    connection.header_prefix(name)
}

/// Takes the secrets out of a URL that format 1 stored, once they are sealed. For admins.
pub fn mask_connection_url(tx: &mut Transaction, id: &ConnectionId) -> Result<(), Error> {
    tx.mask_connection_url(id)
}

/// The kinds of record that an export holds.
pub fn exported_kinds() -> Vec<&'static str> {
    Export::kinds()
}

/// Begins an export, and names the blobs to [add](add_exported_blob).
pub fn begin_export(
    records: Vec<Record>,
    log: Vec<LogEntry>,
) -> Result<(Export, Vec<Digest>), StoreError> {
    Export::of_records(records, log)
}

/// Adds the bytes of a blob to an export.
pub fn add_exported_blob(export: &mut Export, bytes: &[u8]) {
    export.add_blob(bytes);
}

/// Checks that a restore would take an export.
pub fn check_export(export: &Export) -> Result<(), StoreError> {
    export.check()
}

/// Makes an organization, whose records are `stored`, what an export holds. For admins.
pub fn replace(
    tx: &mut Transaction,
    export: &Export,
    stored: Vec<Record>,
    with_removed_members: bool,
) -> Result<crate::RestoreReport, Error> {
    tx.replace(export, stored, with_removed_members)
}

/// The drafts whose text is that of a capability with their title.
pub fn current_drafts<'a>(catalog: &Catalog, drafts: Vec<&'a Draft>) -> Vec<&'a Draft> {
    catalog.current_drafts(drafts)
}

/// Every blob that a version keeps alive.
pub fn version_blobs(version: &Version) -> impl Iterator<Item = Digest> {
    version.blobs()
}

/// Puts back the blobs that these versions hold and the store has lost, as far as they are `found`.
pub fn restore_blobs(
    tx: &mut Transaction,
    versions: &[Version],
    found: &BTreeMap<Digest, Blob>,
    still_lost: &BTreeSet<Digest>,
) {
    tx.restore_blobs(versions, found, still_lost);
}

/// The plugins that a catalog takes this process to ship.
pub fn host_manifests(catalog: &mut Catalog) -> &mut HostManifests {
    &mut catalog.host_plugins
}

/// Whether a catalog has these very manifests.
pub fn has_host_manifests(catalog: &Catalog, manifests: &HostManifests) -> bool {
    std::sync::Arc::ptr_eq(&catalog.host_plugins, manifests)
}

/// The catalog that a transaction began on.
pub fn unchanged_catalog(tx: &Transaction) -> &Catalog {
    &tx.unchanged
}
